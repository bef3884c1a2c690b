"""A run's progress on a terminal."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from agentcompat.cli.progress_lines import Lines, slot_name, trial_line
from agentcompat.common.text import inert
from agentcompat.records.run import Plan
from agentcompat.records.trial import Slot, Trial
from agentcompat.runs.progress import Stage

_SHOWN_TRIALS = 8
_COLUMNS = {"PASS": "passed", "CONTRACT_FAIL": "failed", "NOT_RUN": "not run"}


class LiveTable(Lines):
    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()  # Rich draws from a thread of its own
        self._planned: Counter[str | None] = Counter()
        self._outcomes: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._costs: dict[str | None, float] = {}
        self._under_way: dict[Slot, tuple[Stage, float]] = {}
        console = Console(stderr=True)
        self._live = Live(console=console, get_renderable=self._draw, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # the terminal may have closed
            self._live.stop()

    def notice(self, text: str) -> None:
        with suppress(OSError):
            self._live.console.print(Text(inert(text)))

    def begin(self, plan: Plan, to_do: Sequence[Slot]) -> None:
        with self._lock:
            self._planned = Counter(slot.agent for slot in to_do)
        super().begin(plan, to_do)

    def stage(self, slot: Slot, stage: Stage) -> None:
        with self._lock:
            self._under_way[slot] = stage, time.monotonic()

    def finished(self, trial: Trial) -> None:
        with self._lock:
            self._under_way.pop(trial.slot, None)
            self._outcomes[trial.agent][_COLUMNS.get(trial.outcome, "errors")] += 1
            if trial.usage.cost_usd is not None and not trial.reused_from:
                self._costs[trial.agent] = self._costs.get(trial.agent, 0) + trial.usage.cost_usd
        if trial.outcome == "INFRA_ERROR":
            self.notice(trial_line(trial))

    def _draw(self) -> Group:
        with self._lock:
            if not self._planned:
                return Group(Text("Checking the agents, the sandbox and the setup...", "dim"))
            lines = [
                Text(
                    f"{stage:8}{time.monotonic() - since:4.0f} s  {inert(slot_name(slot))}",
                    "dim",
                    no_wrap=True,
                )
                for slot, (stage, since) in list(self._under_way.items())[:_SHOWN_TRIALS]
            ]
            if (more := len(self._under_way) - len(lines)) > 0:
                lines.append(Text(f"and {more} more", "dim"))
            return Group(self._table(), *lines)

    def _table(self) -> Table:
        columns = ("passed", "failed", "errors", "not run")
        table = Table("agent", "done", *columns, "cost", box=None, pad_edge=False)
        for agent, planned in self._planned.items():
            outcomes = self._outcomes[agent]
            table.add_row(
                Text(inert(agent or "-")),
                f"{outcomes.total()}/{planned}",
                *(str(outcomes[column]) for column in columns),
                f"${self._costs[agent]:.2f}" if agent in self._costs else "-",
            )
        return table
