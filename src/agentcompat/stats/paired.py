"""A candidate against the baseline, task by task."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import exp, gcd, lgamma, log, sqrt
from typing import NamedTuple

from agentcompat.stats.rates import Interval, Score
from agentcompat.stats.significance import NORMAL, Conclusion, alpha, boundary

Chances = dict[int, float]

# Past these sizes the normal curve is as good as the exact sum, and far quicker.
_EXACT_VARIANCE = 100
_EXACT_TOSSES = 60
_NEGLIGIBLE = 1e-18
# Differences between rates are rounded to sixtieths. A sign-flip test is exact whatever its weights.
_STEPS = 60


class Pair(NamedTuple):
    """Both agents' scores on one task."""

    baseline: Score
    candidate: Score

    @property
    def difference(self) -> float:
        return self.candidate.rate - self.baseline.rate

    @property
    def weight(self) -> float:
        """The trials on each side; where they are unequal, the equal number that would tell as much."""
        return 2 * self.baseline.valid * self.candidate.valid / (self.baseline.valid + self.candidate.valid)


def mean_difference(pairs: Sequence[Pair]) -> float:
    """The candidate's pass rate less the baseline's."""
    mean = sum(pair.weight * pair.difference for pair in pairs) / sum(pair.weight for pair in pairs)
    return round(mean, 12) + 0.0  # so that equal agents differ by 0.0, not by -0.0 or 1e-17


def p_on_these_tasks(pairs: Sequence[Pair]) -> float:
    """The exact stratified test: for equal agents, each task's passes are split between them at random.

    It is Fisher's test for one task, and McNemar's for one trial of each.
    """
    variance = sum(map(_hypergeometric_variance, pairs))
    if variance > _EXACT_VARIANCE:
        return _by_normal_curve(sum(pair.weight * pair.difference for pair in pairs) / 2, variance)
    return _exactly([_hypergeometric(pair) for pair in pairs], sum(pair.candidate.passed for pair in pairs))


def p_beyond_these_tasks(pairs: Sequence[Pair]) -> float:
    """The sign-flip test: for agents that are equal in general, each task is as likely to favour either."""
    steps = [step for pair in pairs if (step := round(pair.difference * _STEPS))]
    unit = gcd(*steps)
    steps = [step // unit for step in steps]
    if len(steps) > _EXACT_TOSSES:
        return _by_normal_curve(sum(steps) / 2, sum(step**2 for step in steps) / 4)
    return _exactly([{0: 0.5, abs(step): 0.5} for step in steps], sum(step for step in steps if step > 0))


def conclude(p_value: float, difference: float, candidates: int) -> Conclusion:
    if p_value > alpha(candidates):
        return "undecided"
    return "better" if difference > 0 else "worse"


def disagreements(pairs: Sequence[Pair]) -> tuple[float, float]:
    """How many trials the candidate won and lost, averaged over all ways to match a task's trials."""
    won = sum(pair.weight * pair.candidate.rate * (1 - pair.baseline.rate) for pair in pairs)
    lost = sum(pair.weight * pair.baseline.rate * (1 - pair.candidate.rate) for pair in pairs)
    return won, lost


def difference_interval(pairs: Sequence[Pair], z: float, conclusion: Conclusion) -> Interval:
    """Tango's score interval with a continuity correction. It is adjusted to agree with `conclusion` about 0."""
    size = sum(pair.weight for pair in pairs)
    if size < 2:
        return -1.0, 1.0
    won, lost = disagreements(pairs)
    observed = mean_difference(pairs)

    def plausible(difference: float) -> bool:
        linear = (2 * size - won + lost) * difference - won - lost
        root = sqrt(max(0, linear**2 + 8 * size * lost * difference * (1 - difference)))
        likeliest_loss_rate = (root - linear) / (4 * size)
        variance = size * (2 * likeliest_loss_rate + difference * (1 - difference))
        return size * abs(observed - difference) - 1 <= z * sqrt(max(0, variance))

    low, high = boundary(plausible, observed, -1.0), boundary(plausible, observed, 1.0)
    if conclusion == "worse":
        return low, max(observed, min(high, 0.0))
    if conclusion == "better":
        return min(observed, max(low, 0.0)), high
    return min(low, 0.0), max(high, 0.0)


def enough_arrangements(sizes: Iterable[tuple[int, int]], candidates: int) -> bool:
    """Whether any outcome could be beyond chance, given how many trials each side has of each task."""
    return sum(log_choose(theirs + ours, ours) for theirs, ours in sizes) >= log(2 / alpha(candidates))


def log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


def _hypergeometric(pair: Pair) -> Chances:
    """The hypergeometric chances of each number of passes for the candidate."""
    theirs, ours = pair.baseline.valid, pair.candidate.valid
    passes = pair.baseline.passed + pair.candidate.passed
    ways = log_choose(theirs + ours, passes)
    return {
        share: exp(log_choose(ours, share) + log_choose(theirs, passes - share) - ways)
        for share in range(max(0, passes - theirs), min(ours, passes) + 1)
    }


def _hypergeometric_variance(pair: Pair) -> float:
    size = pair.baseline.valid + pair.candidate.valid
    passes = pair.baseline.passed + pair.candidate.passed
    return pair.weight / 2 * passes * (size - passes) / (size * (size - 1))


def _exactly(terms: Sequence[Chances], observed: int) -> float:
    """Twice the chance that a sum of independent terms is as far to one side as `observed`."""
    sums: Chances = {0: 1.0}
    for term in terms:
        earlier, sums = _likely(sums), defaultdict(float)
        for value, chance in _likely(term):
            for total, so_far in earlier:
                sums[total + value] += so_far * chance
    below = sum(chance for total, chance in sums.items() if total <= observed)
    above = sum(chance for total, chance in sums.items() if total >= observed)
    return min(1.0, 2.0 * min(below, above))


def _likely(chances: Chances) -> list[tuple[int, float]]:
    return [(value, chance) for value, chance in chances.items() if chance > _NEGLIGIBLE]


def _by_normal_curve(excess: float, variance: float) -> float:
    return min(1.0, 2 * NORMAL.cdf((0.5 - abs(excess)) / sqrt(variance)))
