"""Significance levels, and the arithmetic that the methods share."""

from collections.abc import Callable
from math import expm1, sqrt
from statistics import NormalDist
from typing import Literal

Conclusion = Literal["better", "worse", "undecided"]

FALSE_ALARMS = 0.05
"""How often equal agents may be called different, over all the candidates of a run."""
POWER = 0.8
"""A drop is detectable when it would be found this often."""

NORMAL = NormalDist()


def alpha(candidates: int) -> float:
    """One candidate's share of the false alarms (Bonferroni), so that intervals and tests stay in step."""
    return FALSE_ALARMS / candidates


def critical_z(candidates: int) -> float:
    return NORMAL.inv_cdf(1 - alpha(candidates) / 2)


def student_t(z: float, degrees: int) -> float:
    """The point of Student's t with the same tail as `z`, by Gaver and Kafadar's formula, from 3 degrees up."""
    return sqrt(degrees * expm1(z * z * (degrees - 1.5) / (degrees - 1) ** 2))


def boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The point nearest to `outside` at which `holds` is true, given that it is true at `inside`."""
    if holds(outside):
        return outside
    for _ in range(24):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
