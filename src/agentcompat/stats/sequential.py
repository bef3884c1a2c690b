"""A test that may be looked at after every trial.

Of the pairs of trials in which just one agent passed, equal agents each win half. The evidence is the
likelihood ratio of a mixture of other shares against a half. For equal agents it is a martingale, so the
chance that it ever reaches 1/alpha is at most alpha (Ville's inequality).
"""

import random
from collections.abc import Iterable, Mapping
from math import log, sqrt

from agentcompat.stats.significance import Conclusion, alpha

PairId = tuple[str, int]
"""A task and an attempt's number, from 1. The baseline's and a candidate's trials with one id are a pair."""

# The mixture is Beta(3, 3), which is quickest for gaps of 15 to 40 points.
_PRIOR = 3


def trial_order(tasks: Iterable[str], trials: int) -> list[PairId]:
    """The order in which pairs count: each task once before any twice, shuffled the same way every time.

    The order of finishing would not do, since how long a trial takes depends on its outcome.
    """
    generator = random.Random(0)
    names = sorted(tasks)
    # Of a generator's methods, only random() gives the same numbers in every release of Python.
    return [
        (task, attempt)
        for attempt in range(1, trials + 1)
        for task in sorted(names, key=lambda _: generator.random())
    ]


def conclusion_so_far(
    order: Iterable[PairId],
    baseline: Mapping[PairId, bool | None],
    candidate: Mapping[PairId, bool | None],
    candidates: int = 1,
) -> Conclusion:
    """Read pairs up to the first unfinished one. Once reached, a conclusion stands.

    The mappings say whether each finished trial passed, or None where it had no fair chance.
    """
    evidence, won, lost = 1.0, 0, 0
    for slot in order:
        if slot not in baseline or slot not in candidate:
            break
        if baseline[slot] is None or candidate[slot] is None or baseline[slot] == candidate[slot]:
            continue
        evidence *= 2 * (_PRIOR + (won if candidate[slot] else lost)) / (2 * _PRIOR + won + lost)
        won, lost = (won + 1, lost) if candidate[slot] else (won, lost + 1)
        if evidence >= 1 / alpha(candidates):
            return "better" if won > lost else "worse"
    return "undecided"


def fewest_pairs(candidates: int) -> int:
    """How many pairs a conclusion takes when one agent wins them all."""
    evidence, won = 1.0, 0
    while evidence < 1 / alpha(candidates):
        evidence *= 2 * (_PRIOR + won) / (2 * _PRIOR + won)
        won += 1
    return won


def sequential_z(disagreements: float, candidates: int) -> float:
    """The test's threshold in standard errors, from the normal mixture that is as wide as the Beta."""
    gain = max(disagreements, 1) / (2 * _PRIOR + 1)
    return sqrt((1 + 1 / gain) * (log(1 + gain) - 2 * log(alpha(candidates))))
