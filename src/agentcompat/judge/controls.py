"""Ask for failures to be run again, with the patch and without, until each has its reason. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agentcompat.judge.blame import COUNTED, NextRun, Reason, Reruns, Round, blame
from agentcompat.judge.identity import CaseOutcome, fail_alike, successors
from agentcompat.judge.observations import Observation, Request, Results
from agentcompat.judge.plan import JudgingPlan
from agentcompat.judge.suspects import MISSING, Suite, Suspect, loading_of, outcome_of, status_of

# One failure that is the patch's fault settles the verdict, so a thousand need not all be run again.
SAMPLE = 20


def rule_on(
    suspects: Sequence[Suspect], plan: JudgingPlan, results: Results, *, settled: bool
) -> list[Suspect]:
    """Gives each its reason. `settled`: the patch fails whatever they turn out to be."""
    reasons = {each: reason for each in suspects if (reason := each.reason or _at_sight(each, plan))}
    by_suite = defaultdict(list)
    for suspect in suspects:
        if suspect not in reasons:
            by_suite[suspect.suite].append(suspect)
    for group in by_suite.values():
        likeliest = [each for each in group if each.kind != "status" and not _looks_old(each)][:SAMPLE]
        for batch in (likeliest, [each for each in group if each not in likeliest]):
            if not settled and not any(reason in COUNTED for reason in reasons.values()):
                reasons |= _run_again(batch, plan, results)
    return [replace(each, reason=_final(each, reasons.get(each))) for each in suspects]


def _looks_old(suspect: Suspect) -> bool:
    return suspect.before is not None and fail_alike([suspect.first], [suspect.before])


def _at_sight(suspect: Suspect, plan: JudgingPlan) -> Reason | None:
    if not plan.reruns:
        return "not_fixed" if suspect.to_fix else "not_rerun"
    if suspect.to_fix and suspect.first.status in ("failed", "error"):
        # Only the solution could show that a hidden test flakes, and no flake looks just like the bug.
        is_final = suspect.hidden and (plan.solution is None or _looks_old(suspect))
        return "not_fixed" if is_final or suspect.kind == "load" else None
    return "not_fixed" if suspect.to_fix and plan.solution is None and not suspect.weakens else None


def _final(suspect: Suspect, reason: Reason | None) -> Reason:
    if reason is None:
        reason = "not_fixed" if suspect.to_fix else "already_failing" if _looks_old(suspect) else "not_rerun"
    if suspect.weakens and reason in COUNTED:
        return "weakened"
    # A file that cannot load, or a step that fails, hides whatever else it would have shown.
    return "no_evidence" if reason == "already_failing" and suspect.kind != "test" else reason


def _run_again(suspects: Sequence[Suspect], plan: JudgingPlan, results: Results) -> dict[Suspect, Reason]:
    pending = {
        each: Reruns(each.first, each.before, each.to_fix, each.hidden, each.suite.run.result.seconds)
        for each in suspects
    }
    reasons: dict[Suspect, Reason] = {}
    repeat = 0
    while True:
        steps = {suspect: blame(reruns) for suspect, reruns in pending.items()}
        reasons |= {suspect: step for suspect, step in steps.items() if not isinstance(step, NextRun)}
        pending = {suspect: reruns for suspect, reruns in pending.items() if suspect not in reasons}
        if not pending or any(reason in COUNTED for reason in reasons.values()):
            return reasons
        repeat += 1
        alone = [each for each in pending if steps[each] is NextRun.ALONE and each.file]
        due = alone or list(pending)
        for suspect, seen in zip(due, _round(due, bool(alone), repeat, plan, results), strict=True):
            reruns = pending[suspect]
            pending[suspect] = (
                replace(reruns, alone=(*reruns.alone, seen))
                if alone
                else replace(reruns, whole=(*reruns.whole, seen))
            )


def _round(due: list[Suspect], alone: bool, repeat: int, plan: JudgingPlan, results: Results) -> list[Round]:
    suite = due[0].suite
    only = _selection(due) if alone else None

    def again(request: Request) -> Request:
        # A test that needs what earlier commands prepare cannot run alone, and then gets those too.
        commands = (
            (suite.command,) if alone else request.commands[: request.commands.index(suite.command) + 1]
        )
        return Request(
            request.tree, commands, "rerun" if request is suite.request else "control", only, repeat
        )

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
            outcomes["start"][number] if "start" in outcomes and suspect.before else None,
            outcomes["solution"][number] if "solution" in outcomes else None,
            seconds,
        )
        for number, suspect in enumerate(due)
    ]


def _asks_the_solution(suspect: Suspect, alone: bool) -> bool:
    if suspect.to_fix:
        return suspect.first.status in ("skipped", "missing") or (suspect.hidden and not alone)
    return suspect.before is not None and not suspect.before.passed


def _selection(suspects: Sequence[Suspect]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    functions: dict[str, set[str]] = defaultdict(set)
    for suspect in suspects:
        cases = filter(None, (suspect.case, suspect.earlier))
        for file, function in [(case.file, case.function) for case in cases] or [(suspect.file, "")]:
            functions[file or suspect.file or ""].add("" if function == file else function)
    return tuple(
        (file, () if "" in each else tuple(sorted(each))) for file, each in sorted(functions.items())
    )


def _outcomes(
    suspects: Sequence[Suspect], suite: Suite, seen: Observation, at_start: bool
) -> list[CaseOutcome]:
    if (run := seen.suites.get(suite.command)) is None:
        return [MISSING] * len(suspects)
    of_start, of_patch = successors(suite.start.cases, run.cases), successors(suite.run.cases, run.cases)

    def outcome(suspect: Suspect) -> CaseOutcome:
        if suspect.kind != "test":
            return status_of(run) if suspect.kind == "status" else loading_of(suspect.id, run)
        if suspect.earlier and (at_start or not suspect.case):
            return outcome_of(of_start.get(suspect.earlier.id))
        return outcome_of(of_patch.get(suspect.id))

    return list(map(outcome, suspects))
