"""The one judge behind every command and server: a task and a patch in, a verdict out."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agentcompat.common.digest import digest
from agentcompat.common.errors import NoVerdictError
from agentcompat.config.rubric import Rubric
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.start import Start
from agentcompat.judge.dependencies.rules import dependency_checks
from agentcompat.judge.dependencies.survey import DependencySurvey, survey_dependencies
from agentcompat.judge.examiner import Examiner
from agentcompat.judge.explain import unrun_checks, why_no_verdict
from agentcompat.judge.observations import Request
from agentcompat.judge.path_checks import path_checks
from agentcompat.judge.policy import policy_parts
from agentcompat.judge.rubric import preflight_rubric, rubric_check, score_rubric
from agentcompat.records.verdict import Check, CommandResult, RubricResult, SuiteSummary, Verdict
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.prepared import PreparedTree, prepare


class Judge:
    """Judges patches for one task. Safe to share among threads. Rules on paths and dependencies start no sandbox."""

    def __init__(self, task: Task, start: Start, sandbox: Sandbox) -> None:
        self.task = task
        self.start = start
        self.sandbox = sandbox
        self.policy_parts = policy_parts(task, start.commit)
        self.policy = digest(self.policy_parts)
        self._lock = threading.Lock()
        self._examiner: Examiner | None = None

    @property
    def examiner(self) -> Examiner:
        with self._lock:
            if self._examiner is None:
                self._examiner = Examiner(prepare(self.task, self.start, self.sandbox))
            return self._examiner

    @property
    def tree(self) -> PreparedTree:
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

    def preflight(self) -> list[str]:
        """Raise ConfigError or InfraError for what would spoil every verdict, before any agent is paid.

        Gives the failing tests that a task with neither hidden tests nor a solution is taken to be about.
        """
        self.check_rubric()
        return self.examiner.preflight() if self.runs_commands else []

    def check_rubric(self) -> None:
        if self.task.rubric:
            preflight_rubric(self.task.rubric, self.start)

    def judge(
        self,
        change: Change,
        *,
        evidence: Path,
        final_message: str | None = None,
        by_agent: bool = True,
        transcript: Path | None = None,
        alone: bool = False,
    ) -> Verdict:
        """Raises InfraError where the patch had no fair chance. `alone`: nothing else needs the machine's cores."""
        rules = self.task.rules
        survey = survey_dependencies(change, rules)
        of_dependencies = dependency_checks(survey, rules)
        checks = [*path_checks(change, rules, by_agent=by_agent), *of_dependencies]
        ran = _Ran([], None, [])
        if self.runs_commands:
            may_install = all(check.status != "fail" for check in of_dependencies)
            has_failed = any(check.status == "fail" for check in checks)
            ran = self._run(
                change, evidence, survey, may_install=may_install, has_failed=has_failed, alone=alone
            )
        checks += ran.checks
        rubric = self.task.rubric and _score(
            self.task.rubric, checks, change, final_message, transcript, ran.commands
        )
        failed = [check.id for check in checks if check.blocking and check.status == "fail"]
        return Verdict(
            commit=self.start.commit,
            policy=self.policy,
            policy_parts=self.policy_parts,
            checks=tuple(checks),
            changed_files=tuple(change.paths),
            ignored_files=tuple(change.ignored),
            dependency_changes=survey.changes,
            commands=tuple(ran.commands),
            tests=ran.summary,
            rubric=rubric,
            needs_review=ran.only_weakens and failed == ["tests"],
            fault="patch" if failed else None,
        )

    def _run(
        self,
        change: Change,
        evidence: Path,
        survey: DependencySurvey,
        *,
        may_install: bool,
        has_failed: bool,
        alone: bool,
    ) -> "_Ran":
        collector = self.examiner.collector(evidence, side_by_side=alone)
        examination = self.examiner.examine(change, collector, survey, may_install=may_install)
        plan, decision, explanation = examination.plan, examination.decision, examination.explanation
        is_forged = any(check.id == "integrity" for check in examination.failed_checks)
        if decision.fault in ("task", "machine") and not is_forged:
            if not has_failed:
                raise NoVerdictError(decision.fault, why_no_verdict(plan, decision))
            return _Ran(
                unrun_checks(plan, why_no_verdict(plan, decision), fails=False), None, collector.commands
            )
        criteria = self.task.rubric.criteria if self.task.rubric and not decision.blocked else ()
        if commands := tuple(dict.fromkeys(each.command for each in criteria if each.command)):
            collector.collect(Request(plan.deciding.tree, commands, "rubric", has_tests=False))
        if alone and not examination.failed_checks:
            self.examiner.remember(examination, collector)
        return _Ran(explanation.checks, explanation.summary, collector.commands, explanation.only_weakens)


class _Ran(NamedTuple):
    checks: list[Check]
    summary: SuiteSummary | None
    commands: list[CommandResult]
    only_weakens: bool = False


def _score(
    rubric: Rubric,
    checks: list[Check],
    change: Change,
    final_message: str | None,
    transcript: Path | None,
    commands: Sequence[CommandResult],
) -> RubricResult | None:
    """Adds the rubric's own check to `checks`."""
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
