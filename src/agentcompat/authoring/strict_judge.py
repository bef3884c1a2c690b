"""The judge without reruns, for finding out whether a task is sound."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.judge.dependencies.survey import survey_dependencies
from agentcompat.judge.examiner import Examination, Examiner
from agentcompat.judge.plan import JudgingPlan, needs_setup
from agentcompat.records.verdict import CommandResult
from agentcompat.workspace.prepared import PreparedTree

MOST_RUNS = 10


def further_runs(done: int, fewest: int, deadline: float) -> Iterator[int]:
    """The numbers of the runs still to make. Quick tests get more than `fewest`, which finds rarer flakes."""
    for number in range(done + 1, max(fewest, MOST_RUNS) + 1):
        if number > fewest and time.monotonic() > deadline:
            return
        yield number


def timeout_for_broken_code(task: Task, usual: Iterable[CommandResult]) -> float:
    """A timeout for code that we broke on purpose. It may never end, and should not take long to show it."""
    return min(task.verification.timeout, 20 + 5 * max((each.seconds for each in usual), default=0))


class StrictJudge:
    """Whatever does not pass counts, unless it is in `known_failures`. Nothing is run again."""

    def __init__(self, tree: PreparedTree, evidence: Path) -> None:
        self.examiner = Examiner(tree)
        self.collector = self.examiner.collector(evidence)
        """Holds the runs that all examinations share."""

    def examine(
        self, task: Task, change: Change, *, fresh: bool = False, timeout: float | None = None
    ) -> Examination:
        """`task` may differ from the tree's only in `known_failures` and `editable_tests`.

        `fresh` runs the change again. `timeout` is for code that we broke ourselves.
        """
        return self._examine(task, change, fresh=fresh, hidden_only=False, timeout=timeout)

    def examine_hidden(
        self, task: Task, change: Change, *, fresh: bool = True, timeout: float | None = None
    ) -> Examination:
        """Like `examine`, with only the hidden tests."""
        return self._examine(task, change, fresh=fresh, hidden_only=True, timeout=timeout)

    def _examine(
        self, task: Task, change: Change, *, fresh: bool, hidden_only: bool, timeout: float | None
    ) -> Examination:
        def adjusted(plan: JudgingPlan) -> JudgingPlan:
            commands = (
                tuple(dict.fromkeys(task.acceptance_commands)) if hidden_only else plan.deciding.commands
            )
            deciding = replace(plan.deciding, commands=commands, timeout=timeout, lean=fresh or bool(timeout))
            return replace(plan, deciding=deciding, hidden_only=hidden_only, reruns=False)

        collector = self.collector.with_start_runs_only() if fresh else self.collector
        installs = task.sets_up and needs_setup(task, change, survey_dependencies(change, task.rules))
        return self.examiner.conclude(task, change, collector, adjusted, installs=installs)
