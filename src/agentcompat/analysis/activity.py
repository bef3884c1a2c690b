"""What an agent usually did in a run, and where two agents' habits differ beyond chance."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

from agentcompat.records.activity import Activity
from agentcompat.records.trial import Trial
from agentcompat.stats.paired import Pair, mean_difference, p_on_these_tasks
from agentcompat.stats.rates import Score, tally
from agentcompat.stats.ratios import Direction
from agentcompat.stats.significance import alpha


def _any(things: object) -> bool | None:
    return None if things is None else bool(things)


HABITS: dict[str, Callable[[Activity], bool | None]] = {
    "tested_after_last_edit": lambda activity: activity.tested_after_last_edit,
    "ran_tests": lambda activity: activity.ran_tests,
    "had_failed_commands": lambda activity: _any(activity.failed_commands),
    "left_stray_files": lambda activity: _any(activity.stray_files),
    "used_subagents": lambda activity: _any(activity.subagents),
    "claimed_success_but_failed": lambda activity: activity.claimed_success_but_failed,
}
"""What a trial did or did not do. The use of each skill and server is a habit too, as `skill:NAME` or `mcp:NAME`."""
COUNTS = ("reads", "searches", "edits", "failed_commands")
_MOST_COMMANDS = 10


@dataclass(frozen=True)
class Share:
    trials: int
    of: int
    """The trials for which it is known."""

    @property
    def rate(self) -> float:
        return self.trials / self.of


@dataclass(frozen=True, kw_only=True)
class FailingCommand:
    command: str
    trials: int
    times: int
    message: str
    """The last line of its output that was seen most often."""


@dataclass(frozen=True, kw_only=True)
class ActivitySummary:
    """What an agent did in its rated trials. A figure that no trial recorded is left out."""

    means: dict[str, float] = field(default_factory=dict)
    habits: dict[str, Share] = field(default_factory=dict)
    failing_commands: tuple[FailingCommand, ...] = ()
    given: tuple[str, ...] = ()
    """The skills and MCP servers that the agent had."""
    under_test: tuple[str, ...] = ()
    """The extensions that the agent's own settings add, change or remove."""


@dataclass(frozen=True, kw_only=True)
class ActivityComparison:
    baseline: float
    """A share of trials for a habit, and a mean for a count."""
    candidate: float
    conclusion: Direction


def summarise_activity(trials: Iterable[Trial]) -> ActivitySummary:
    valid = [trial for trial in trials if trial.rated]
    given = sorted({name for trial in valid for name in trial.environment.extensions or ()})
    under_test = sorted({name for trial in valid for name in trial.environment.under_test})
    counts = {name: [count for _, count in _counts(valid, name)] for name in COUNTS}
    habits = {name: [shown for _, shown in _showings(valid, name)] for name in _habit_names(valid)}
    return ActivitySummary(
        means={name: fmean(own) for name, own in counts.items() if own},
        habits={name: Share(sum(own), len(own)) for name, own in habits.items() if own},
        failing_commands=_failing_commands(valid),
        given=tuple(given),
        under_test=tuple(under_test),
    )


def compare_activity(sides: Sequence[Sequence[Trial]], candidates: int) -> dict[str, ActivityComparison]:
    """Compare habits task by task, with the pass rate's exact test. All comparisons share one false-alarm budget."""
    sides = [[trial for trial in side if trial.rated] for side in sides]
    found = {name: _habit([_showings(side, name) for side in sides]) for name in _habit_names(*sides)}
    found |= {
        name: _count([_counts(side, name) for side in sides]) for name in COUNTS if name != "failed_commands"
    }
    known = {name: evidence for name, evidence in found.items() if evidence.pairs}
    return {name: _decided(evidence, candidates * len(known)) for name, evidence in known.items()}


