"""Ask for failures to be run again, with the patch and without, until each has its reason. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agentcompat.judge.blame import COUNTED, NextRun, Reason, Reruns, Round, blame
from agentcompat.judge.failures import MISSING, Suite, SuiteFailure, loading_of, outcome_of, status_of
from agentcompat.judge.identity import CaseOutcome, fail_alike, successors
from agentcompat.judge.observations import Observation, Request, Results
from agentcompat.judge.plan import JudgingPlan
from agentcompat.records.verdict import Purpose

# One failure that is the patch's fault settles the verdict, so a sample is rerun first.
SAMPLE = 20


def assign_reasons(
    failures: Sequence[SuiteFailure], plan: JudgingPlan, results: Results, *, settled: bool
) -> list[SuiteFailure]:
    """Give each failure its reason. `settled`: the patch has failed already, so nothing is rerun."""
    reasons = {
        each: reason for each in failures if (reason := each.reason or _reason_without_rerun(each, plan))
    }
    by_suite = defaultdict(list)
    for failure in failures:
        if failure not in reasons:
            by_suite[failure.suite].append(failure)
    for group in by_suite.values():
        likeliest = [each for each in group if each.kind != "status" and not _fails_as_before(each)][:SAMPLE]
        for batch in (likeliest, [each for each in group if each not in likeliest]):
            if not settled and not any(reason in COUNTED for reason in reasons.values()):
                reasons |= _run_again(batch, plan, results)
    return [replace(each, reason=_final(each, reasons.get(each))) for each in failures]


def _fails_as_before(failure: SuiteFailure) -> bool:
    return failure.before is not None and fail_alike([failure.first], [failure.before])


def _reason_without_rerun(failure: SuiteFailure, plan: JudgingPlan) -> Reason | None:
    if not plan.reruns:
        return "not_fixed" if failure.to_fix else "not_rerun"
    if failure.to_fix and failure.first.failed:
        # A failing hidden test is not rerun if there is no solution to show that it is flaky, or if it fails
        # exactly as at the start commit.
        is_final = failure.hidden and (plan.solution is None or _fails_as_before(failure))
        return "not_fixed" if is_final or failure.kind == "load" else None
    return "not_fixed" if failure.to_fix and plan.solution is None and not failure.weakens else None


def _final(failure: SuiteFailure, reason: Reason | None) -> Reason:
    if reason is None:
        reason = (
            "not_fixed" if failure.to_fix else "already_failing" if _fails_as_before(failure) else "not_rerun"
        )
    if failure.weakens and reason in COUNTED:
        return "weakened"
    # A file that cannot load, or a step that fails, hides whatever else it would have shown.
    return "no_evidence" if reason == "already_failing" and failure.kind != "test" else reason


def _run_again(
    failures: Sequence[SuiteFailure], plan: JudgingPlan, results: Results
) -> dict[SuiteFailure, Reason]:
    pending = {
        each: Reruns(each.first, each.before, each.to_fix, each.hidden, each.suite.run.result.seconds)
        for each in failures
    }
    reasons: dict[SuiteFailure, Reason] = {}
    repeat = 0
    while True:
        steps = {failure: blame(reruns) for failure, reruns in pending.items()}
        reasons |= {failure: step for failure, step in steps.items() if not isinstance(step, NextRun)}
        pending = {failure: reruns for failure, reruns in pending.items() if failure not in reasons}
        if not pending or any(reason in COUNTED for reason in reasons.values()):
            return reasons
        repeat += 1
        alone = [each for each in pending if steps[each] is NextRun.ALONE and each.file]
        due = alone or list(pending)
        for failure, seen in zip(due, _round(due, bool(alone), repeat, plan, results), strict=True):
            reruns = pending[failure]
            pending[failure] = (
                replace(reruns, alone=(*reruns.alone, seen))
                if alone
                else replace(reruns, whole=(*reruns.whole, seen))
            )


def _round(
    due: list[SuiteFailure], alone: bool, repeat: int, plan: JudgingPlan, results: Results
) -> list[Round]:
    suite = due[0].suite
    only = _selection(due) if alone else None

    def again(request: Request) -> Request:
        # A whole-suite rerun includes the earlier commands, which may prepare what the test needs.
        commands = (
            (suite.command,) if alone else request.commands[: request.commands.index(suite.command) + 1]
        )
        purpose: Purpose = "rerun" if request is suite.request else "control"
        # Keep the minimum coverage when rerunning a failed exit status, since missing it may be the cause.
        has_floor = request.coverage_floor or any(each.kind == "status" for each in due)
        return Request(request.tree, commands, purpose, only, repeat, coverage_floor=has_floor)

    requests = {"patched": again(suite.request)}
    if any(each.before and not (each.to_fix and (alone or each.hidden)) for each in due):
        requests["start"] = again(suite.start_request)
    if plan.solution and suite.role != "merged" and any(_asks_the_solution(each, alone) for each in due):
        requests["solution"] = again(replace(suite.request, tree=plan.solution))
    seen = dict(zip(requests, results.need(*requests.values()), strict=True))
    outcomes = {name: _outcomes(due, suite, each, name == "start") for name, each in seen.items()}
    seconds = sum(result.seconds for result in seen["patched"].results)
    return [
        Round(
            outcomes["patched"][number],
            outcomes["start"][number] if "start" in outcomes and failure.before else None,
            outcomes["solution"][number] if "solution" in outcomes else None,
            seconds,
        )
        for number, failure in enumerate(due)
    ]


def _asks_the_solution(failure: SuiteFailure, alone: bool) -> bool:
    if failure.to_fix:
        return failure.first.status in ("skipped", "missing") or (failure.hidden and not alone)
    return failure.before is not None and not failure.before.passed


def _selection(failures: Sequence[SuiteFailure]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    functions: dict[str, set[str]] = defaultdict(set)
    for failure in failures:
        cases = filter(None, (failure.case, failure.earlier))
        for file, function in [(case.file, case.function) for case in cases] or [(failure.file, "")]:
            functions[file or failure.file or ""].add("" if function == file else function)
    return tuple(
        (file, () if "" in each else tuple(sorted(each))) for file, each in sorted(functions.items())
    )


def _outcomes(
    failures: Sequence[SuiteFailure], suite: Suite, seen: Observation, at_start: bool
) -> list[CaseOutcome]:
    if (run := seen.suites.get(suite.command)) is None:
        return [MISSING] * len(failures)
    of_start, of_patch = successors(suite.start.cases, run.cases), successors(suite.run.cases, run.cases)

    def outcome(failure: SuiteFailure) -> CaseOutcome:
        if failure.kind != "test":
            return status_of(run) if failure.kind == "status" else loading_of(failure.id, run)
        if failure.earlier and (at_start or not failure.case):
            return outcome_of(of_start.get(failure.earlier.id))
        return outcome_of(of_patch.get(failure.id))

    return list(map(outcome, failures))
