"""The judge's own steps, for trying a task out many times over without paying for each run again."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.judge.dependencies.survey import survey_dependencies
from agentcompat.judge.observe import Observation, Observer
from agentcompat.judge.protection.left_out import Protection
from agentcompat.judge.start import StartRuns
from agentcompat.judge.suite_checks import suite_checks
from agentcompat.judge.verification import Verification, Verified
from agentcompat.records.verdict import Check, FailedTest
from agentcompat.workspace.prepared import PreparedTree


@dataclass(frozen=True)
class Take:
    """What the judge makes of one patch's build and tests."""

    verified: Verified
    failed_checks: list[Check]

    @property
    def failures(self) -> list[FailedTest]:
        suites = [*self.verified.acceptance, *self.verified.deciding, *self.verified.as_patched]
        return list({failure.id: failure for suite in suites for failure in suite.tally.charged}.values())

    @property
    def complaint(self) -> str:
        return " ".join(check.message for check in self.failed_checks)


class _Unrepeated(StartRuns):
    """The judge repeats the start commit to excuse flakes. Here they are to be found, so none is excused."""

    def repeats(self, *, hidden: bool) -> Iterator[Observation]:
        yield self.with_hidden_tests() if hidden else self.plain()


class Rehearsal:
    def __init__(self, tree: PreparedTree, evidence: Path) -> None:
        self.starts: StartRuns = _Unrepeated(tree)
        self._tree = tree
        self._evidence = evidence
        self._numbers = itertools.count(1)

    def observer(self, change: Change) -> Observer:
        """Takes that share an observer share its runs."""
        task = self._tree.task
        installs = bool(task.setup) and survey_dependencies(change, task.rules).affects_setup
        return Observer(self._tree, self._evidence / f"take-{next(self._numbers)}", rerun_setup=installs)

    def take(self, task: Task, change: Change, observer: Observer) -> Take:
        """`task` is the tree's own, but for its `known_failures` and `editable_tests`."""
        protection = Protection(task, change.before, self._collected)
        verified = Verification(task, change, self.starts, observer, protection).verify()
        checks, _ = suite_checks(verified, task, change)
        return Take(verified, [check for check in checks if check.blocking and check.status == "fail"])

    def hidden_take(self, task: Task, change: Change, observer: Observer | None = None) -> Take:
        """Of the hidden tests alone. With no `observer`, they are run afresh."""
        alone = replace(task, verification=task.verification.model_copy(update={"test_command": ()}))
        return self.take(alone, change, observer or self.observer(change))

    @cached_property
    def _collected(self) -> set[str]:
        return self.starts.plain().collected() | self.starts.with_hidden_tests().collected()
