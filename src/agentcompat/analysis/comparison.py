"""A candidate against the baseline: what the trials show, and what they could not have shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from agentcompat.analysis.conditions import Changes, changes_between, conditions_of
from agentcompat.analysis.summary import scores_by_task
from agentcompat.records.trial import Trial
from agentcompat.stats import paired, power, sequential
from agentcompat.stats.levels import Conclusion, critical_z
from agentcompat.stats.paired import Pair
from agentcompat.stats.rates import Interval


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
    """Before the correction for several candidates."""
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
    changes: Changes
    """What else differed. Tasks whose policies differ are left out of all of the above."""


def compare(
    baseline: str,
    candidate: str,
    trials: Mapping[str | None, Sequence[Trial]],
    *,
    candidates: int,
    order: Sequence[sequential.Slot] | None = None,
) -> Comparison:
    """`order` is the trial order of a run that could stop early."""
    sides = [trials[baseline], trials[candidate]]
    changes = changes_between(*map(conditions_of, sides))
    shared_tasks = {trial.task for trial in sides[0]} & {trial.task for trial in sides[1]}
    planned = min(sum(trial.task in shared_tasks for trial in side) for side in sides)
    comparable = shared_tasks.difference(changes.other_policy_tasks)
    sides = [[trial for trial in side if trial.valid and trial.task in comparable] for side in sides]
    if order is not None:
        slots = set.intersection(*(set(_passes(side)) for side in sides))
        order = [slot for slot in order if slot in slots]
        sides = [[trial for trial in side if (trial.task, trial.attempt) in slots] for side in sides]
    theirs, ours = map(scores_by_task, sides)
    by_task = {task: Pair(theirs[task], ours[task]) for task in sorted(theirs.keys() & ours.keys())}
    if not by_task:
        return Comparison(baseline=baseline, candidate=candidate, changes=changes)

    pairs, early = list(by_task.values()), order is not None
    test = (
        _fixed_test(pairs, candidates) if order is None else _sequential_test(pairs, candidates, order, sides)
    )
    difference = paired.mean_difference(pairs)
    size = sum(pair.weight for pair in pairs)
    each = size / len(pairs)
    beyond = test.beyond if test.beyond == test.conclusion else "undecided"
    drop = more_trials = more_tasks = None
    if test.could_conclude:
        drop = power.smallest_detectable_drop(len(pairs), each, candidates, sequential=early) or 1.0
    if test.conclusion == "undecided" and difference:
        needed = power.trials_needed(len(pairs), abs(difference), candidates, sequential=early)
        more_trials = max(1, ceil(needed - each))
    if beyond == "undecided" and (tasks := power.tasks_needed(pairs, candidates)):
        more_tasks = max(1, tasks - len(pairs))
    return Comparison(
        baseline=baseline,
        candidate=candidate,
        difference=difference,
        interval=paired.difference_interval(pairs, test.z, test.conclusion),
        conclusion=test.conclusion,
        beyond_these_tasks=beyond,
        sequential=early,
        p_value=test.p_value,
        tasks=len(pairs),
        paired_trials=sum(min(pair.baseline.valid, pair.candidate.valid) for pair in pairs),
        enough_trials=test.conclusion != "undecided" or (test.could_conclude and 2 * size >= planned),
        detectable_drop=drop,
        more_trials=more_trials,
        more_tasks=more_tasks,
        worse_tasks=tuple(task for task, pair in by_task.items() if pair.difference < 0),
        better_tasks=tuple(task for task, pair in by_task.items() if pair.difference > 0),
        changes=changes,
    )


class _Test(NamedTuple):
    conclusion: Conclusion
    beyond: Conclusion
    could_conclude: bool
    z: float
    p_value: float | None = None


def _fixed_test(pairs: Sequence[Pair], candidates: int) -> _Test:
    p_value = paired.p_on_these_tasks(pairs)
    lean = sum(pair.difference for pair in pairs)
    return _Test(
        conclusion=paired.conclude(p_value, paired.mean_difference(pairs), candidates),
        beyond=paired.conclude(paired.p_beyond_these_tasks(pairs), lean, candidates),
        could_conclude=power.could_differ(pairs, candidates),
        z=critical_z(candidates),
        p_value=p_value,
    )


def _sequential_test(
    pairs: Sequence[Pair], candidates: int, order: Sequence[sequential.Slot], sides: Sequence[Sequence[Trial]]
) -> _Test:
    theirs, ours = map(_passes, sides)
    # Only first attempts are independent draws from all such work, which repeated looks call for.
    firsts = [slot for slot in order if slot[1] == 1]
    return _Test(
        conclusion=sequential.conclusion_so_far(order, theirs, ours, candidates),
        beyond=sequential.conclusion_so_far(firsts, theirs, ours, candidates),
        could_conclude=len(order) >= sequential.fewest_pairs(candidates),
        z=sequential.sequential_z(sum(paired.disagreements(pairs)), candidates),
    )


def _passes(trials: Sequence[Trial]) -> dict[sequential.Slot, bool]:
    return {(trial.task, trial.attempt): trial.outcome == "PASS" for trial in trials}