def compare_habits(
    before: Mapping[str, Sequence[int]], after: Mapping[str, Sequence[int]], looks: int
) -> dict[str, ActivityComparison]:
    """Compare habits between two runs of the same tasks.

    Using totals, unpaired, only makes the test more cautious.
    """
    pairs = {name: Pair(Score(*before[name]), Score(*after[name])) for name in before if name in after}
    return {
        name: _decided(_Evidence(pair.baseline.rate, pair.candidate.rate, [pair]), looks * len(pairs))
        for name, pair in pairs.items()
    }


class _Evidence(NamedTuple):
    baseline: float = 0
    candidate: float = 0
    pairs: Sequence[Pair] = ()


def _decided(evidence: _Evidence, tests: int) -> ActivityComparison:
    baseline, candidate, pairs = evidence
    conclusion: Direction = "undecided"
    # Conclude only if the overall means and the per-task differences point the same way.
    if (candidate - baseline) * mean_difference(pairs) > 0 and p_on_these_tasks(pairs) <= alpha(tests):
        conclusion = "higher" if candidate > baseline else "lower"
    return ActivityComparison(baseline=baseline, candidate=candidate, conclusion=conclusion)


def _habit(sides: Sequence[Sequence[tuple[str, bool]]]) -> _Evidence:
    theirs, ours = map(tally, sides)
    shared = sorted(theirs.keys() & ours.keys())
    if not shared:
        return _Evidence()
    return _Evidence(*_means(sides, set(shared)), [Pair(theirs[task], ours[task]) for task in shared])


def _count(sides: Sequence[Sequence[tuple[str, int]]]) -> _Evidence:
    """Mood's median test, so that one runaway trial decides nothing."""
    by_task = defaultdict(list)
    for task, count in (each for side in sides for each in side):
        by_task[task].append(count)
    middle = {task: median(counts) for task, counts in by_task.items()}
    # Where the median is also the highest count, only "at least" tells the trials apart.
    least = {task: min(middle[task] + 0.5, max(counts)) for task, counts in by_task.items()}
    pairs = _habit([[(task, count >= least[task]) for task, count in side] for side in sides]).pairs
    shared = {task for task, _ in sides[0]} & {task for task, _ in sides[1]}
    return _Evidence(*_means(sides, shared), pairs) if pairs else _Evidence()


def _means(sides: Sequence[Sequence[tuple[str, int]]], tasks: set[str]) -> tuple[float, float]:
    theirs, ours = (fmean([value for task, value in side if task in tasks]) for side in sides)
    return theirs, ours


def _habit_names(*sides: Sequence[Trial]) -> list[str]:
    names: set[str] = set()
    for trial in (trial for side in sides for trial in side):
        names.update(trial.environment.under_test, trial.environment.extensions or (), _used(trial.activity))
    return [*HABITS, *sorted(names)]


def _used(activity: Activity) -> Iterator[str]:
    yield from (f"skill:{name}" for name in activity.skills or ())
    yield from (f"mcp:{tool.partition('/')[0]}" for tool in activity.mcp_tools or ())


def _showings(trials: Sequence[Trial], habit: str) -> list[tuple[str, bool]]:
    """The task of each trial for which the habit is known, and whether the trial showed it."""
    shows = HABITS.get(habit) or (
        lambda activity: None if activity.skills is None else habit in _used(activity)
    )
    return [(trial.task, shown) for trial in trials if (shown := shows(trial.activity)) is not None]


def _counts(trials: Sequence[Trial], name: str) -> list[tuple[str, int]]:
    return [(trial.task, count) for trial in trials if (count := getattr(trial.activity, name)) is not None]


def _failing_commands(trials: Sequence[Trial]) -> tuple[FailingCommand, ...]:
    by_command = defaultdict(list)
    for failure in (failure for trial in trials for failure in trial.activity.failures or ()):
        by_command[failure.command].append(failure)
    commands = [
        FailingCommand(
            command=command,
            trials=len(own),
            times=sum(failure.times for failure in own),
            message=Counter(failure.message for failure in own).most_common(1)[0][0],
        )
        for command, own in by_command.items()
    ]
    return tuple(
        sorted(commands, key=lambda each: (-each.trials, -each.times, each.command))[:_MOST_COMMANDS]
    )
