"""One agent's pass rate, and what a pass costs."""

from collections.abc import Iterable, Sequence
from math import exp, log, prod, sqrt
from statistics import fmean
from typing import NamedTuple

from agentcompat.stats.significance import critical_z, student_t

Interval = tuple[float, float]

_FEWEST_COSTS = 4


class Score(NamedTuple):
    """One agent's valid trials of one task."""

    passed: int
    valid: int

    @property
    def rate(self) -> float:
        return self.passed / self.valid


def tally(outcomes: Iterable[tuple[str, bool]]) -> dict[str, Score]:
    """Each task's score, from the task of each trial and whether it passed."""
    scores: dict[str, Score] = {}
    for task, outcome in outcomes:
        passed, valid = scores.get(task, (0, 0))
        scores[task] = Score(passed + outcome, valid + 1)
    return scores


def wilson_interval(passed: float, valid: int) -> Interval:
    """The 95% interval of a pass rate. Tasks of unequal difficulty only make it more cautious."""
    z = critical_z(1)
    centre = (passed + z * z / 2) / (valid + z * z)
    spread = z * sqrt(passed * (valid - passed) / valid + z * z / 4) / (valid + z * z)
    return (centre - spread if passed > 0 else 0.0, centre + spread if passed < valid else 1.0)


def interval_beyond_these_tasks(scores: Sequence[Score]) -> Interval:
    """The pass rate on work like these tasks. Each counts once, however often it was tried."""
    return wilson_interval(sum(score.rate for score in scores), len(scores))


def cost_per_success_interval(costs: Sequence[float], passes: Sequence[bool]) -> Interval | None:
    """The 95% interval of the mean cost over the pass rate, from an interval for each (MOVER, on logarithms)."""
    count, passed = len(costs), sum(passes)
    if count < _FEWEST_COSTS or not passed:
        return None
    mean, rate = fmean(costs), passed / count
    if not mean:
        return 0.0, 0.0
    relative = [cost / mean - 1 for cost in costs]
    variance = fmean([each**2 for each in relative])
    covariance = fmean([each * (outcome - rate) for each, outcome in zip(relative, passes, strict=True)])
    # Where the failures are the dear trials, a bad run is both dearer and less successful.
    correlation = covariance / sqrt(variance * rate * (1 - rate)) if variance and rate < 1 else 0.0
    cost_margin = student_t(critical_z(1), count - 1) * sqrt(variance / (count - 1))

    def margin(rate_end: float) -> float:
        rate_margin = abs(log(rate_end / rate))
        return sqrt(cost_margin**2 + rate_margin**2 - 2 * min(correlation, 0) * cost_margin * rate_margin)

    low_rate, high_rate = wilson_interval(passed, count)
    return mean / rate / exp(margin(high_rate)), mean / rate * exp(margin(low_rate))


def pass_at_k(scores: Sequence[Score], k: int) -> float:
    """The chance that at least one of k trials of a task passes. Each task needs k valid trials."""
    return 1 - pass_all_k([Score(score.valid - score.passed, score.valid) for score in scores], k)


def pass_all_k(scores: Sequence[Score], k: int) -> float:
    """pass^k: the chance that all of k trials of a task pass."""
    chances = (prod(max(passed - i, 0) / (valid - i) for i in range(k)) for passed, valid in scores)
    return sum(chances) / len(scores)
