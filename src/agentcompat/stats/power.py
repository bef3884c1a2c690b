"""What a matrix can tell, and how large one must be.

These assume the noisiest tasks, which agents pass about half of the time. Others need fewer trials.
"""

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil, log, sqrt

from agentcompat.stats.paired import Pair, enough_arrangements
from agentcompat.stats.rates import Score
from agentcompat.stats.sequential import fewest_pairs, sequential_z
from agentcompat.stats.significance import NORMAL, POWER, alpha, boundary, critical_z

USEFUL_DROP = 0.3
"""What a first contract is sized to detect."""

_POWER_Z = NORMAL.inv_cdf(POWER)


def can_conclude(tasks: int, trials: int, candidates: int = 1, *, sequential: bool = False) -> bool:
    """Whether even a candidate that always fails, beside a baseline that never does, would be found worse."""
    if sequential:
        return tasks * trials >= fewest_pairs(candidates)
    return could_differ([Pair(Score(trials, trials), Score(0, trials))] * tasks, candidates)


def could_differ(pairs: Sequence[Pair], candidates: int) -> bool:
    """Whether any outcome of this many valid trials would have been beyond chance."""
    return enough_arrangements(((pair.baseline.valid, pair.candidate.valid) for pair in pairs), candidates)


def smallest_detectable_drop(
    tasks: int, trials: float, candidates: int = 1, *, sequential: bool = False
) -> float | None:
    """The least fall in pass rate, from 0 to 1, that would be found four times in five. None if none."""
    if not can_conclude(tasks, ceil(trials), candidates, sequential=sequential):
        return None
    return boundary(lambda drop: _detects(drop, tasks, trials, candidates, sequential), 1.0, 0.0)


def trials_needed(
    tasks: int, drop: float = USEFUL_DROP, candidates: int = 1, *, sequential: bool = False
) -> int:
    """The trials of each task, for each agent, that make `drop` detectable."""

    def enough(trials: int) -> bool:
        return _detects(drop, tasks, trials, candidates, sequential) and can_conclude(
            tasks, trials, candidates, sequential=sequential
        )

    return 1 + bisect_left(range(1, 10**9), True, key=enough)


def tasks_needed(pairs: Sequence[Pair], candidates: int) -> int | None:
    """About how many tasks like these would show their difference to be general. None if there is none."""
    mean = sum(pair.difference for pair in pairs) / len(pairs)
    if abs(mean) < 1e-9:
        return None
    square = sum(pair.difference**2 for pair in pairs) / len(pairs)
    noise = critical_z(candidates) * sqrt(square) + _POWER_Z * sqrt(max(0, square - mean**2))
    share_that_differ = sum(pair.difference != 0 for pair in pairs) / len(pairs)
    return ceil(max((noise / mean) ** 2, ceil(log(2 / alpha(candidates), 2)) / share_that_differ))


def _detects(drop: float, tasks: int, trials: float, candidates: int, sequential: bool) -> bool:
    """By the normal curve, for pass rates of (1 + drop) / 2 and (1 - drop) / 2."""
    size = tasks * trials
    if sequential:
        disagreements = size * (1 + drop**2) / 2
        threshold = sequential_z(disagreements, candidates) * sqrt(disagreements)
    else:
        variance_if_equal = size * (trials - (1 - drop**2) / 2) / (2 * trials - 1)
        threshold = critical_z(candidates) * sqrt(variance_if_equal) + 1
    return size * drop >= threshold + _POWER_Z * sqrt(size * (1 - drop**2) / 2)
