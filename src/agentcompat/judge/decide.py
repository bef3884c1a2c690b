"""From what was run to a reason for each test. Pure: it may ask for more runs, and never starts one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.judge.blame import COUNTED, Reason
from agentcompat.judge.compared_runs import BlockedError, ComparedRuns
from agentcompat.judge.failures import Expectations, Suite, SuiteFailure
from agentcompat.judge.identity import CaseOutcome
from agentcompat.judge.observations import NotRunYetError, Observation, Request, Results, TreeSpec
from agentcompat.judge.plan import JudgingPlan
from agentcompat.judge.reruns import assign_reasons
from agentcompat.judge.start_problems import is_to_fix_all, misses_hidden_tests
from agentcompat.records.verdict import CommandResult, Fault


@dataclass(frozen=True, kw_only=True)
class Decision:
    suites: Sequence[Suite] = ()
    rulings: Sequence[SuiteFailure] = ()
    """Everything that did not pass, each with its reason."""
    builds: Sequence[CommandResult] = ()
    rewritten: Sequence[str] = ()
    unopened: Sequence[str] = ()
    blocked: Observation | None = None
    """A run whose setup or service failed, so that no test ran."""
    fault: Fault | None = None
    """Whose fault a failure is. Unless it is the patch's, there is no verdict."""

    @property
    def counted(self) -> list[SuiteFailure]:
        return [each for each in self.rulings if each.counts]


def decide(plan: JudgingPlan, results: Results) -> Decision | tuple[Request, ...]:
    """The decision, or the runs that it still needs."""
    try:
        return _Decider(plan, results).decision()
    except NotRunYetError as lacking:
        return lacking.requests
    except BlockedError as error:
        return Decision(blocked=error.seen, fault=error.fault)


