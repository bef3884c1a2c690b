"""Judge by the visible rules and tests alone, so that an author may read every word of the verdict."""

import copy
from collections.abc import Collection
from dataclasses import replace

from agentcompat.common.errors import ConfigError
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.judge.examiner import Examiner
from agentcompat.judge.judge import Judge
from agentcompat.records.verdict import Verdict


def preview(judge: Judge, change: Change, withheld: Collection[str]) -> Verdict:
    """`withheld`: the start commit's paths that the author has not seen. Nothing is stored."""
    # Drop changes at withheld paths: the judge would restore the hidden file there, where patched code could read
    # it.
    change = Change(
        judge.start,
        {path: file for path, file in change.files().items() if path not in withheld},
        change.ignored,
    )
    tests = judge.task.verification.test_command
    visible = _VisibleJudge(judge, [line for line in tests if not _names_hidden_file(judge.task, line)])
    try:
        if visible.runs_commands:
            visible.examiner.start_runs()
    except ConfigError:  # with the hidden tests gone, there are none to run
        visible = _VisibleJudge(judge, [])
    with temporary_folder() as evidence:
        return visible.judge(change, evidence=evidence, alone=True).model_copy(update={"commands": ()})


def _names_hidden_file(task: Task, command: str) -> bool:
    return any(path in command for path in task.hidden_tests)


class _VisibleJudge(Judge):
    def __init__(self, whole: Judge, test_commands: list[str]) -> None:
        verification = whole.task.verification.model_copy(update={"test_command": tuple(test_commands)})
        task = replace(
            whole.task,
            verification=verification,
            hidden_tests={},
            inline_tests=(),
            acceptance_commands=(),
            rubric=None,
            solution=None,
        )
        super().__init__(task, whole.start, whole.sandbox)
        if self.runs_commands:
            # Reuse the whole task's tree, which knows what to withhold from its history.
            tree = copy.copy(whole.tree)
            tree.task = task
            self._examiner = Examiner(tree)
