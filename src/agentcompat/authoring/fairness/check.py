"""The one check of a prompt, for `mine`, for its writer and for `audit`."""

from dataclasses import dataclass
from functools import cached_property

from agentcompat.authoring.fairness.demand import Demand
from agentcompat.authoring.fairness.edits import Edits
from agentcompat.authoring.fairness.leaks import Leaks
from agentcompat.authoring.fairness.names import name_demands
from agentcompat.authoring.fairness.wording import message_demands, output_demands
from agentcompat.config.task import Task
from agentcompat.git.change import Change


@dataclass(frozen=True)
class FairnessFindings:
    unmet: tuple[Demand, ...]
    leaks: tuple[str, ...]


class Fairness:
    def __init__(self, task: Task, solution: Change, source_commit: str | None = None) -> None:
        # The old tests that a task lets go may be where its hidden tests moved from.
        gone = dict.fromkeys(
            path for path in task.editable_tests if path in solution.before and path not in solution.paths
        )
        self.edits = Edits(
            solution, Change(solution.start, gone | dict(task.hidden_tests)), task.inline_tests
        )
        self.leaks = Leaks(self.edits)
        self.source_commit = source_commit

    @cached_property
    def demands(self) -> list[Demand]:
        return [*name_demands(self.edits), *message_demands(self.edits), *output_demands(self.edits)]

    def check(self, prompt: str) -> FairnessFindings:
        leaks = list(dict.fromkeys(self.leaks.in_prompt(prompt)))
        if self.source_commit and self.source_commit[:7] in prompt:
            leaks.append("It names the commit that holds the solution")
        unmet = tuple(demand for demand in self.demands if not demand.is_given_by(prompt))
        return FairnessFindings(unmet, tuple(leaks))
