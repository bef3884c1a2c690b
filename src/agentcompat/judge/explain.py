"""Put a decision into words, as checks and a summary of the tests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast, get_args

from agentcompat.common.logs import last_lines, tail
from agentcompat.common.text import counted, listed
from agentcompat.ecosystems.results import Case
from agentcompat.git.change import Change
from agentcompat.judge.blame import Excused
from agentcompat.judge.decide import Decision
from agentcompat.judge.failures import Suite, SuiteFailure
from agentcompat.judge.integrity import integrity_check
from agentcompat.judge.observations import Observation
from agentcompat.judge.plan import JudgingPlan
from agentcompat.judge.start_problems import no_evidence
from agentcompat.judge.weakening import changed_expectations, weakened_files
from agentcompat.records.verdict import Check, CheckId, FailedTest, SetAside, SuiteSummary

_MOST_FAILURES = 200
_STATUS_WORDS = {"failed": "failed", "error": "had an error", "skipped": "skipped", "missing": "did not run"}
_REASON_WORDS = {
    "fails_differently": " (at the start commit too, but in another way)",
    "fails_more_often": " (more often than at the start commit)",
}


@dataclass(frozen=True)
class Explanation:
    checks: list[Check]
    summary: SuiteSummary | None = None
    only_weakens: bool = False
    """Weakened tests are the only reason that the `tests` check fails."""


def explain(plan: JudgingPlan, decision: Decision, change: Change) -> Explanation:
    if decision.blocked:
        message = f"It works at the start commit, but with the patch {_why_blocked(decision.blocked)}"
        return Explanation(unrun_checks(plan, message, fails=True))
    checks = [_build(plan, decision)] if decision.builds else []
    if not decision.suites:
        return Explanation(checks)
    weakened = weakened_files(plan, decision, change)
    of_hidden = [each for each in decision.counted if each.is_for_acceptance]
    of_tests = [each for each in decision.counted if not each.is_for_acceptance]
    if plan.task.verification.test_command and not plan.hidden_only:
        checks.append(_tests(plan, decision, of_tests, weakened))
    if plan.task.acceptance_commands:
        checks.append(_acceptance(plan, decision, of_hidden))
    checks.append(integrity_check(plan, decision))
    expectations = changed_expectations(plan, decision, change, weakened)
    summary = _summary(plan, decision).model_copy(update={"changed_expectations": expectations})
    return Explanation(
        checks, summary, bool(weakened) and all(each.reason == "weakened" for each in of_tests)
    )


def why_no_verdict(plan: JudgingPlan, decision: Decision) -> str:
    if decision.blocked:
        when = "with the patch" if decision.fault == "task" else "with the patch and without it"
        return f"{when}, {_why_blocked(decision.blocked)}"
    failed_builds = [each for each in decision.builds if not each.succeeded]
    if plan.uninstalled and (decision.counted or failed_builds):
        return (
            f"the patch adds {listed(plan.uninstalled)}, which the rules allow, but there is no `setup` to install "
            "it; add a `setup` to the contract and use `regrade`"
        )
    if failed_builds and plan.task.rules.build_must_pass is not False:
        build = failed_builds[0]
        return (
            f"`{build.command}` {build.ending} with the patch, and fails without it too; see {build.stderr}"
        )
    unproven = [each for each in decision.rulings if each.reason == "no_evidence"]
    unloaded = {each.id: each.first.message for each in unproven if each.kind == "load"}
    unfinished = {each.id: each.suite.run for each in unproven if each.kind == "status" and not unloaded}
    if unloaded or unfinished:
        said = next(iter(unloaded.values()), "")
        return f"with the patch and without it, {no_evidence(unloaded, unfinished.values(), said)}"
    old = [each for each in decision.rulings if each.kind == "test"]
    example = f" ({old[0].id}: {old[0].first.message[:200]})" if old else ""
    return (
        f"most of the tests of `{unproven[0].id}` fail without the patch too{example}, so they would pass a broken "
        "one. Give them what they need with `setup`, `services` and `verification.env`."
    )


def unrun_checks(plan: JudgingPlan, message: str, *, fails: bool) -> list[Check]:
    """The checks for when no command could run. With `fails`, the first one blames the patch."""
    task = plan.task
    configured: dict[CheckId, tuple[object, bool | None]] = {
        "tests": (task.verification.test_command, task.rules.tests_must_pass),
        "acceptance": (task.acceptance_commands, True),
        "build": (task.verification.build_command, task.rules.build_must_pass),
    }
    names = [name for name, (commands, _) in configured.items() if commands]
    if not fails:
        return [Check(id=name, status="not_run", message=message) for name in names]
    blocking = bool(task.rubric) or any(configured[name][1] is not False for name in names)
    first, *rest = names or ["build"]
    return [
        Check(id=first, status="fail", blocking=blocking, message=message),
        *(Check(id=name, status="not_run", message="Nothing could be run.") for name in rest),
    ]


def _why_blocked(seen: Observation) -> str:
    if seen.service_error:
        return f"a service does not start: {seen.service_error}"
    result = seen.setup[-1]
    said = last_lines(tail(result.stderr), 3)[-500:]
    if result.refused_hosts:
        said = (
            f"It was refused {listed(result.refused_hosts)}, since a patch's `setup` reaches only mirrors and the "
            f"public hosts that the start commit's uses. List any other that you trust in `setup_allow_hosts`.\n{said}"
        )
    return f"the project cannot be installed: `{result.command}` {result.ending}. {said}".strip()


def _build(plan: JudgingPlan, decision: Decision) -> Check:
    failed = [f"`{result.command}` {result.ending}." for result in decision.builds if not result.succeeded]
    return Check(
        id="build",
        status="fail" if failed else "pass",
        blocking=plan.task.rules.build_must_pass is not False,
        message=" ".join(failed) or "The build succeeded.",
    )


def _tests(plan: JudgingPlan, decision: Decision, rulings: list[SuiteFailure], weakened: list[str]) -> Check:
    blocking = plan.task.rules.tests_must_pass is not False
    deciding = [each for each in rulings if each.suite.role != "merged"]
    if faults := [each for each in rulings if each.reason != "weakened"]:
        message = (
            _problems(deciding) + _put_back_note(plan)
            if any(each.suite.role != "merged" for each in faults)
            else f"As the patch leaves the tests: {_problems(faults)}"
        )
        lines = {each.file: line for each in reversed(faults) if each.file and (line := _line(each))}
        paths = tuple(dict.fromkeys(each.file for each in faults if each.file))
        return Check(id="tests", status="fail", blocking=blocking, message=message, paths=paths, lines=lines)
    if weakened or rulings:
        needed = [each for each in deciding if not each.weakens]
        lost = dict.fromkeys(each.id for each in rulings if each.weakens)
        message = (
            f"The patch changes what existing tests check, in {listed(weakened)}. "
            + (f"Without its edits: {_problems(needed)} " if needed else "")
            + (f"{counted(len(lost), 'test')} would no longer run: {listed(lost, 3)}. " if lost else "")
            + "If that is meant, a maintainer allows it by listing those files under `editable_tests`, or with "
            "`check --editable-tests`."
        )
        return Check(id="tests", status="fail", blocking=blocking, message=message, paths=tuple(weakened))
    return Check(id="tests", status="pass", blocking=blocking, message=_pass_message(decision, "tests"))


def _acceptance(plan: JudgingPlan, decision: Decision, rulings: list[SuiteFailure]) -> Check:
    if rulings:
        return Check(id="acceptance", status="fail", message=_problems(rulings) + _put_back_note(plan))
    passed = _passed(each for each in decision.suites if each.role == "acceptance").values()
    hidden = sum(case.file in plan.task.hidden_tests for case in passed)
    news = f"{counted(hidden, 'hidden test')} passed." if hidden else _pass_message(decision, "acceptance")
    return Check(id="acceptance", status="pass", message=news)


def _problems(rulings: Sequence[SuiteFailure]) -> str:
    sentences = []
    for each in rulings:
        if each.kind == "idle":
            kind = "hidden test" if each.hidden else "test"
            sentences.append(f"No {kind} was seen to pass in `{each.id}`.")
        elif each.kind == "status":
            run, start = each.suite.run, each.suite.start.result
            ending = run.result.ending if run.other_steps_failed else each.first.message
            earlier = "" if start.succeeded else f"; at the start commit it {start.ending}"
            sentences.append(f"`{each.id}` {ending}{earlier}.")
    for status, words in _STATUS_WORDS.items():
        tests = {
            each.id: each.id + _REASON_WORDS.get(each.reason or "", "")
            for each in rulings
            if each.kind in ("test", "load") and each.first.status == status
        }
        if tests:
            cause = _unloaded(rulings) if status == "missing" else ""
            sentences.append(f"{counted(len(tests), 'test')} {words}{cause}: {listed(tests.values(), 3)}.")
    return " ".join(dict.fromkeys(sentences))


def _unloaded(rulings: Sequence[SuiteFailure]) -> str:
    """The likely reason for missing tests. It may be a hidden file, whose error the other check reports."""
    suites = {each.suite for each in rulings if each.first.status == "missing"}
    new = {key for suite in suites for key in suite.run.load_errors if key not in suite.start.load_errors}
    return f" ({listed(sorted(new), 2)} could not be built or loaded)" if new else ""


def _put_back_note(plan: JudgingPlan) -> str:
    paths = [path for path in plan.put_back if path not in plan.task.hidden_tests]
    note = (
        f" This run left out the patch's changes to {listed(paths)}, which `editable_tests` does not allow."
    )
    return note if paths else ""


def _pass_message(decision: Decision, role: str) -> str:
    if not (passed := _passed(each for each in decision.suites if each.role == role)):
        return "The command exited 0; there are no per-test results."
    aside = {each.id for each in decision.rulings if each.suite.role == role}
    return f"{counted(len(passed), 'test')} passed" + (f"; {len(aside):,} set aside." if aside else ".")


def _passed(suites: Iterable[Suite]) -> dict[str, Case]:
    return {case.id: case for suite in suites for case in suite.run.cases.values() if case.passed}


def _line(failure: SuiteFailure) -> int | None:
    case = failure.case or failure.earlier
    return case.line if case else None


def failed_tests(decision: Decision) -> list[FailedTest]:
    """The tests and files that count against the patch, each once."""
    found: dict[str, FailedTest] = {}
    for each in decision.counted:
        if each.kind in ("test", "load") and each.id not in found and each.first.status != "passed":
            is_lost = each.first.status == "missing"
            found[each.id] = FailedTest(
                id=each.id,
                status=each.first.status,
                message="It ran at the start commit, and not with the patch."
                if is_lost
                else each.first.message,
                file=each.file,
                line=_line(each),
                failed_at=each.first.failed_at,
                hidden=each.hidden or (each.suite.role == "acceptance" and each.to_fix),
                reason=each.reason or "",
            )
    return list(found.values())


def _summary(plan: JudgingPlan, decision: Decision) -> SuiteSummary:
    suites = [each for each in decision.suites if each.role != "merged"]
    before = {test: case for suite in suites for test, case in suite.start.cases.items()}
    unloaded = {key for suite in suites for key in suite.start.load_errors}
    passed, failures = _passed(suites), failed_tests(decision)
    aside = {each.id: each for each in decision.rulings if each.reason in get_args(Excused)}
    aside = {test: aside[test] for test in aside.keys() - {each.id for each in failures}}
    flaky = {test for test, each in aside.items() if each.reason == "flaky"}
    flaky |= {test for test, case in passed.items() if case.flaky}
    tests = [each for each in decision.counted if each.kind == "test" and each.before]

    def is_fixed(case: Case) -> bool:
        earlier = before.get(case.id)
        return earlier.failed if earlier else case.file in unloaded

    per_test = all(suite.run.cases or suite.start.cases or suite.run.load_errors for suite in suites)
    canary = all("failed" in (suite.start.canary, suite.run.canary) for suite in suites)
    return SuiteSummary(
        evidence="exit_code" if not per_test else "per_test_with_canary" if canary else "per_test",
        passed=len(passed),
        skipped_at_start=sum(case.status == "skipped" for case in before.values()),
        fixed=tuple(test for test, case in passed.items() if is_fixed(case) and test not in flaky),
        broken=_ids(each for each in tests if each.before and each.before.passed and each.first.failed),
        lost=_ids(each for each in tests if not each.first.failed),
        flaky=tuple(sorted(flaky)),
        already_failing=_ids(
            each
            for each in aside.values()
            if each.before and not each.before.passed and each.first.failed and each.id not in flaky
        ),
        changed_in_source=plan.source.edited,
        left_out=tuple(plan.put_back),
        failures=tuple(failures[:_MOST_FAILURES]),
        set_aside=tuple(
            SetAside(id=test, reason=cast(Excused, aside[test].reason)) for test in sorted(aside)
        ),
        unopened=tuple(decision.unopened),
    )


def _ids(failures: Iterable[SuiteFailure]) -> tuple[str, ...]:
    return tuple(sorted({each.id for each in failures}))
