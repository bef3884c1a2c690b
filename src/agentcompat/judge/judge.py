"""The one judge behind every door: a task and a patch in, a verdict out."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.common.digest import digest
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.start import Start
from agentcompat.judge.dependencies.rules import dependency_checks
from agentcompat.judge.dependencies.survey import survey_dependencies
from agentcompat.judge.path_checks import path_checks
from agentcompat.judge.policy import policy_parts
from agentcompat.records.verdict import Check, CommandResult, RubricResult, Verdict
from agentcompat.sandbox.command import Sandbox

if TYPE_CHECKING:
    from agentcompat.config.rubric import Rubric
    from agentcompat.judge.examiner import Examiner
    from agentcompat.workspace.prepared import PreparedTree


class Judge:
    """Serves all the threads of a run. Rules about paths and dependencies alone start no sandbox."""

    def __init__(self, task: Task, start: Start, sandbox: Sandbox) -> None:
        self.task = task
        self.start = start
        self.sandbox = sandbox
        self.policy_parts = policy_parts(task, start.commit)
        self.policy = digest(self.policy_parts)
        self._lock = threading.Lock()
        self._examiner: Examiner | None = None

    @property
    def examiner(self) -> "Examiner":
        from agentcompat.judge.examiner import Examiner
        from agentcompat.workspace.prepared import prepare

        with self._lock:
            if self._examiner is None:
                self._examiner = Examiner(prepare(self.task, self.start, self.sandbox))
            return self._examiner

    @property
    def tree(self) -> "PreparedTree":
        return self.examiner.tree

    @property
    def runs_commands(self) -> bool:
        task = self.task
        return bool(
            task.verification.test_command
            or task.verification.build_command
            or task.acceptance_commands
            or (task.rubric and any(criterion.command for criterion in task.rubric.criteria))
        )

    def preflight(self) -> None:
        """Raise ConfigError or InfraError for what would spoil every verdict, before any agent is paid."""
        if self.task.rubric:
            from agentcompat.judge.rubric import preflight_rubric

            preflight_rubric(self.task.rubric, self.start)
        if self.runs_commands:
            self.examiner.preflight()

    def judge(
        self,
        change: Change,
        *,
        evidence: Path,
        final_message: str | None = None,
        by_agent: bool = True,
        transcript: Path | None = None,
    ) -> Verdict:
        """Raises InfraError where the patch had no fair chance."""
        rules = self.task.rules
        survey = survey_dependencies(change, rules)
        of_dependencies = dependency_checks(survey, rules)
        checks = [*path_checks(change, rules, by_agent=by_agent), *of_dependencies]
        allowed = all(check.status != "fail" for check in of_dependencies)
        commands: Sequence[CommandResult] = ()
        tests = rubric = None
        if self.runs_commands:
            already_failed = any(check.status == "fail" for check in checks)
            ran = self.examiner.examine(change, evidence, survey if allowed else None, already_failed)
            checks, tests, commands = checks + ran.checks, ran.summary, ran.commands
        if self.task.rubric:
            rubric = _score(self.task.rubric, checks, change, final_message, transcript, commands)
        return Verdict(
            commit=self.start.commit,
            policy=self.policy,
            policy_parts=self.policy_parts,
            checks=tuple(checks),
            changed_files=tuple(change.paths),
            ignored_files=tuple(change.ignored),
            dependency_changes=survey.changes,
            commands=tuple(commands),
            tests=tests,
            rubric=rubric,
        )


def _score(
    rubric: "Rubric",
    checks: list[Check],
    change: Change,
    final_message: str | None,
    transcript: Path | None,
    commands: Sequence[CommandResult],
) -> RubricResult | None:
    """Adds the rubric's own check to `checks`."""
    from agentcompat.judge.rubric import rubric_check, score_rubric

    results = {result.command: result for result in commands if result.purpose == "rubric"}
    if any(criterion.command not in results for criterion in rubric.criteria if criterion.command):
        checks.append(Check(id="rubric", status="not_run", message="Its commands could not be run."))
        return None
    scored = score_rubric(
        rubric,
        checks=checks,
        change=change,
        final_message=final_message,
        run_command=results.__getitem__,
        transcript=transcript,
    )
    checks.append(rubric_check(scored))
    return scored
