"""Whose fault one failure is, from running it again with the patch and without. Pure."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, get_args

from agentcompat.judge.identity import Outcome, fail_alike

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


class Rerun(Enum):
    ALONE = auto()
    WHOLE_SUITE = auto()


class Round(NamedTuple):
    """One test, run again now. None stands for a tree in which it was not run."""

    patched: Outcome
    start: Outcome | None = None
    solution: Outcome | None = None
    seconds: float = 0


@dataclass(frozen=True)
class History:
    first: Outcome
    """With the patch. It did not pass."""
    before: Outcome | None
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
    def failures(self) -> list[Outcome]:
        return [self.first, *(each.patched for each in self.rounds if not each.patched.passed)]

    @property
    def always_fails(self) -> bool:
        return len(self.failures) > len(self.rounds)

    def again_or(self, reason: Reason, *, patiently: bool) -> Reason | Rerun:
        most, seconds = (
            (MANY_ROUNDS, max(MANY_SECONDS, 2 * self.suite_seconds))
            if patiently
            else (FEW_ROUNDS, max(FEW_SECONDS, self.suite_seconds / 3))
        )
        spent = sum(each.seconds for each in self.rounds)
        if len(self.rounds) >= most or spent + spent / len(self.rounds) > seconds:
            return reason
        return Rerun.WHOLE_SUITE if self.whole else Rerun.ALONE


def blame(history: History) -> Reason | Rerun:
    if not history.rounds:
        return Rerun.ALONE
    if not history.whole and _needs_the_other_tests(history):
        return Rerun.WHOLE_SUITE
    return _unless_fixed(history) if history.to_fix else _against_the_control(history)


def _needs_the_other_tests(history: History) -> bool:
    """Whether running it alone shows something other than running the suite does."""
    first, before, rounds = history.first, history.before, history.alone
    if first.status != "missing" and any(each.patched.status == "missing" for each in rounds):
        return True
    starts = [each.start for each in rounds if each.start]
    if before is None or not starts:
        return False
    if all(start.status == before.status for start in starts):
        return False
    return history.always_fails and not any(start.passed for start in starts)


def _unless_fixed(history: History) -> Reason | Rerun:
    """A test that the task is to fix gets no second chance, unless it is unreliable without the patch too."""
    solved = [each.solution for each in history.rounds if each.solution]
    if history.first.status in ("skipped", "missing") and fail_alike([history.first], solved):
        return "superseded" if history.whole else Rerun.WHOLE_SUITE
    if history.always_fails:
        return "not_fixed"
    if not history.whole:  # the bug may be that it passes only when alone
        return Rerun.WHOLE_SUITE
    if history.hidden:
        flakes = fail_alike(history.failures, [each for each in solved if not each.passed])
    else:
        flakes = any(each.start and each.start.passed for each in history.whole)
    return "flaky" if flakes else history.again_or("not_fixed", patiently=True)


def _against_the_control(history: History) -> Reason | Rerun:
    before, failures = history.before, history.failures
    controls = [each.start for each in history.rounds if each.start]
    # An old result helps to show how much a message varies, but only a new one excuses.
    failed_now = [each for each in controls if not each.passed]
    failed_ever = [*failed_now, *([before] if before and not before.passed else [])]
    alike = bool(failed_now) and fail_alike(failures, failed_ever)
    if not history.always_fails:
        if alike or (len(failures) == 1 and history.whole):
            return "flaky"
        if len(failures) > 1:
            return history.again_or("fails_more_often", patiently=True)
        step = history.again_or("flaky", patiently=False)
        return Rerun.WHOLE_SUITE if step == "flaky" or failed_ever else step
    if before is None:
        return history.again_or("new_test_fails", patiently=False)
    if len(failed_now) < len(controls):
        return history.again_or("fails_more_often" if alike else "broken", patiently=alike)
    if any(each.solution and each.solution.passed for each in history.rounds):
        return "not_fixed"
    if len(failed_ever) + len(history.alone if history.whole else ()) < 2:
        return Rerun.WHOLE_SUITE
    return "already_failing" if alike else "fails_differently"
