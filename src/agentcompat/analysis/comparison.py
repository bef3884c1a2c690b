"""A candidate against the baseline: what the trials show, and what they could not have shown."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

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
    other_policy_tasks: tuple[str, ...] = ()
    """Left out, since their verdicts were reached under different policies."""


def compare(
    baseline: str,
    candidate: str,
    trials: Mapping[str | None, Sequence[Trial]],
    *,
    candidates: int,
    planned: int,
    order: Sequence[sequential.Slot] | None = None,
) -> Comparison:
    """`planned` is the number of pairs that there should be; `order`, that of a run that may stop early."""
    sides = [[trial for trial in trials[name] if trial.valid] for name in (baseline, candidate)]
    policies = defaultdict(set)
    for trial in (*sides[0], *sides[1]):
        policies[trial.task].add(trial.policy)
    sides = [[trial for trial in side if len(policies[trial.task]) == 1] for side in sides]
    other_policy = tuple(sorted(task for task in policies if len(policies[task]) > 1))
    passes = [{(trial.task, trial.attempt): trial.outcome == "PASS" for trial in side} for side in sides]
    if order is not None:
        shared = passes[0].keys() & passes[1].keys()
        order = [slot for slot in order if slot in shared]
        sides = [[trial for trial in side if (trial.task, trial.attempt) in shared] for side in sides]
    theirs, ours = map(scores_by_task, sides)
    by_task = {task: Pair(theirs[task], ours[task]) for task in sorted(theirs.keys() & ours.keys())}
    if not by_task:
        return Comparison(baseline=baseline, candidate=candidate, other_policy_tasks=other_policy)

    pairs = list(by_task.values())
    difference = paired.mean_difference(pairs)
    size = sum(pair.weight for pair in pairs)
    if order is None:
        p_value = paired.p_on_these_tasks(pairs)
        conclusion = paired.conclude(p_value, difference, candidates)
        lean = sum(pair.difference for pair in pairs)
        beyond = paired.conclude(paired.p_beyond_these_tasks(pairs), lean, candidates)
        z, possible = critical_z(candidates), power.could_differ(pairs, candidates)
    else:
        p_value = None
        conclusion = sequential.conclusion_so_far(order, passes[0], passes[1], candidates)
        # Only first attempts are independent draws from all such work, which repeated looks call for.
        firsts = [slot for slot in order if slot[1] == 1]
        beyond = sequential.conclusion_so_far(firsts, passes[0], passes[1], candidates)
        z = sequential.sequential_z(sum(paired.disagreements(pairs)), candidates)
        possible = len(order) >= sequential.fewest_pairs(candidates)
    if beyond != conclusion:
        beyond = "undecided"

    early, each = order is not None, size / len(pairs)
    drop = more_trials = more_tasks = None
    if possible:
        drop = power.smallest_detectable_drop(len(pairs), each, candidates, sequential=early) or 1.0
    if conclusion == "undecided" and difference:
        needed = power.trials_needed(len(pairs), abs(difference), candidates, sequential=early)
        more_trials = max(1, ceil(needed - each))
    if beyond == "undecided" and (tasks := power.tasks_needed(pairs, candidates)):
        more_tasks = max(1, tasks - len(pairs))
    return Comparison(
        baseline=baseline,
        candidate=candidate,
        difference=difference,
        interval=paired.difference_interval(pairs, z, conclusion),
        conclusion=conclusion,
        beyond_these_tasks=beyond,
        sequential=early,
        p_value=p_value,
        tasks=len(pairs),
        paired_trials=sum(min(pair.baseline.valid, pair.candidate.valid) for pair in pairs),
        enough_trials=conclusion != "undecided" or (possible and 2 * size >= planned),
        detectable_drop=drop,
        more_trials=more_trials,
        more_tasks=more_tasks,
        worse_tasks=tuple(task for task, pair in by_task.items() if pair.difference < 0),
        better_tasks=tuple(task for task, pair in by_task.items() if pair.difference > 0),
        other_policy_tasks=other_policy,
    )
