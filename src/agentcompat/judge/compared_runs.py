"""Pair each command's run with the patch with its run at the start commit.

Pure: it asks for runs, and starts none.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from agentcompat.ecosystems import names
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.judge.failures import Role, Suite, SuiteFailure, status_of
from agentcompat.judge.observations import Observation, Request, Results, TreeSpec
from agentcompat.judge.plan import JudgingPlan, hidden_start_request, start_request
from agentcompat.records.verdict import CommandResult, Fault


class BlockedError(Exception):
    """A setup or a service failed, so no test could run."""

    def __init__(self, seen: Observation, fault: Fault) -> None:
        self.seen, self.fault = seen, fault


class ComparedRuns:
    def __init__(self, plan: JudgingPlan, results: Results) -> None:
        self._plan, self._task, self._results = plan, plan.task, results
        self._start_request, self._hidden_request = start_request(plan.task), hidden_start_request(plan.task)
        self.start, self.with_hidden, *_ = results.need(
            self._start_request, self._hidden_request, *plan.first_runs
        )
        self.deciding = self.ran(plan.deciding)

    def ran(self, request: Request) -> Observation:
        """The result of a run.

        If its setup or a service failed, that is the patch's fault only if it fails again and works without the
        patch.
        """
        (seen,) = self._results.need(request)
        if not seen.is_blocked:
            return seen
        tree = TreeSpec(installs=seen.service_error is None)
        (control,) = self._results.need(Request(tree, ("true",), "control", repeat=1, has_tests=False))
        if control.is_blocked:
            raise BlockedError(control, "machine")
        (again,) = self._results.need(replace(request, repeat=-1))
        if again.is_blocked:
            # A step that was refused a host might have worked with it.
            is_cut_off = any(each.refused_hosts and not each.succeeded for each in again.setup)
            raise BlockedError(again, "task" if is_cut_off else "patch")
        return again

    def builds(self) -> tuple[CommandResult, ...]:
        """The builds of the tree that would be merged.

        If only the hidden tests fail to compile, that counts as their failure.
        """
        if self._plan.runs_merged:
            return self.ran(self._plan.merged).builds
        if self._task.hidden_tests and not all(each.succeeded for each in self.deciding.builds):
            return self.ran(replace(self._plan.merged, commands=())).builds
        return self.deciding.builds

    def _suite(self, role: Role, command: str, request: Request) -> Suite:
        start = self._hidden_request if role == "acceptance" else self._start_request
        return Suite(
            role=role,
            request=request,
            run=self.ran(request).suites[command],
            start_request=start,
            start=self._results[start].suites[command],
        )

    @cached_property
    def acceptance(self) -> list[Suite]:
        commands = dict.fromkeys(self._task.acceptance_commands)
        suites = (self._suite("acceptance", command, self._plan.deciding) for command in commands)
        return list(map(self._past_a_coverage_floor, suites))

    @cached_property
    def tests(self) -> list[Suite]:
        commands = () if self._plan.hidden_only else self.start.suites
        suites = [self._suite("tests", command, self._plan.deciding) for command in commands]
        suites = list(map(self._without_foreign_hidden_tests, suites))
        return [self._with_editable_tests(self._past_a_coverage_floor(suite)) for suite in suites]

    @cached_property
    def merged(self) -> list[Suite]:
        commands = [
            each for each in self.start.suites if self._plan.runs_merged and not self._needs_hidden(each)
        ]
        return [self._suite("merged", command, self._plan.merged) for command in commands]

    def is_shared(self, command: str) -> bool:
        return any(suite.command == command for suite in self.tests)

    def _needs_hidden(self, command: str) -> bool:
        """Whether the command is meaningless without the hidden files: it cannot start, or reports no cases and
        runs a file that they provide.
        """
        start = self.start.suites.get(command)
        return start is not None and any(
            start.could_not_start or (not start.runners and (path in command or path in self._plan.replaced))
            for path in self._task.hidden_tests
        )

    def _without_foreign_hidden_tests(self, suite: Suite) -> Suite:
        """Run the suite again without the hidden tests that have a command of their own, if they got in its way.

        They need only pass under that command. This one may pick them up too, with the wrong settings.
        """
        task, run, own = self._task, suite.run, [each.run for each in self.acceptance]
        if suite.command in task.acceptance_commands or not all(each.result.succeeded for each in own):
            return suite
        ran = {case.file for each in own for case in each.cases.values()}
        named = " ".join(task.acceptance_commands)
        theirs = {path for path in task.hidden_tests if path in ran or path in named} - set(
            self._plan.replaced
        )
        failing = {case.file for case in run.cases.values() if not case.passed}
        is_disturbed = theirs and (run.stopped_early or run.load_errors or failing & theirs)
        if not is_disturbed or run.result.timed_out or self._needs_hidden(suite.command):
            return suite
        rest = {path: file for path, file in task.hidden_tests.items() if path not in theirs}
        request = Request(replace(suite.request.tree, hidden=rest), self._start_request.commands, "tests")
        return self._suite("tests", suite.command, request)

    def _past_a_coverage_floor(self, suite: Suite) -> Suite:
        """Get the results of a command's later steps, if a missed coverage floor ended it before them.

        Leaving out the patch's new tests is enough to miss one. The exit status stays a failure, for
        `is_explained`.
        """
        run, start = suite.run, suite.start
        if not (run.other_steps_failed and run.cases) or run.result.timed_out:
            return suite
        if len(suite.successors) == len(start.cases) and not start.load_errors:
            return suite
        further = self._suite(suite.role, suite.command, replace(suite.request, coverage_floor=False))
        if len(further.run.cases) + len(further.run.load_errors) <= len(run.cases) + len(run.load_errors):
            return suite
        result = run.result if further.run.result.succeeded else further.run.result
        return replace(
            further, run=further.run.model_copy(update={"result": result, "other_steps_failed": True})
        )

    def _with_editable_tests(self, suite: Suite) -> Suite:
        """Take the results of editable tests from the run that has the patch's new fixtures and data, since they
        may use those.
        """
        plan, run = self._plan, suite.run
        failing = {case.file for case in run.failed_cases}
        files = {*failing, *run.load_errors}.intersection(plan.edited) - self._task.hidden_tests.keys()
        if not files or not plan.put_back or self._needs_hidden(suite.command):
            return suite
        extended = self.ran(plan.extended).suites[suite.command]
        files -= extended.load_errors.keys()
        cases = {test: case for test, case in extended.cases.items() if case.file in files}
        load_errors = {key: text for key, text in run.load_errors.items() if key not in files}
        return replace(
            suite, run=run.model_copy(update={"cases": run.cases | cases, "load_errors": load_errors})
        )

    def is_explained(self, status: SuiteFailure) -> bool:
        """Whether a failing exit status comes from our adding hidden tests or leaving out the patch's, and not
        from the patch.
        """
        suite, hidden = status.suite, self._task.hidden_tests
        if suite.run.result.timed_out or suite.run.stopped_early or self._needs_hidden(suite.command):
            return False
        if suite.role == "acceptance":
            tests = set(filter(names.named_like_a_test, hidden))
            ran = {case.file for case in suite.run.cases.values()}
            return self.is_shared(suite.command) and bool(tests) and tests <= ran
        # A coverage floor may need the patch's new tests. With no per-test results those could hide a failure, so
        # then only the hidden tests are taken out.
        tree = self._plan.extended.tree if suite.run.cases else replace(suite.request.tree, hidden={})
        if tree == suite.request.tree:
            return False
        run = self.ran(replace(self._plan.extended, tree=tree)).suites[suite.command]
        return status_of(run).passed and _failing(run, self._plan.replaced) <= _failing(suite.run, ())

    def needs_hidden_data(self, failure: SuiteFailure) -> bool:
        """Whether an existing test fails only because the hidden files are absent, whatever the patch did to the
        tests.
        """
        if not (self._plan.replaced and failure.earlier):
            return False
        request = replace(self._plan.merged, tree=replace(self._plan.deciding.tree, hidden={}))
        return failure.earlier.id in _failing(self.ran(request).suites[failure.suite.command], ())


def _failing(run: SuiteRun, but_in: Collection[str]) -> set[str]:
    return {case.id for case in run.failed_cases if case.file not in but_in}
