"""A candidate against the baseline: what the trials show, and what they could not have shown."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from agentcompat.analysis.activity import ActivityComparison, compare_activity
from agentcompat.analysis.conditions import Changes, changes_between, conditions_of
from agentcompat.analysis.metrics import METRICS, LimitStatus, MetricComparison, compare_metrics
from agentcompat.records.trial import Trial
from agentcompat.stats import paired, power, sequential
from agentcompat.stats.paired import Pair
from agentcompat.stats.rates import Interval, tally
from agentcompat.stats.ratios import Direction
from agentcompat.stats.significance import Conclusion, critical_z

Passes = Mapping[sequential.PairId, bool]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    baseline: str
    candidate: str
    difference: float | None = None
    """The candidate's pass rate less the baseline's. None where they share no task."""
    interval: Interval = (-1.0, 1.0)
    conclusion: Conclusion = "undecided"
    beyond_these_tasks: Conclusion = "undecided"
    sequential: bool = False
    """The conclusions come from the test that stays valid under repeated looks, which has no p-value."""
    p_value: float | None = None
    """Before the correction for several candidates. None if the run is sequential or has unjudged patches."""
    tasks: int = 0
    paired_trials: int = 0
    enough_trials: bool = False
    """False where too few trials were valid for "undecided" to mean anything."""
    detectable_drop: float | None = None
    more_trials: int | None = None
    """About how many more of each task would settle `conclusion`, if the difference seen is real."""
    more_tasks: int | None = None
    """The same for `beyond_these_tasks`."""
    worse_tasks: tuple[str, ...] = ()
    better_tasks: tuple[str, ...] = ()
    unjudged: int = 0
    """Patches of either agent that could not be judged. The conclusions hold however those would have gone."""
    hinges_on_unjudged: bool = False
    """The missing verdicts could show the candidate to be worse. `enough_trials` is then False."""
    metrics: Mapping[str, MetricComparison] = field(default_factory=dict)
    activity: Mapping[str, ActivityComparison] = field(default_factory=dict)
    changes: Changes
    """What else differed. Tasks whose policies differ are left out of all of the above."""

    def direction(self, metric: str) -> Direction:
        return self.metrics[metric].conclusion

    def limits(self, status: LimitStatus) -> list[str]:
        """The metrics whose `max_increase` has this status."""
        return [name for name, metric in self.metrics.items() if metric.limit == status]


def compare(
    baseline: str,
    candidate: str,
    trials: Mapping[str | None, Sequence[Trial]],
    *,
    candidates: int,
    order: Sequence[sequential.PairId] | None = None,
    metrics: Collection[str] = METRICS,
    max_increase: Mapping[str, float] | None = None,
) -> Comparison:
    """`order` is the trial order of a run that could stop early."""
    sides = [trials[baseline], trials[candidate]]
    changes = changes_between(*map(conditions_of, sides))
    shared_tasks = {trial.task for trial in sides[0]} & {trial.task for trial in sides[1]}
    planned = min(sum(trial.task in shared_tasks for trial in side) for side in sides)
    comparable = set.intersection(*({trial.task for trial in side if trial.rated} for side in sides))
    comparable.difference_update(changes.other_policy_tasks)
    sides = [[trial for trial in side if trial.rated and trial.task in comparable] for side in sides]
    if order is not None:
        slots = set.intersection(*(set(_passes(side)) for side in sides))
        order = [slot for slot in order if slot in slots]
        sides = [[trial for trial in side if (trial.task, trial.attempt) in slots] for side in sides]
    early = order is not None
    measured = compare_metrics(
        sides, metrics, candidates=candidates, sequential=early, max_increase=max_increase or {}
    )
    theirs, ours = map(_passes, sides)
    by_task = _pairs(theirs, ours)
    if not by_task:
        return Comparison(baseline=baseline, candidate=candidate, metrics=measured, changes=changes)

    test = worst = _test(theirs, ours, candidates, order)
    if unjudged := sum(trial.unjudged for side in sides for trial in side):
        worst = _test(_passes(sides[0], unjudged=True), ours, candidates, order)
        test = _either_way(worst, _test(theirs, _passes(sides[1], unjudged=True), candidates, order))
    hinges = worst.conclusion == "worse" and test.conclusion != "worse"
    pairs = list(by_task.values())
    difference = paired.mean_difference(pairs)
    size = sum(pair.weight for pair in pairs)
    each = size / len(pairs)
    enough = test.conclusion != "undecided" or (test.could_conclude and 2 * size - unjudged >= planned)
    drop = more_trials = more_tasks = None
    if test.could_conclude:
        drop = power.smallest_detectable_drop(len(pairs), each, candidates, sequential=early) or 1.0
    if test.conclusion == "undecided" and difference and not hinges:
        needed = power.trials_needed(len(pairs), abs(difference), candidates, sequential=early)
        more_trials = max(1, ceil(needed - each))
    if test.beyond == "undecided" and (tasks := power.tasks_needed(pairs, candidates)):
        more_tasks = max(1, tasks - len(pairs))
    return Comparison(
        baseline=baseline,
        candidate=candidate,
        difference=difference,
        interval=test.interval,
        conclusion=test.conclusion,
        beyond_these_tasks=test.beyond,
        sequential=early,
        p_value=test.p_value,
        tasks=len(pairs),
        paired_trials=sum(min(pair.baseline.valid, pair.candidate.valid) for pair in pairs),
        enough_trials=enough and not hinges,
        detectable_drop=drop,
        more_trials=more_trials,
        more_tasks=more_tasks,
        worse_tasks=tuple(task for task, pair in by_task.items() if pair.difference < 0),
        better_tasks=tuple(task for task, pair in by_task.items() if pair.difference > 0),
        unjudged=unjudged,
        hinges_on_unjudged=hinges,
        metrics=measured,
        activity=compare_activity(sides, candidates) if metrics else {},
        changes=changes,
    )


class _Test(NamedTuple):
    conclusion: Conclusion
    beyond: Conclusion
    could_conclude: bool
    interval: Interval
    p_value: float | None


def _test(theirs: Passes, ours: Passes, candidates: int, order: Sequence[sequential.PairId] | None) -> _Test:
    pairs = list(_pairs(theirs, ours).values())
    p_value = None
    if order is None:
        p_value = paired.p_on_these_tasks(pairs)
        conclusion = paired.conclude(p_value, paired.mean_difference(pairs), candidates)
        lean = sum(pair.difference for pair in pairs)
        beyond = paired.conclude(paired.p_beyond_these_tasks(pairs), lean, candidates)
        could_conclude, z = power.could_differ(pairs, candidates), critical_z(candidates)
    else:
        conclusion = sequential.conclusion_so_far(order, theirs, ours, candidates)
        # The sequential test needs independent pairs, and repeats of a task are not independent tasks.
        firsts = [slot for slot in order if slot[1] == 1]
        beyond = sequential.conclusion_so_far(firsts, theirs, ours, candidates)
        could_conclude = len(order) >= sequential.fewest_pairs(candidates)
        z = sequential.sequential_z(sum(paired.disagreements(pairs)), candidates)
    interval = paired.difference_interval(pairs, z, conclusion)
    return _Test(conclusion, _agreed(conclusion, beyond), could_conclude, interval, p_value)


def _either_way(worst: _Test, best: _Test) -> _Test:
    """What holds both if the unjudged patches all go against the candidate and if they all go its way."""
    return _Test(
        conclusion=_agreed(worst.conclusion, best.conclusion),
        beyond=_agreed(worst.beyond, best.beyond),
        could_conclude=worst.could_conclude,
        interval=(worst.interval[0], best.interval[1]),
        p_value=None,
    )


def _agreed(one: Conclusion, other: Conclusion) -> Conclusion:
    return one if one == other else "undecided"


def _passes(trials: Sequence[Trial], *, unjudged: bool = False) -> Passes:
    """Whether each trial passed. `unjudged` stands in for the verdicts that are missing."""
    return {
        (trial.task, trial.attempt): unjudged if trial.unjudged else trial.outcome == "PASS"
        for trial in trials
    }


def _pairs(theirs: Passes, ours: Passes) -> dict[str, Pair]:
    old, new = (tally((task, passed) for (task, _), passed in side.items()) for side in (theirs, ours))
    return {task: Pair(old[task], new[task]) for task in sorted(old.keys() & new.keys())}