class _Decider:
    def __init__(self, plan: JudgingPlan, results: Results) -> None:
        self._plan, self._task, self._results = plan, plan.task, results
        self._runs = ComparedRuns(plan, results)
        self._expectations = Expectations(
            plan,
            at_start=self._runs.start.cases(),
            unloaded_at_start={key for run in self._runs.start.suites.values() for key in run.load_errors},
            with_hidden=self._runs.with_hidden.cases(),
            fix_all=is_to_fix_all(plan.task, self._runs.with_hidden, has_solution=plan.solution is not None),
        )

    def decision(self) -> Decision:
        plan, builds = self._plan, self._runs.builds()
        is_built = self._task.rules.build_must_pass is False or all(each.succeeded for each in builds)
        build_fault = None if is_built else self._build_fault()
        suites = [*self._runs.acceptance, *self._runs.tests, *self._runs.merged]
        rulings = self._rulings(settled=not is_built)
        rulings += self._commands_that_passed_nothing(rulings)
        runs = [self._runs.ran(request) for request in plan.first_runs]
        unopened = set(self._runs.deciding.unopened).intersection(*(seen.unopened for seen in runs))
        further = (self._runs.ran(each.request) for each in suites if not each.request.coverage_floor)
        deciding = [self._runs.deciding, *further]
        # Some commands format or touch the tests themselves.
        is_usual = self._runs.start.rewritten or self._runs.with_hidden.rewritten
        return Decision(
            suites=suites,
            rulings=rulings,
            builds=builds,
            rewritten=() if is_usual else sorted({path for seen in deciding for path in seen.rewritten}),
            unopened=sorted(unopened.difference(plan.put_back)),
            fault=self._fault(rulings, build_fault),
        )

    def _build_fault(self) -> Fault:
        if not self._plan.reruns or (
            self._task.prompt and not all(each.succeeded for each in self._runs.start.builds)
        ):
            return "patch"  # the task may be to fix the build
        (control,) = self._results.need(Request(TreeSpec(), (), "control", repeat=1))
        return (
            "patch" if not control.is_blocked and all(each.succeeded for each in control.builds) else "task"
        )

    def _rulings(self, *, settled: bool) -> list[SuiteFailure]:
        """Every failure with its reason: hidden tests first, then visible ones, then the tree as it would be
        merged.
        """
        failures = self._failures()
        hidden = [each for each in failures if each.is_for_acceptance]
        rulings = assign_reasons(hidden, self._plan, self._results, settled=settled)
        settled = settled or any(each.counts for each in rulings)
        visible = [each for each in failures if not each.is_for_acceptance]
        visible = [
            replace(each, reason="superseded") if self._passes_as_merged(each) else each for each in visible
        ]
        deciding = assign_reasons(visible, self._plan, self._results, settled=settled)
        merged = self._merged_rulings([*rulings, *deciding], settled)
        is_sound_as_merged = len(self._runs.merged) == len(self._runs.tests) and not _faults(merged)
        if not is_sound_as_merged:  # after a crash, missing tests do not mean that the patch removed them
            return [*rulings, *deciding, *(each for each in merged if each.reason != "weakened")]
        # The suite passes as the patch leaves it. So a test that fails steadily in its original form had its
        # expectations changed.
        steady = (*(each for each in COUNTED if each != "fails_more_often"), "no_evidence")
        relabelled = (
            replace(each, reason="weakened") if each.reason in steady else each for each in deciding
        )
        return [*rulings, *relabelled, *merged]

    def _passes_as_merged(self, failure: SuiteFailure) -> bool:
        """Whether the patch's own version passes, for a test that the start commit skips or cannot load, or that
        has moved.
        """
        merged = next((each for each in self._runs.merged if each.command == failure.suite.command), None)
        if merged is None or failure.before is None:
            return False
        if failure.kind == "load":
            is_mended = not failure.before.passed and not failure.to_fix and failure.id in self._plan.put_back
            return is_mended and any(case.file == failure.id for case in merged.run.cases.values())
        earlier = failure.earlier
        if not earlier or not (earlier.status == "skipped" or (earlier.in_source and failure.case is None)):
            return False
        successor = merged.successors.get(earlier.id)
        return successor is not None and successor.passed

    def _failures(self) -> list[SuiteFailure]:
        found: dict[tuple[str, str], SuiteFailure] = {}
        for suite in (*self._runs.acceptance, *self._runs.tests):
            is_shared = suite.role == "acceptance" and self._runs.is_shared(suite.command)
            # One run serves both checks. The `tests` check reports on everything that is not hidden.
            splits = is_shared and bool(self._task.hidden_tests and suite.run.runners)
            for failure in self._expectations.failures(suite):
                if failure.hidden or not splits or failure.id not in self._expectations.at_start:
                    found.setdefault((suite.command, failure.id), failure)
        statuses = (self._expectations.status(suite) for suite in (*self._runs.acceptance, *self._runs.tests))
        return [*found.values(), *(each for each in statuses if each and not self._runs.is_explained(each))]

    def _merged_rulings(self, earlier: Sequence[SuiteFailure], settled: bool) -> list[SuiteFailure]:
        """The failures of the tree as it would be merged. Those already seen in `earlier` keep their reason."""
        reasons = {(each.suite.command, each.id, each.first.status): each.reason for each in earlier}
        settled = settled or any(each.reason == "not_fixed" and each.hidden for each in earlier)

        def with_reason(failure: SuiteFailure) -> SuiteFailure:
            same = reasons.get((failure.suite.command, failure.id, failure.first.status))
            if reason := failure.reason or same:
                return replace(failure, reason=reason, weakens=failure.weakens and reason == "weakened")
            if failure.weakens:  # the deciding run had it, so the patch's test edits removed or skipped it
                return replace(failure, reason="weakened")
            return replace(failure, reason="superseded") if self._runs.needs_hidden_data(failure) else failure

        failures = [each for suite in self._runs.merged for each in self._expectations.failures(suite)]
        failures += filter(None, map(self._expectations.status, self._runs.merged))
        failures = list(map(with_reason, failures))
        taken_away = [each for each in failures if each.reason == "weakened"]
        others = [each for each in failures if each.reason != "weakened"]
        return [*assign_reasons(others, self._plan, self._results, settled=settled), *taken_away]

    def _commands_that_passed_nothing(self, rulings: Sequence[SuiteFailure]) -> Iterator[SuiteFailure]:
        """Excusing failures must not leave a pass with no passing test behind it."""
        if any(each.counts for each in rulings):
            return
        flaky = {each.id for each in rulings if each.reason == "flaky"}  # they passed when run again

        def passed_in(run: SuiteRun) -> list[Case]:
            return [case for case in run.cases.values() if case.passed or case.id in flaky]

        passed = [
            case for suite in (*self._runs.acceptance, *self._runs.tests) for case in passed_in(suite.run)
        ]
        for suite in self._runs.acceptance:
            is_itemised = (
                all(each.run.runners for each in self._runs.acceptance) and not self._plan.hidden_scripts
            )
            if (suite.run.runners and not passed_in(suite.run)) or (
                is_itemised and misses_hidden_tests(passed, self._task)
            ):
                yield _passed_nothing(suite, "not_fixed")
        for suite in self._runs.tests:
            old = sum(each.suite is suite and each.reason == "already_failing" for each in rulings)
            has_other_ground = (passed or self._runs.acceptance) and any(
                each.suite is suite for each in rulings
            )
            is_expected = suite.start.cases or suite.start.load_errors
            if is_expected and not passed_in(suite.run) and not has_other_ground:
                yield _passed_nothing(
                    suite, "broken" if passed_in(suite.start) and not old else "no_evidence"
                )
            elif old * 2 > len(suite.run.cases) and not self._runs.acceptance:
                yield _passed_nothing(suite, "no_evidence")

    def _fault(self, rulings: Sequence[SuiteFailure], build_fault: Fault | None) -> Fault | None:
        counted = [each for each in rulings if each.counts]
        if self._plan.uninstalled and (build_fault or any(map(self._lacks_a_package, counted))):
            return "task"
        if build_fault or counted:
            return build_fault or "patch"
        blocks = self._task.rules.tests_must_pass is not False
        unproven = (each for each in rulings if blocks or each.suite.role == "acceptance")
        return "task" if any(each.reason == "no_evidence" for each in unproven) else None

    def _lacks_a_package(self, failure: SuiteFailure) -> bool:
        named = any(name.lower() in failure.first.message.lower() for name in self._plan.uninstalled)
        return named or (failure.kind != "test" and failure.first.status != "missing" and not failure.hidden)


def _faults(rulings: Sequence[SuiteFailure]) -> list[SuiteFailure]:
    return [
        each for each in rulings if each.reason in (*COUNTED, "no_evidence") and each.reason != "weakened"
    ]


def _passed_nothing(suite: Suite, reason: Reason) -> SuiteFailure:
    hidden = suite.role == "acceptance"
    return SuiteFailure(
        suite=suite, kind="idle", id=suite.command, first=CaseOutcome("missing"), hidden=hidden, reason=reason
    )
