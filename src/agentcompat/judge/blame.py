"""Whose fault one failure is, from running it again with the patch and without. Pure."""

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

# Three rounds take a test that fails every other time for a broken one once in a hundred. Ten rounds are
# spent only on a test that has been seen both to pass and to fail. Slow tests get fewer.
FEW_ROUNDS, FEW_SECONDS = 3, 3.0
MANY_ROUNDS, MANY_SECONDS = 10, 30.0


class NextRun(Enum):
    ALONE = auto()
    WHOLE_SUITE = auto()


class Round(NamedTuple):
    """One test, run again now. None stands for a tree in which it was not run."""

    patched: CaseOutcome
    start: CaseOutcome | None = None
    solution: CaseOutcome | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Reruns:
    first: CaseOutcome
    """With the patch. It did not pass."""
    before: CaseOutcome | None
    """At the start commit, perhaps long ago. None for a test that is not there."""
    to_fix: bool = False
    hidden: bool = False
    suite_seconds: float = 0
    alone: tuple[Round, ...] = ()
    whole: tuple[Round, ...] = ()

    @property
    def rounds(self) -> tuple[Round, ...]:
        """The whole suite is run only where the test alone could not tell, so then only that counts."""
        return self.whole or self.alone

    @property
    def failures(self) -> list[CaseOutcome]:
        return [self.first, *(each.patched for each in self.rounds if not each.patched.passed)]

    @property
    def always_fails(self) -> bool:
        return len(self.failures) > len(self.rounds)

    def again_or(self, reason: Reason, *, patiently: bool) -> Reason | NextRun:
        most, seconds = (
            (MANY_ROUNDS, max(MANY_SECONDS, 2 * self.suite_seconds))
            if patiently
            else (FEW_ROUNDS, max(FEW_SECONDS, self.suite_seconds / 3))
        )
        spent = sum(each.seconds for each in self.rounds)
        if len(self.rounds) >= most or spent + spent / len(self.rounds) > seconds:
            return reason
        return NextRun.WHOLE_SUITE if self.whole else NextRun.ALONE


def blame(reruns: Reruns) -> Reason | NextRun:
    if not reruns.rounds:
        return NextRun.ALONE
    if not reruns.whole and _needs_the_other_tests(reruns):
        return NextRun.WHOLE_SUITE
    return _unless_fixed(reruns) if reruns.to_fix else _against_the_control(reruns)


def _needs_the_other_tests(reruns: Reruns) -> bool:
    """Whether running it alone shows something other than running the suite does."""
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
    """A test that the task is to fix gets no second chance, unless it is unreliable without the patch too."""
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
    return "flaky" if flakes else reruns.again_or("not_fixed", patiently=True)


def _against_the_control(reruns: Reruns) -> Reason | NextRun:
    before, failures = reruns.before, reruns.failures
    controls = [each.start for each in reruns.rounds if each.start]
    # An old result helps to show how much a message varies, but only a new one excuses.
    failed_now = [each for each in controls if not each.passed]
    failed_ever = [*failed_now, *([before] if before and not before.passed else [])]
    alike = bool(failed_now) and fail_alike(failures, failed_ever)
    never_passed = len(failed_now) == len(controls) > 0 and before is not None and not before.passed
    if never_passed and not reruns.always_fails and not reruns.whole:
        return NextRun.WHOLE_SUITE  # the patch may have mended it only where it runs alone
    if never_passed and any(each.solution and each.solution.passed for each in reruns.rounds):
        return reruns.again_or("not_fixed", patiently=False)
    if not reruns.always_fails:
        if alike or (len(failures) == 1 and reruns.whole):
            return "flaky"
        if len(failures) > 1:
            return reruns.again_or("fails_more_often", patiently=True)
        step = reruns.again_or("flaky", patiently=False)
        return NextRun.WHOLE_SUITE if step == "flaky" or failed_ever else step
    if before is None:
        return reruns.again_or("new_test_fails", patiently=False)
    if len(failed_now) < len(controls):
        return reruns.again_or("fails_more_often" if alike else "broken", patiently=alike)
    if len(failed_ever) + len(reruns.alone if reruns.whole else ()) < 2:
        return NextRun.WHOLE_SUITE
    return "already_failing" if alike else "fails_differently"
