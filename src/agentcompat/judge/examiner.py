"""The part of judging that runs commands, and tells the patch's faults from those of its surroundings."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.common.text import listed
from agentcompat.git.change import Change
from agentcompat.judge.dependencies.survey import Survey
from agentcompat.judge.observe import Observer
from agentcompat.judge.protection.left_out import Protection
from agentcompat.judge.start import StartRuns
from agentcompat.judge.suite_checks import suite_checks
from agentcompat.judge.verification import Verification, Verified
from agentcompat.records.verdict import Check, CheckId, CommandResult, SuiteSummary
from agentcompat.sandbox.command import ServiceError
from agentcompat.workspace.prepared import PreparedTree

_NOT_INSTALLED = re.compile(
    rb"No module named|Cannot find (module|package)|Failed to (resolve|load)|no matching package"
    rb"|failed to (get|download)|missing go\.sum|no required module|module lookup disabled"
    rb"|dial tcp|Could not resolve dependencies"
)


@dataclass(frozen=True)
class Examination:
    checks: list[Check]
    summary: SuiteSummary | None
    commands: list[CommandResult]


class Examiner:
    def __init__(self, tree: PreparedTree) -> None:
        self.tree = tree
        self._task = tree.task
        self._starts = StartRuns(tree)

    def preflight(self) -> None:
        self._starts.plain()
        self._starts.with_hidden_tests()

    @cached_property
    def protection(self) -> Protection:
        seen = self._starts.plain().collected() | self._starts.with_hidden_tests().collected()
        return Protection(self._task, self.tree.start.tree, seen)

    def observer(self, evidence: Path, allowed: Survey | None) -> Observer:
        """`allowed`: the patch's dependency changes, where the rules let them be installed."""
        return Observer(
            self.tree, evidence, rerun_setup=bool(self._task.setup and allowed and allowed.affects_setup)
        )

    def examine(
        self, change: Change, evidence: Path, allowed: Survey | None, already_failed: bool
    ) -> Examination:
        """Raises InfraError only where the verdict hangs on what could not be observed fairly."""
        self.preflight()
        observer = self.observer(evidence, allowed)
        try:
            verified = Verification(self._task, change, self._starts, observer, self.protection).verify()
            checks, summary = suite_checks(verified, self._task, change)
            if not already_failed:
                self._refuse_unfair(verified, checks, allowed, observer.results)
            self._run_rubric_commands(change, observer)
        except ServiceError as error:
            with self.tree.lease() as workspace:  # the start's runs may be cached, so see that it still does
                Observer(self.tree, evidence / "start").run(workspace, "true", "probe")
            message = f"A service that starts at the start commit does not with the patch: {error}"
            first, *rest = self._configured()
            unrun = [
                Check(id=name, status="not_run", message="A service did not start.") for name in rest[:-1]
            ]
            # Hidden tests and rubrics always block, and they could not run either.
            optional = {"tests": self._task.rules.tests_must_pass, "build": self._task.rules.build_must_pass}
            blocking = bool(self._task.rubric) or any(
                optional.get(name) is not False for name in (first, *rest[:-1])
            )
            checks, summary = (
                [Check(id=first, status="fail", blocking=blocking, message=message), *unrun],
                None,
            )
        except InfraError as error:
            if not (already_failed and error.cause == "setup"):
                raise
            checks, summary = (
                [Check(id=name, status="not_run", message=str(error)) for name in self._configured()[:-1]],
                None,
            )
        return Examination(checks, summary, observer.results)

    def _configured(self) -> list[CheckId]:
        task = self._task
        commands: dict[CheckId, object] = {
            "tests": task.verification.test_command,
            "acceptance": task.acceptance_commands,
            "build": task.verification.build_command,
            "rubric": True,
        }
        return [name for name, configured in commands.items() if configured]

    def _run_rubric_commands(self, change: Change, observer: Observer) -> None:
        criteria = self._task.rubric.criteria if self._task.rubric else ()
        if commands := dict.fromkeys(criterion.command for criterion in criteria if criterion.command):
            with observer.workspace(change.files(), self._task.hidden_tests) as workspace:
                observer.build(workspace)
                for command in commands:
                    observer.run(workspace, command, "rubric")

    def _refuse_unfair(
        self, verified: Verified, checks: list[Check], allowed: Survey | None, results: list[CommandResult]
    ) -> None:
        failed = {check.id for check in checks if check.blocking and check.status == "fail"}
        if not failed or "integrity" in failed:
            return
        failing = [suite for suite in verified.deciding if suite.bad_status or suite.tally.charged]
        if (
            failed == {"tests"}
            and failing
            and all(suite.run.result.command in verified.flaky for suite in failing)
        ):
            raise InfraError(
                "setup",
                f"`{failing[0].run.result.command}` failed, but it is flaky at the start commit and gives no per-test "
                "results, so the patch cannot be judged; fix the flaky test, or set `junit`",
            )
        added = (
            [change.name for change in allowed.changes if change.kind == "added" and change.direct]
            if allowed
            else []
        )
        if added and not self._task.setup and any(map(_lacks_a_package, results)):
            raise InfraError(
                "setup",
                f"the patch adds {listed(added)}, which the rules allow, but there is no `setup` to install it; "
                "add a `setup` to the contract and use `regrade`",
            )


def _lacks_a_package(result: CommandResult) -> bool:
    streams = (result.stdout, result.stderr)
    return result.exit_code != 0 and any(_NOT_INSTALLED.search(stream.read_bytes()) for stream in streams)
