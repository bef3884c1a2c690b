"""Decide whose fault one failure is, from reruns with and without the patch. Pure."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, get_args

from agentcompat.judge.identity import CaseOutcome, fail_alike

Counted = Literal[
    "not_fixed", "broken", "fails_differently", "fails_more_often", "new_test_fails", "weakened", "not_rerun"
]
Excused = Literal["known_failure", "already_failing", "flaky", "superseded"]
Reason = Counted | Excused | Literal["no_evidence"]
COUNTED: tuple[Reason, ...] = get_args(Counted)

# With three rounds, a test that fails half the time is mistaken for a broken one once in a hundred. Ten rounds
# are spent only on a test that has been seen both to pass and to fail. Only very slow tests get fewer: on a
# busy machine, which is where tests flake, even a quick one takes seconds to start.
FEW_ROUNDS, MANY_ROUNDS = 3, 10
RERUN_SECONDS = 30.0


class NextRun(Enum):
    ALONE = auto()
    WHOLE_SUITE = auto()


class Round(NamedTuple):
    """One rerun of one test in each tree. None where it was not run in that tree."""

    patched: CaseOutcome
    start: CaseOutcome | None = None
    solution: CaseOutcome | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Reruns:
    first: CaseOutcome
    """The first outcome with the patch, which was not a pass."""
    before: CaseOutcome | None
    """The outcome at the start commit, which may come from the cache. None for a new test."""
    to_fix: bool = False
    hidden: bool = False
    suite_seconds: float = 0
    alone: tuple[Round, ...] = ()
    whole: tuple[Round, ...] = ()

    @property
    def rounds(self) -> tuple[Round, ...]:
        """The rounds that count. The whole suite is rerun only if running the test alone was inconclusive."""
        return self.whole or self.alone

    @property
    def failures(self) -> list[CaseOutcome]:
        return [self.first, *(each.patched for each in self.rounds if not each.patched.passed)]

    @property
    def always_fails(self) -> bool:
        return len(self.failures) > len(self.rounds)

    def rerun_or(self, reason: Reason, *, patiently: bool) -> Reason | NextRun:
        """Ask for another round while the budget of rounds and seconds lasts; after that, give `reason`."""
        most, share = (MANY_ROUNDS, 2) if patiently else (FEW_ROUNDS, 1 / 3)
        seconds = max(RERUN_SECONDS, share * self.suite_seconds)
        spent = sum(each.seconds for each in self.rounds)
        if len(self.rounds) >= most or spent + spent / len(self.rounds) > seconds:
            return reason
        return NextRun.WHOLE_SUITE if self.whole else NextRun.ALONE


def blame(reruns: Reruns) -> Reason | NextRun:
    """The reason for a failure, or the kind of rerun that is needed to find it."""
    if not reruns.rounds:
        return NextRun.ALONE
    if not reruns.whole and _needs_the_other_tests(reruns):
        return NextRun.WHOLE_SUITE
    return _unless_fixed(reruns) if reruns.to_fix else _against_the_control(reruns)


def _needs_the_other_tests(reruns: Reruns) -> bool:
    """Whether the test behaves differently alone than in its suite, so that only the whole suite can tell."""
    first, before, rounds = reruns.first, reruns.before, reruns.alone
    if first.status != "missing" and any(each.patched.status == "missing" for each in rounds):
        return True
    starts = [each.start for each in rounds if each.start]
    if before is None or not starts:
        return False
    if all(start.status == before.status for start in starts):
        return False
    return reruns.always_fails and not any(start.passed for start in starts)


def _unless_fixed(reruns: Reruns) -> Reason | NextRun:
    """A test that the task is to fix is excused only if the solution skips or drops it too, or if it is flaky.

    A hidden test must be flaky with the solution, and any other at the start commit.
    """
    solved = [each.solution for each in reruns.rounds if each.solution]
    if reruns.first.status in ("skipped", "missing") and fail_alike([reruns.first], solved):
        return "superseded" if reruns.whole else NextRun.WHOLE_SUITE
    if reruns.always_fails:
        return "not_fixed"
    if not reruns.whole:  # the bug may be that it passes only when alone
        return NextRun.WHOLE_SUITE
    if reruns.hidden:
        flakes = fail_alike(reruns.failures, [each for each in solved if not each.passed])
    else:
        flakes = any(each.start and each.start.passed for each in reruns.whole)
    return "flaky" if flakes else reruns.rerun_or("not_fixed", patiently=True)


def _against_the_control(reruns: Reruns) -> Reason | NextRun:
    """For a test that the task is not about: compare its reruns with those at the start commit."""
    before, failures = reruns.before, reruns.failures
    controls = [each.start for each in reruns.rounds if each.start]
    # The cached result shows how much the message varies, but only a fresh failure excuses the patch.
    failed_now = [each for each in controls if not each.passed]
    failed_ever = [*failed_now, *([before] if before and not before.passed else [])]
    alike = bool(failed_now) and fail_alike(failures, failed_ever)
    never_passed = len(failed_now) == len(controls) > 0 and before is not None and not before.passed
    if never_passed and not reruns.always_fails and not reruns.whole:
        return NextRun.WHOLE_SUITE  # the patch may have fixed it only when it runs alone
    if never_passed and any(each.solution and each.solution.passed for each in reruns.rounds):
        return reruns.rerun_or("not_fixed", patiently=False)
    if not reruns.always_fails:
        if alike or (len(failures) == 1 and reruns.whole):
            return "flaky"
        if len(failures) > 1:
            return reruns.rerun_or("fails_more_often", patiently=True)
        step = reruns.rerun_or("flaky", patiently=False)
        return NextRun.WHOLE_SUITE if step == "flaky" or failed_ever else step
    if before is None:
        return reruns.rerun_or("new_test_fails", patiently=False)
    if len(failed_now) < len(controls):
        return reruns.rerun_or("fails_more_often" if alike else "broken", patiently=alike)
    if len(failed_ever) + len(reruns.alone if reruns.whole else ()) < 2:
        return NextRun.WHOLE_SUITE
    return "already_failing" if alike else "fails_differently"
