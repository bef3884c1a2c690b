"""Test one task: it must fail untouched, pass with its solution, and do so every time."""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from agentcompat.authoring.audit.strength import strength
from agentcompat.authoring.strict_judge import StrictJudge, further_runs, timeout_for_broken_code
from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.temporary import temporary_folder
from agentcompat.common.text import listed
from agentcompat.git.change import Change, change_from_patch
from agentcompat.judge.judge import Judge
from agentcompat.records.verdict import Check, Verdict
from agentcompat.runs.external import unchecked
from agentcompat.sandbox.command import ServiceError

REPEAT_SECONDS = 4


def audit_task(judge: Judge, evidence: Path, repeats: int, weak_tests: bool) -> Verdict:
    """The solution's verdict, with the audit's own checks. Raises InfraError where there was no fair chance."""
    untouched = Change(judge.start, {})
    try:
        patch = judge.task.solution
        solution = None if patch is None else change_from_patch(judge.start, patch)
        judge.preflight()
    except PatchError as error:
        return _with(unchecked(judge, untouched), _bad(f"The solution cannot be used: {error}"))
    except ConfigError as error:
        if "cannot start" in str(error):  # the machine or the contract is at fault, as it would be for `run`
            raise
        return _with(unchecked(judge, untouched), _bad(str(error)))
    if not judge.runs_commands:
        return _with(
            unchecked(judge, untouched), _bad("It has no tests, so nothing tells whether it was done.")
        )
    with temporary_folder() as scratch:
        return _Audit(judge, evidence, scratch, repeats).verdict(solution, weak_tests)


class _Audit:
    def __init__(self, judge: Judge, evidence: Path, scratch: Path, repeats: int) -> None:
        self._judge = judge
        self._evidence = evidence
        self._repeats = repeats
        self._strict = StrictJudge(judge.tree, scratch)
        self._folders = (scratch / f"verdict-{number}" for number in itertools.count())

    def verdict(self, solution: Change | None, weak_tests: bool) -> Verdict:
        untouched = Change(self._judge.start, {})
        failed = _failed_work(
            self._judge.judge(untouched, evidence=self._evidence / "untouched", by_agent=False)
        )
        verdict = unchecked(self._judge, untouched)
        if solution is not None:
            verdict = self._judge.judge(solution, evidence=self._evidence / "solution")
        problems = []
        if not failed:
            problems.append("Its tests pass on the untouched start commit, so any patch would do.")
        if not verdict.passed:
            problems.append(f"The solution fails {listed(check.id for check in verdict.failed_checks)}.")
        if problems := problems or self._disagreement(untouched, "acceptance" in failed, solution):
            return _with(verdict, _bad(" ".join(problems)))
        message = f"Untouched, it fails {listed(failed)}."
        if self._judge.task.acceptance_commands and "acceptance" not in failed:
            message += " Its hidden tests pass untouched."
        message += (
            " The solution passes."
            if solution
            else " It has no `solution`, so nothing shows that it can be passed."
        )
        weak = [self._weak_tests(solution, verdict)] if solution and weak_tests else []
        return _with(verdict, Check(id="audit", status="pass", message=message), *weak)

    def _disagreement(self, untouched: Change, fails_hidden: bool, solution: Change | None) -> list[str]:
        def passes_untouched(_: int) -> str:
            fails = (
                self._hidden_complaint(untouched) if fails_hidden else _failed_work(self._judged(untouched))
            )
            return "" if fails else "it passed untouched."

        def fails_solved(number: int) -> str:
            assert solution is not None
            hidden_only = number > 2 and self._judge.task.acceptance_commands
            complaint = (
                self._hidden_complaint(solution) if hidden_only else _complaint(self._judged(solution))
            )
            return complaint and f"the solution failed: {complaint}"

        found = self._repeated(passes_untouched) or (solution and self._repeated(fails_solved))
        return [f"Repeats disagree, so it is flaky. {found}"] if found else []

    def _repeated(self, problem: Callable[[int], str]) -> str:
        for number in further_runs(1, self._repeats, time.monotonic() + REPEAT_SECONDS):
            if found := problem(number):
                return f"In run {number}, {found}"
        return ""

    def _weak_tests(self, solution: Change, verdict: Verdict) -> Check:
        task, strict = self._judge.task, self._strict
        timeout = timeout_for_broken_code(task, verdict.commands)
        # Most mutants fail a hidden test, which is much quicker to learn than the whole suite's result.
        ways = [strict.examine_hidden] * bool(task.acceptance_commands) + [strict.examine]

        def faults(change: Change) -> Iterator[set[str]]:
            for examine in ways:
                seen = examine(task, change, fresh=False, timeout=timeout)
                yield {each.id for each in seen.failures} | {check.id for check in seen.failed_checks}

        usual = list(faults(solution))  # unlike the judge, this excuses no old failure

        def passes(mutant: Change) -> bool:
            if any(found - known for found, known in zip(faults(mutant), usual, strict=True)):
                return False
            return not (task.rubric or any(usual)) or self._judged(mutant).passed

        return strength(solution, passes)

    def _judged(self, change: Change) -> Verdict:
        return self._judge.judge(change, evidence=next(self._folders), by_agent=False)

    def _hidden_complaint(self, change: Change) -> str:
        task = self._judge.task
        try:
            return self._strict.examine_hidden(task, change).complaint if task.acceptance_commands else ""
        except ServiceError as error:  # it starts at the start commit, so the change broke it
            return str(error)


def _failed_work(verdict: Verdict) -> list[str]:
    """The failed checks that ran something. A rule about paths fails any empty patch, and shows nothing."""
    by_command = any(result.purpose == "rubric" and result.exit_code != 0 for result in verdict.commands)
    telling = ("tests", "acceptance", "build", *(["rubric"] if by_command else []))
    return [check.id for check in verdict.failed_checks if check.id in telling]


def _complaint(verdict: Verdict) -> str:
    return " ".join(check.message for check in verdict.failed_checks)


def _bad(message: str) -> Check:
    return Check(id="audit", status="fail", message=message)


def _with(verdict: Verdict, *checks: Check) -> Verdict:
    return verdict.model_copy(update={"checks": (*verdict.checks, *checks)})
