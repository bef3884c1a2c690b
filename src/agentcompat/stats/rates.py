"""One agent's pass rate."""

from collections.abc import Sequence
from math import prod, sqrt
from typing import NamedTuple

from agentcompat.stats.levels import critical_z

Interval = tuple[float, float]


class Score(NamedTuple):
    """One agent's valid trials of one task."""

    passed: int
    valid: int

    @property
    def rate(self) -> float:
        return self.passed / self.valid


def wilson_interval(passed: float, valid: int) -> Interval:
    """The 95% interval of a pass rate. Tasks of unequal difficulty only make it more cautious."""
    z = critical_z(1)
    centre = (passed + z * z / 2) / (valid + z * z)
    spread = z * sqrt(passed * (valid - passed) / valid + z * z / 4) / (valid + z * z)
    return (centre - spread if passed > 0 else 0.0, centre + spread if passed < valid else 1.0)


def interval_beyond_these_tasks(scores: Sequence[Score]) -> Interval:
    """The pass rate on work like these tasks. Each counts once, however often it was tried."""
    return wilson_interval(sum(score.rate for score in scores), len(scores))


def pass_at_k(scores: Sequence[Score], k: int) -> float:
    """The chance that at least one of k trials of a task passes. Each task needs k valid trials."""
    return 1 - pass_all_k([Score(score.valid - score.passed, score.valid) for score in scores], k)


def pass_all_k(scores: Sequence[Score], k: int) -> float:
    """pass^k: the chance that all of k trials of a task pass."""
    chances = (prod(max(passed - i, 0) / (valid - i) for i in range(k)) for passed, valid in scores)
    return sum(chances) / len(scores)
