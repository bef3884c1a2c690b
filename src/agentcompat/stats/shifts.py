"""Where, in a series of runs, an agent's pass rate moved."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from agentcompat.stats.paired import Pair, p_on_these_tasks
from agentcompat.stats.rates import Score
from agentcompat.stats.significance import alpha

Scores = Mapping[str, Sequence[int]]
"""One run's passed and valid trials, by task."""


class Shift(NamedTuple):
    position: int
    """The index of the first run at the new level."""
    pairs: list[Pair]
    """The runs since the previous shift, against those up to the next."""


def find_shifts(series: Sequence[Scores], looks: int) -> list[Shift]:
    """Binary segmentation. Each cut must pass the exact test, corrected for `looks` places to cut."""
    cuts = _cuts(series, 0, len(series), looks)
    edges = [0, *cuts, len(series)]
    shifts = [
        Shift(cut, _pairs(series[start:cut], series[cut:end]))
        for start, cut, end in zip(edges, cuts, edges[2:], strict=False)
    ]
    # The first cut of a series with two shifts may fall between them.
    return [shift for shift in shifts if p_on_these_tasks(shift.pairs) <= alpha(1)]


def _cuts(series: Sequence[Scores], start: int, end: int, looks: int) -> list[int]:
    if end - start < 2:
        return []
    cut = start + _likeliest_cut(series[start:end])
    if p_on_these_tasks(_pairs(series[start:cut], series[cut:end])) > alpha(looks):
        return []
    return [*_cuts(series, start, cut, looks), cut, *_cuts(series, cut, end, looks)]


def _likeliest_cut(series: Sequence[Scores]) -> int:
    """Where the passes so far stray furthest, in standard errors, from what each task's rate predicts."""
    pooled = _pooled(series)
    rates = {task: score.rate for task, score in pooled.items()}
    whole = sum(score.passed * (1 - score.rate) for score in pooled.values())
    excess = variance = 0.0
    strays = []
    for scores in series[:-1]:
        for task, (passed, valid) in scores.items():
            rate = rates[task]
            excess += passed - valid * rate
            variance += valid * rate * (1 - rate)
        spread = variance * (whole - variance)
        strays.append(excess**2 / spread if spread > 1e-9 else 0.0)
    return 1 + strays.index(max(strays))


def _pairs(before: Iterable[Scores], after: Iterable[Scores]) -> list[Pair]:
    old, new = _pooled(before), _pooled(after)
    return [Pair(old[task], new[task]) for task in old if task in new]


def _pooled(series: Iterable[Scores]) -> dict[str, Score]:
    by_task = defaultdict(list)
    for scores in series:
        for task, score in scores.items():
            by_task[task].append(score)
    return {task: Score(*map(sum, zip(*own, strict=True))) for task, own in by_task.items()}
