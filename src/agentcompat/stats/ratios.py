"""How much of something, such as money or time, a candidate uses for each unit that the baseline does."""

from collections.abc import Sequence
from math import exp, log, sqrt
from statistics import fmean
from typing import Literal, NamedTuple

from agentcompat.stats.paired import enough_arrangements
from agentcompat.stats.rates import Interval
from agentcompat.stats.sequential import sequential_z
from agentcompat.stats.significance import FALSE_ALARMS, NORMAL, critical_z, student_t

Direction = Literal["higher", "lower", "undecided"]
Values = Sequence[Sequence[Sequence[float]]]
"""By task, then the baseline's and the candidate's, then by trial."""

# Nobody knows what a trial that timed out would have used. Solver competitions count it twice (PAR-2).
_TIMEOUT_PENALTY = 2
# The test of means can only withdraw a finding, so it is one-sided and needs no correction.
_CONFIRMING_Z = NORMAL.inv_cdf(1 - FALSE_ALARMS)
# Ratios are rounded, so that equal amounts are not told apart by the last bit of a logarithm.
_PLACES = 12
_WIDEST_LOG_MARGIN = 20


class TrialAmount(NamedTuple):
    amount: float
    """Above 0."""
    passed: bool = True
    timed_out: bool = False


class TaskAmounts(NamedTuple):
    """Both agents' trials of one task."""

    baseline: Sequence[TrialAmount]
    candidate: Sequence[TrialAmount]

    @property
    def pairs(self) -> int:
        return min(len(self.baseline), len(self.candidate))


class Correction(NamedTuple):
    """How many tests share the 5% false-alarm rate, and whether the run could stop early."""

    candidates: int = 1
    metrics: int = 1
    sequential: bool = False


class Estimate(NamedTuple):
    ratio: float
    interval: Interval | None
    """None where there are too few trials."""


class Ratios(NamedTuple):
    typical: Estimate
    total: float
    """The ratio of the sums, in which one runaway trial counts in full."""
    among_passes: Estimate | None
    pairs: int

    @property
    def conclusion(self) -> Direction:
        low, high = self.typical.interval or (1, 1)
        return "higher" if low > 1 else "lower" if high < 1 else "undecided"


def compare_amounts(tasks: Sequence[TaskAmounts], correction: Correction) -> Ratios | None:
    """The typical ratio, with an interval that runaway trials, timeouts and giving up can only widen."""
    tasks = [task for task in tasks if task.pairs]
    if not tasks:
        return None
    ratio, interval = _typical(tasks, correction)
    old, new = _means([[[each.amount for each in side] for side in task] for task in tasks])
    passes = [TaskAmounts(*([each for each in side if each.passed] for side in task)) for task in tasks]
    passes = [task for task in passes if task.pairs]
    if interval:
        # The bill follows the mean, which can rise while the typical trial gets cheaper.
        ends = [*interval, *_mean_interval(tasks), round(new / old, _PLACES)]
        low, high = min(ends), max(ends)
        if high < 1 and _passes_fewer(tasks):
            # Giving up is cheap, so the saving must also show where both did the work.
            confirmed = _typical(passes, Correction()).interval if passes else None
            high = max(high, min(1.0, confirmed[1]) if confirmed else 1.0)
        interval = low, high
    among_passes = _typical(passes, correction) if passes else None
    pairs = sum(task.pairs for task in tasks)
    return Ratios(Estimate(ratio, interval), round(new / old, _PLACES), among_passes, pairs)


def _typical(tasks: Sequence[TaskAmounts], correction: Correction) -> Estimate:
    """The ratio of geometric means."""
    logs = [[[log(each.amount) for each in side] for side in task] for task in tasks]
    old, new = _means(logs)
    ratio = round(exp(new - old), _PLACES)
    if not enough_arrangements([(task.pairs, task.pairs) for task in tasks], correction.candidates):
        return Estimate(ratio, None)
    tests = correction.candidates * correction.metrics
    z = sequential_z(sum(task.pairs for task in tasks), tests) if correction.sequential else critical_z(tests)
    return Estimate(ratio, _around(ratio, _margin(logs, z)))


def _mean_interval(tasks: Sequence[TaskAmounts]) -> Interval:
    """A delta-method interval for the ratio of arithmetic means. Amounts are scaled by their task's size."""
    scaled = []
    for task in tasks:
        size = exp(fmean([log(each.amount) for side in task for each in side]))
        scaled.append(
            [
                [each.amount / size * (_TIMEOUT_PENALTY if each.timed_out else 1) for each in side]
                for side in task
            ]
        )
    old, new = _means(scaled)
    relative = [[[each / old for each in theirs], [each / new for each in ours]] for theirs, ours in scaled]
    return _around(new / old, _margin(relative, _CONFIRMING_Z))


def _means(tasks: Values) -> tuple[float, float]:
    """The baseline's mean and the candidate's. Each task is weighted by its number of trial pairs."""
    weights = [min(map(len, task)) for task in tasks]
    old, new = (fmean([fmean(task[side]) for task in tasks], weights) for side in (0, 1))
    return old, new


def _margin(tasks: Values, z: float) -> float:
    """The half-width of a paired t interval, averaged over all the ways to pair a task's trials."""
    old, new = _means(tasks)
    pairs, squares = 0, 0.0
    for theirs, ours in tasks:
        weight = min(len(theirs), len(ours))
        gap = fmean(ours) - fmean(theirs) - (new - old)
        pairs += weight
        squares += weight * (gap**2 + _variance(theirs) + _variance(ours))
    return student_t(z, pairs - 1) * sqrt(squares / (pairs - 1) / pairs)


def _variance(values: Sequence[float]) -> float:
    mean = fmean(values)
    return fmean([(value - mean) ** 2 for value in values])  # pvariance() is exact, and ten times slower


def _around(ratio: float, log_margin: float) -> Interval:
    factor = exp(min(log_margin, _WIDEST_LOG_MARGIN))
    return round(ratio / factor, _PLACES), round(ratio * factor, _PLACES)


def _passes_fewer(tasks: Sequence[TaskAmounts]) -> bool:
    old, new = _means([[[each.passed for each in side] for side in task] for task in tasks])
    return new < old - 1e-9
