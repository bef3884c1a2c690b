"""What trials used, compared between two agents: money, time, tokens, tool calls and changed lines."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from agentcompat.git.patch_files import read_patch
from agentcompat.records.trial import Trial
from agentcompat.stats.rates import Interval
from agentcompat.stats.ratios import Correction, Direction, TaskAmounts, TrialAmount, compare_amounts

LimitStatus = Literal["exceeded", "not_exceeded", "unknown"]


class Metric(NamedTuple):
    read: Callable[[Trial], float | None]
    least: float
    """Smaller amounts count as this much, since 0 has no ratio."""


def changed_lines(trial: Trial) -> int | None:
    """Count the lines added and removed in text files."""
    files = read_patch(trial.patch) if trial.patch else None
    return None if files is None else sum(file.added + file.removed for file in files)


METRICS = {
    "cost_usd": Metric(lambda trial: trial.usage.cost_usd, 1e-6),
    "seconds": Metric(lambda trial: trial.execution.seconds if trial.execution else None, 0.001),
    "output_tokens": Metric(lambda trial: trial.usage.output_tokens, 0.5),
    "tool_calls": Metric(lambda trial: trial.activity.tool_calls, 0.5),
    "changed_lines": Metric(changed_lines, 0.5),
}
SAVINGS = ("cost_usd", "seconds")
"""The metrics that a recommendation can rest on, in order."""
TOLERATED_DROP = 0.1
"""A saving decides outright only if the pass rate can be no more than this much lower."""


@dataclass(frozen=True, kw_only=True)
class MetricComparison:
    """Each ratio is the candidate's amount over the baseline's. What is unknown is None."""

    ratio: float | None = None
    """For a typical trial: the geometric mean, task by task."""
    interval: Interval | None = None
    conclusion: Direction = "undecided"
    total_ratio: float | None = None
    """The ratio of the two totals. The interval always contains it."""
    passing_ratio: float | None = None
    """The ratio over passing trials only, on tasks that both agents solved."""
    passing_interval: Interval | None = None
    paired_trials: int = 0
    max_increase: float | None = None
    """The contract's limit, where 0.2 is 20%."""
    limit: LimitStatus | None = None


def compare_metrics(
    sides: Sequence[Sequence[Trial]],
    names: Collection[str],
    *,
    candidates: int,
    sequential: bool,
    max_increase: Mapping[str, float],
) -> dict[str, MetricComparison]:
    """`sides` holds the baseline's trials and the candidate's."""
    correction = Correction(candidates, len(METRICS), sequential)
    return {
        name: _compare(_amounts(sides, METRICS[name]), correction, max_increase.get(name)) for name in names
    }


def _compare(
    tasks: Sequence[TaskAmounts], correction: Correction, max_increase: float | None
) -> MetricComparison:
    ratios = compare_amounts(tasks, correction)
    if ratios is None:
        return MetricComparison(max_increase=max_increase, limit=None if max_increase is None else "unknown")
    passing_ratio, passing_interval = ratios.among_passes or (None, None)
    limit: LimitStatus | None = None
    if max_increase is not None:
        # Also test the passing trials alone, or cheap give-ups could hide a rise in cost.
        lows = [interval[0] for interval in (ratios.typical.interval, passing_interval) if interval]
        limit = "unknown" if not lows else "exceeded" if max(lows) > 1 + max_increase else "not_exceeded"
    return MetricComparison(
        ratio=ratios.typical.ratio,
        interval=ratios.typical.interval,
        conclusion=ratios.conclusion,
        total_ratio=ratios.total,
        passing_ratio=passing_ratio,
        passing_interval=passing_interval,
        paired_trials=ratios.pairs,
        max_increase=max_increase,
        limit=limit,
    )


def _amounts(sides: Sequence[Sequence[Trial]], metric: Metric) -> list[TaskAmounts]:
    """Group the metric's values by task. Empty unless most of each agent's trials have one."""
    readings = [[(trial, metric.read(trial)) for trial in side] for side in sides]
    if any(2 * sum(amount is not None for _, amount in side) <= len(side) for side in readings):
        return []
    largest: dict[str, float] = {}
    for trial, amount in (reading for side in readings for reading in side):
        if amount is not None:
            largest[trial.task] = max(amount, largest.get(trial.task, 0))
    by_task: defaultdict[str, tuple[list[TrialAmount], ...]] = defaultdict(lambda: ([], []))
    for number, side in enumerate(readings):
        for trial, amount in side:
            # A timeout's usage is cut short or missing, so it counts as the largest seen on its task.
            timed_out = trial.outcome == "TIMEOUT"
            if (counted := largest.get(trial.task) if timed_out else amount) is not None:
                observation = TrialAmount(max(counted, metric.least), trial.outcome == "PASS", timed_out)
                by_task[trial.task][number].append(observation)
    return [TaskAmounts(*own) for own in by_task.values()]
