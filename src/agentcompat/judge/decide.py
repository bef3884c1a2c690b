"""From what was run to a reason for each test. Pure: it may ask for more runs, and never starts one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agentcompat.ecosystems import names
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.judge.blame import COUNTED, Reason
from agentcompat.judge.controls import rule_on
from agentcompat.judge.identity import CaseOutcome
from agentcompat.judge.observations import NotRunYetError, Observation, Request, Results, TreeSpec
from agentcompat.judge.plan import JudgingPlan, hidden_start_request, start_request
from agentcompat.judge.start_problems import is_to_fix_all, misses_hidden_tests
from agentcompat.judge.suspects import Expectations, Role, Suite, Suspect, status_of
from agentcompat.records.verdict import CommandResult, Fault


@dataclass(frozen=True, kw_only=True)
class Decision:
    suites: Sequence[Suite] = ()
    rulings: Sequence[Suspect] = ()
    """All that did not pass, each with its reason."""
    builds: Sequence[CommandResult] = ()
    rewritten: Sequence[str] = ()
    unopened: Sequence[str] = ()
    blocked: Observation | None = None
    """A run whose setup or service failed, so that no test ran."""
    fault: Fault | None = None
    """Any but the patch's means that there is no verdict."""

    @property
    def counted(self) -> list[Suspect]:
        return [each for each in self.rulings if each.reason in COUNTED]


class _BlockedError(Exception):
    def __init__(self, seen: Observation, fault: Fault) -> None:
        self.decision = Decision(blocked=seen, fault=fault)


def decide(plan: JudgingPlan, results: Results) -> Decision | tuple[Request, ...]:
    """The decision, or the runs that it still needs."""
    try:
        return _Decider(plan, results).decision()
    except NotRunYetError as lacking:
        return lacking.requests
    except _BlockedError as error:
        return error.decision


