"""A run's trials as they end, in memory and in the store."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from agentcompat.common.cache import remove
from agentcompat.records.attempt import Environment
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.run import Run
from agentcompat.records.trial import Purchase, Slot, Trial
from agentcompat.runs.lineup import Job
from agentcompat.runs.store import PURCHASE_FILE, RunWriter
from agentcompat.runs.trials import assemble


@dataclass
class Ledger:
    """What a full disk refuses is held in memory, and offered to it again."""

    writer: RunWriter
    trials: dict[Slot, Trial] = field(default_factory=dict)
    behaviour: list[Behaviour] = field(default_factory=list)
    trouble: OSError | None = None
    """Why something is still unsaved."""
    _unsaved: dict[Slot, Trial | Purchase] = field(default_factory=dict)
    _environments: dict[tuple[str, str | None], Environment] = field(default_factory=dict)

    def hold(self, trial: Trial) -> None:
        """In memory only. Equal environments are shared, since each may list thousands of packages."""
        shared = self._environments.get((trial.task, trial.agent))
        if shared != trial.environment:
            shared = self._environments[trial.task, trial.agent] = trial.environment
        self.trials[trial.slot] = trial.model_copy(update={"environment": shared})

    def add(self, trial: Trial) -> None:
        self.hold(trial)
        if trial.valid or trial.slot not in self._unsaved:  # an unsaved purchase is worth more
            self._unsaved[trial.slot] = trial
        self.flush()

    def add_purchase(self, job: Job) -> None:
        if job.attempt is not None:
            purchase = Purchase(attempt=job.attempt, retries=job.retries, reused_from=job.reused_from)
            self._unsaved[job.slot] = purchase
            self.flush()

    def add_behaviour(self, behaviour: Behaviour) -> OSError | None:
        try:
            self.writer.save_behaviour(behaviour)
        except OSError as error:
            return error
        self.behaviour.append(behaviour)
        return None

    def clear(self, slot: Slot) -> None:
        """Make way for a new attempt. What the earlier ones cost stays."""
        with suppress(OSError):
            for path in self.writer.place(*slot).iterdir():
                if path.name != PURCHASE_FILE:
                    remove(path)

    def note_launch(self, slot: Slot, purchase: Purchase) -> None:
        """Never offered again, since by then it might replace the finished attempt."""
        with suppress(OSError):  # the attempt itself finds that there is no room, and spends nothing
            self.writer.save_purchase(slot, purchase)

    def flush(self) -> None:
        self.trouble = None
        while self._unsaved and not self.trouble:
            slot = next(iter(self._unsaved))
            record = self._unsaved.pop(slot)
            try:
                if isinstance(record, Trial):
                    self.writer.save(record)
                else:
                    self.writer.save_purchase(slot, record)
            except OSError as error:
                self.trouble = error
                self._unsaved[slot] = record  # now last, so that it holds up no other

    def run(self, notices: Iterable[str] = ()) -> Run:
        """A verdict that could not be stored does not count, since a resumed run would give it again."""
        self.flush()
        plan = self.writer.plan.model_copy(update={"notices": (*self.writer.plan.notices, *notices)})
        lost = {
            "outcome": "INFRA_ERROR",
            "cause": "sandbox",
            "message": f"could not be stored: {self.trouble}",
        }
        trials = (
            trial.model_copy(update=lost) if trial.valid and slot in self._unsaved else trial
            for slot, trial in self.trials.items()
        )
        return assemble(self.writer.folder, plan, trials, self.behaviour)
