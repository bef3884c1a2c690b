"""Make tasks with no history and no model: take functions' bodies away, and ask for them back."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from agentcompat.authoring.generating.copies import bundles
from agentcompat.authoring.generating.functions import (
    FEWEST_LINES,
    MOST_LINES,
    Function,
    tested_functions,
    without_bodies,
)
from agentcompat.authoring.generating.proof import RejectedStubs, StubProof, check_original, prove
from agentcompat.authoring.generating.removals import Removal, removals
from agentcompat.authoring.task_folder import TASK, free_folder, repo_from, task_yaml, write_folder
from agentcompat.common.files import File, Files
from agentcompat.common.text import counted, listed
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.start import Start
from agentcompat.git.task_start import without_history
from agentcompat.judge.judge import Judge
from agentcompat.judge.path_checks import path_checks
from agentcompat.records.run import GENERATED
from agentcompat.runs.machines import Machines
from agentcompat.sandbox.command import Sandbox

_ORIGIN = "removed.json"  # apart from the task, so that no edit of that has it generated again
_MOST_TESTS_NAMED = 20
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Generated:
    folder: Path
    functions: list[str]
    difficulty: str


@dataclass
class GenerationResult:
    tasks: list[Generated]
    earlier: int
    """How many of those were in the folder already."""
    dropped: list[tuple[str, RejectedStubs]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Generator:
    defaults: Task
    base: Start
    out: Path
    globs: Sequence[str]
    wanted: int
    other_repo: str | None
    """What tasks must name, where the contract's repository is another."""
    sandbox: Sandbox
    machines: Machines
    notice: Callable[[str], None]

    def generate(self) -> GenerationResult:
        earlier = list(_already_generated(self.out))
        made = GenerationResult(earlier, len(earlier))
        if len(earlier) >= self.wanted or not (functions := self._functions()):
            return made
        self.notice(f"The tests may reach {counted(len(functions), 'function')}. Running them as they are.")
        deleted = dict.fromkeys(bundles(self.base.tree, {function.path for function in functions}))
        judge = Judge(self.defaults, without_history(self.base, deleted), self.sandbox)
        found = self.machines.submit(
            check_original, judge, functions, without_bodies(self.base.tree, functions)
        ).result()
        for name, place in found.copies.items():
            self._drop(made, name, RejectedStubs("an agent could read a copy", place))
        waiting = removals(
            [function for function in functions if function.id not in found.copies],
            done={each.functions[0] for each in earlier},
        )
        under_way: list[tuple[Removal, Future[StubProof | RejectedStubs]]] = []
        while True:
            # No more are tried at once than could be kept, so the choice does not depend on --jobs.
            room = min(self.machines.slots, self.wanted - len(made.tasks)) - len(under_way)
            for removal in islice(waiting, room):
                future = self.machines.submit(
                    prove, judge, found, without_bodies(self.base.tree, removal.functions)
                )
                under_way.append((removal, future))
            if not under_way:
                return made
            removal, future = under_way.pop(0)
            outcome, first = _if_well_tested(removal, future.result()), removal.functions[0]
            if isinstance(outcome, RejectedStubs):
                self._drop(made, first.id, outcome)
            else:
                made.tasks.append(self._write(removal, deleted, outcome, found.unreliable))
                self._tell(made, first.id, f"kept as {made.tasks[-1].folder.name} ({removal.difficulty})")

    def _functions(self) -> list[Function]:
        functions = tested_functions(self.base.tree, self.globs)
        barred = {path for path in {function.path for function in functions} if self._breaks_a_rule(path)}
        if barred:
            self.notice(
                f"Left out {listed(sorted(barred))}, since a change there alone breaks the contract's rules."
            )
        elif not functions:
            within = " under --path" if self.globs else ""
            self.notice(
                f"The tests reach no function of {FEWEST_LINES} to {MOST_LINES} lines{within}. "
                "--generate reads Python, JavaScript, TypeScript, Go and Rust."
            )
        return [function for function in functions if function.path not in barred]

    def _breaks_a_rule(self, path: str) -> bool:
        checks = path_checks(Change(self.base, {path: File(b"")}), self.defaults.rules, by_agent=False)
        return any(check.blocking and check.status == "fail" for check in checks)

    def _drop(self, made: GenerationResult, function: str, why: RejectedStubs) -> None:
        made.dropped.append((function, why))
        detail = f" ({' '.join(why.detail.split())[:300]})" if why.detail else ""
        self._tell(made, function, f"dropped: {why.reason}{detail}")

    def _tell(self, made: GenerationResult, function: str, fate: str) -> None:
        self.notice(f"[{len(made.tasks)}/{self.wanted}] {function}: {fate}")

    def _write(
        self, removal: Removal, deleted: Files, proven: StubProof, unreliable: Sequence[str]
    ) -> Generated:
        """The solution puts the bodies back, but not the `deleted` bundles."""
        removed = {**without_bodies(self.base.tree, removal.functions), **deleted}
        solution = Change(without_history(self.base, removed), self.base.tree.files([removal.path]))
        folder = free_folder(self.out, f"implement {_WORD_BREAK.sub(' ', removal.functions[0].name)}")
        task = {
            "name": folder.name,
            "prompt": removal.prompt,
            "repo": repo_from(folder, self.other_repo),
            "commit": self.base.commit,
            "start_patch": "start.patch",
            "instructions": "HEAD",
            "verification": {"known_failures": unreliable} if unreliable else None,
            "solution": "solution.patch",
            "tags": [GENERATED, removal.difficulty],
            "metadata": {"lines": removal.lines, "fail_before": proven.fail_before[:_MOST_TESTS_NAMED]},
        }
        functions = [function.id for function in removal.functions]
        origin = {"functions": functions, "difficulty": removal.difficulty}
        files = {
            TASK: task_yaml(task).encode(),
            "start.patch": Change(self.base, removed).patch(),
            "solution.patch": solution.patch(),
            _ORIGIN: json.dumps(origin, indent=1).encode() + b"\n",
        }
        write_folder(folder, {name: File(content) for name, content in files.items()})
        return Generated(folder, functions, removal.difficulty)


def _if_well_tested(removal: Removal, outcome: StubProof | RejectedStubs) -> StubProof | RejectedStubs:
    """A single test that merely passes through a function says little of what it must do."""
    is_thin = (
        isinstance(outcome, StubProof) and len(outcome.fail_before) == 1 and not removal.is_named_by_tests
    )
    return RejectedStubs("only one test reaches it") if is_thin else outcome


def _already_generated(out: Path) -> Iterator[Generated]:
    for origin in sorted(out.glob(f"[!.]*/{_ORIGIN}")):
        with suppress(ValueError, TypeError):  # someone else's file
            yield Generated(origin.parent, **json.loads(origin.read_bytes()))