class _Decider:
    def __init__(self, plan: JudgingPlan, results: Results) -> None:
        self._plan, self._task, self._results = plan, plan.task, results
        self._start_request, self._hidden_request = start_request(plan.task), hidden_start_request(plan.task)
        self._start, self._with_hidden, *_ = results.need(
            self._start_request, self._hidden_request, *plan.first_runs
        )
        self._deciding = self._ran(plan.deciding)
        self._expectations = Expectations(
            plan,
            at_start=self._start.cases(),
            unloaded_at_start={key for run in self._start.suites.values() for key in run.load_errors},
            with_hidden=self._with_hidden.cases(),
            fix_all=is_to_fix_all(plan.task, self._with_hidden, has_solution=plan.solution is not None),
        )

    def decision(self) -> Decision:
        plan, builds = self._plan, self._builds()
        is_built = self._task.rules.build_must_pass is False or all(each.succeeded for each in builds)
        build_fault = None if is_built else self._build_fault()
        suites = [*self._acceptance, *self._tests, *self._merged]
        rulings = self._rulings(settled=not is_built)
        rulings += self._idle(rulings)
        runs = [self._ran(request) for request in plan.first_runs]
        unopened = set(self._deciding.unopened).intersection(*(seen.unopened for seen in runs))
        # Some commands format or touch the tests themselves.
        is_usual = self._start.rewritten or self._with_hidden.rewritten
        return Decision(
            suites=suites,
            rulings=rulings,
            builds=builds,
            rewritten=() if is_usual else self._deciding.rewritten,
            unopened=sorted(unopened.difference(plan.put_back)),
            fault=self._fault(rulings, build_fault),
        )

    def _ran(self, request: Request) -> Observation:
        """A setup or a service that fails is the patch's fault if it fails again, and works without the patch."""
        (seen,) = self._results.need(request)
        if not seen.is_blocked:
            return seen
        tree = TreeSpec(installs=seen.service_error is None)
        (control,) = self._results.need(Request(tree, ("true",), "control", repeat=1, has_tests=False))
        if control.is_blocked:
            raise _BlockedError(control, "machine")
        (again,) = self._results.need(replace(request, repeat=-1))
        if again.is_blocked:
            raise _BlockedError(again, "patch")
        return again

    def _builds(self) -> tuple[CommandResult, ...]:
        """Those of the tree that would be merged. Hidden tests that do not compile count as hidden tests."""
        if self._plan.runs_merged:
            return self._ran(self._plan.merged).builds
        if self._task.hidden_tests and not all(each.succeeded for each in self._deciding.builds):
            return self._ran(replace(self._plan.merged, commands=())).builds
        return self._deciding.builds

    def _build_fault(self) -> Fault:
        if not self._plan.reruns or (
            self._task.prompt and not all(each.succeeded for each in self._start.builds)
        ):
            return "patch"  # the task may be to mend it
        (control,) = self._results.need(Request(TreeSpec(), (), "control", repeat=1))
        return (
            "patch" if not control.is_blocked and all(each.succeeded for each in control.builds) else "task"
        )

    # The runs to compare

    def _suite(self, role: Role, command: str, request: Request) -> Suite:
        start = self._hidden_request if role == "acceptance" else self._start_request
        return Suite(
            role=role,
            request=request,
            run=self._ran(request).suites[command],
            start_request=start,
            start=self._results[start].suites[command],
        )

    @cached_property
    def _acceptance(self) -> list[Suite]:
        commands = dict.fromkeys(self._task.acceptance_commands)
        return [self._suite("acceptance", command, self._plan.deciding) for command in commands]

    @cached_property
    def _tests(self) -> list[Suite]:
        commands = () if self._plan.hidden_only else self._start.suites
        suites = [self._suite("tests", command, self._plan.deciding) for command in commands]
        return [self._with_editable_tests(self._undisturbed(suite)) for suite in suites]

    @cached_property
    def _merged(self) -> list[Suite]:
        commands = [
            each for each in self._start.suites if self._plan.runs_merged and not self._needs_hidden(each)
        ]
        return [self._suite("merged", command, self._plan.merged) for command in commands]

    def _is_shared(self, command: str) -> bool:
        return any(suite.command == command for suite in self._tests)

    def _needs_hidden(self, command: str) -> bool:
        """Whether a run without the hidden tests tells nothing: it lacks them, or has those that they replace."""
        start = self._start.suites.get(command)
        return start is not None and any(
            start.could_not_start or (not start.runners and (path in command or path in self._plan.replaced))
            for path in self._task.hidden_tests
        )

    def _undisturbed(self, suite: Suite) -> Suite:
        """Hidden tests that pass under a command of their own need not suit this one, which also met them."""
        task, run, own = self._task, suite.run, [each.run for each in self._acceptance]
        if suite.command in task.acceptance_commands or not all(each.result.succeeded for each in own):
            return suite
        ran = {case.file for each in own for case in each.cases.values()}
        named = " ".join(task.acceptance_commands)
        theirs = {path for path in task.hidden_tests if path in ran or path in named} - set(
            self._plan.replaced
        )
        failing = {case.file for case in run.cases.values() if case.status != "passed"}
        is_disturbed = theirs and (run.stopped_early or run.load_errors or failing & theirs)
        if not is_disturbed or run.result.timed_out or self._needs_hidden(suite.command):
            return suite
        rest = {path: file for path, file in task.hidden_tests.items() if path not in theirs}
        request = Request(replace(suite.request.tree, hidden=rest), self._start_request.commands, "tests")
        return self._suite("tests", suite.command, request)

    def _with_editable_tests(self, suite: Suite) -> Suite:
        """A test that the patch may rewrite may also use the fixtures and data that it adds."""
        plan, run = self._plan, suite.run
        failing = {case.file for case in run.cases.values() if case.status in ("failed", "error")}
        files = {*failing, *run.load_errors}.intersection(plan.edited) - self._task.hidden_tests.keys()
        if not files or not plan.put_back or self._needs_hidden(suite.command):
            return suite
        extended = self._ran(plan.extended).suites[suite.command]
        files -= extended.load_errors.keys()
        cases = {test: case for test, case in extended.cases.items() if case.file in files}
        load_errors = {key: text for key, text in run.load_errors.items() if key not in files}
        return replace(
            suite, run=run.model_copy(update={"cases": run.cases | cases, "load_errors": load_errors})
        )

    # The reasons

    def _rulings(self, *, settled: bool) -> list[Suspect]:
        suspects = self._suspects()
        hidden = [each for each in suspects if each.hidden or each.suite.role == "acceptance"]
        rulings = rule_on(hidden, self._plan, self._results, settled=settled)
        settled = settled or any(each.reason in COUNTED for each in rulings)
        visible = [each for each in suspects if not (each.hidden or each.suite.role == "acceptance")]
        visible = [
            replace(each, reason="superseded") if self._passes_as_merged(each) else each for each in visible
        ]
        deciding = rule_on(visible, self._plan, self._results, settled=settled)
        merged = self._merged_rulings([*rulings, *deciding], settled)
        is_sound_as_merged = len(self._merged) == len(self._tests) and not _faults(merged)
        if not is_sound_as_merged:  # tests that are lost to a crash were not taken away
            return [*rulings, *deciding, *(each for each in merged if each.reason != "weakened")]
        # What always fails, but only without the patch's own edits to the tests, is a change in what they expect.
        steady = (*(each for each in COUNTED if each != "fails_more_often"), "no_evidence")
        relabelled = (
            replace(each, reason="weakened") if each.reason in steady else each for each in deciding
        )
        return [*rulings, *relabelled, *merged]

    def _passes_as_merged(self, suspect: Suspect) -> bool:
        """For what the start commit's version cannot show: a test that it skips or cannot load, or that has moved."""
        merged = next((each for each in self._merged if each.command == suspect.suite.command), None)
        if merged is None or suspect.before is None:
            return False
        if suspect.kind == "load":
            is_mended = not suspect.before.passed and not suspect.to_fix and suspect.id in self._plan.put_back
            return is_mended and any(case.file == suspect.id for case in merged.run.cases.values())
        earlier = suspect.earlier
        if not earlier or not (earlier.status == "skipped" or (earlier.in_source and suspect.case is None)):
            return False
        successor = merged.successors.get(earlier.id)
        return successor is not None and successor.status == "passed"

    def _suspects(self) -> list[Suspect]:
        found: dict[tuple[str, str], Suspect] = {}
        for suite in (*self._acceptance, *self._tests):
            is_shared = suite.role == "acceptance" and self._is_shared(suite.command)
            # One run then serves both checks, and `tests` answers for all that is not hidden.
            splits = is_shared and bool(self._task.hidden_tests and suite.run.runners)
            for suspect in self._expectations.suspects(suite):
                if suspect.hidden or not splits or suspect.id not in self._expectations.at_start:
                    found.setdefault((suite.command, suspect.id), suspect)
        statuses = (self._expectations.status(suite) for suite in (*self._acceptance, *self._tests))
        return [*found.values(), *(each for each in statuses if each and not self._is_explained(each))]

    def _is_explained(self, status: Suspect) -> bool:
        """Whether an exit status is owed to what the deciding run leaves out, or adds."""
        suite, hidden = status.suite, self._task.hidden_tests
        if suite.run.result.timed_out or suite.run.stopped_early or self._needs_hidden(suite.command):
            return False
        if suite.role == "acceptance":
            tests = set(filter(names.named_like_a_test, hidden))
            ran = {case.file for case in suite.run.cases.values()}
            return self._is_shared(suite.command) and bool(tests) and tests <= ran
        # A coverage floor may need the patch's new tests. With no results to go by, nothing is added.
        tree = self._plan.extended.tree if suite.run.cases else replace(suite.request.tree, hidden={})
        if tree == suite.request.tree:
            return False
        run = self._ran(replace(self._plan.extended, tree=tree)).suites[suite.command]
        return status_of(run).passed and _failing(run, self._plan.replaced) <= _failing(suite.run, ())

    def _merged_rulings(self, earlier: Sequence[Suspect], settled: bool) -> list[Suspect]:
        reasons = {(each.suite.command, each.id, each.first.status): each.reason for each in earlier}
        settled = settled or any(each.reason == "not_fixed" and each.hidden for each in earlier)

        def with_reason(suspect: Suspect) -> Suspect:
            same = reasons.get((suspect.suite.command, suspect.id, suspect.first.status))
            if reason := suspect.reason or same:
                return replace(suspect, reason=reason, weakens=suspect.weakens and reason == "weakened")
            if suspect.weakens:  # the deciding run had it
                return replace(suspect, reason="weakened")
            return replace(suspect, reason="superseded") if self._needs_hidden_data(suspect) else suspect

        suspects = [each for suite in self._merged for each in self._expectations.suspects(suite)]
        suspects += filter(None, map(self._expectations.status, self._merged))
        suspects = list(map(with_reason, suspects))
        taken_away = [each for each in suspects if each.reason == "weakened"]
        others = [each for each in suspects if each.reason != "weakened"]
        return [*rule_on(others, self._plan, self._results, settled=settled), *taken_away]

    def _needs_hidden_data(self, suspect: Suspect) -> bool:
        """Whether an old test passes with the hidden files, and fails without them whatever the patch's own tests."""
        if not (self._plan.replaced and suspect.earlier):
            return False
        request = replace(self._plan.merged, tree=replace(self._plan.deciding.tree, hidden={}))
        return suspect.earlier.id in _failing(self._ran(request).suites[suspect.suite.command], ())

    def _idle(self, rulings: Sequence[Suspect]) -> Iterator[Suspect]:
        """Setting failures aside must not leave a pass that rests on nothing."""
        if any(each.reason in COUNTED for each in rulings):
            return
        flaky = {each.id for each in rulings if each.reason == "flaky"}  # they passed when run again

        def passed_in(run: SuiteRun) -> list[Case]:
            return [case for case in run.cases.values() if case.status == "passed" or case.id in flaky]

        passed = [case for run in self._deciding.suites.values() for case in passed_in(run)]
        for suite in self._acceptance:
            is_itemised = all(each.run.runners for each in self._acceptance) and not self._plan.hidden_scripts
            if (suite.run.runners and not passed_in(suite.run)) or (
                is_itemised and misses_hidden_tests(passed, self._task)
            ):
                yield _idle(suite, "not_fixed")
        for suite in self._tests:
            old = sum(each.suite is suite and each.reason == "already_failing" for each in rulings)
            has_other_ground = (passed or self._acceptance) and any(each.suite is suite for each in rulings)
            is_expected = suite.start.cases or suite.start.load_errors
            if is_expected and not passed_in(suite.run) and not has_other_ground:
                yield _idle(suite, "broken" if passed_in(suite.start) and not old else "no_evidence")
            elif old * 2 > len(suite.run.cases) and not self._acceptance:
                yield _idle(suite, "no_evidence")

    def _fault(self, rulings: Sequence[Suspect], build_fault: Fault | None) -> Fault | None:
        counted = [each for each in rulings if each.reason in COUNTED]
        if self._plan.uninstalled and (build_fault or any(map(self._lacks_a_package, counted))):
            return "task"
        if build_fault or counted:
            return build_fault or "patch"
        blocks = self._task.rules.tests_must_pass is not False
        unproven = (each for each in rulings if blocks or each.suite.role == "acceptance")
        return "task" if any(each.reason == "no_evidence" for each in unproven) else None

    def _lacks_a_package(self, suspect: Suspect) -> bool:
        named = any(name.lower() in suspect.first.message.lower() for name in self._plan.uninstalled)
        return named or (suspect.kind != "test" and suspect.first.status != "missing" and not suspect.hidden)


def _faults(rulings: Sequence[Suspect]) -> list[Suspect]:
    return [
        each for each in rulings if each.reason in (*COUNTED, "no_evidence") and each.reason != "weakened"
    ]


def _failing(run: SuiteRun, but_in: Collection[str]) -> set[str]:
    failing = (case for case in run.cases.values() if case.status in ("failed", "error"))
    return {case.id for case in failing if case.file not in but_in}


def _idle(suite: Suite, reason: Reason) -> Suspect:
    hidden = suite.role == "acceptance"
    return Suspect(
        suite=suite, kind="idle", id=suite.command, first=CaseOutcome("missing"), hidden=hidden, reason=reason
    )
