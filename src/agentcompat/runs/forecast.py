"""`--dry-run`: the likely time and cost of a matrix, from earlier runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from agentcompat.records.run import Plan
from agentcompat.records.trial import Trial
from agentcompat.runs.store import Store, read_if_sound, trial_files
from agentcompat.runs.trial_queue import Job

RECENT_TRIALS = 2000


@dataclass(frozen=True)
class TaskEstimate:
    """The estimate for all of one agent's attempts at one task. None where earlier runs give no basis."""

    task: str
    agent: str
    trials: int
    seconds: float | None
    cost_usd: float | None
    based_on: int
    """How many earlier trials."""
    alike: bool
    """Whether those were of this task, and not merely by this agent."""


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    estimates: tuple[TaskEstimate, ...]
    jobs: int
    notices: tuple[str, ...]

    @property
    def cost_usd(self) -> float | None:
        costs = [each.cost_usd for each in self.estimates]
        return None if None in costs else sum(filter(None, costs))

    @property
    def seconds(self) -> float | None:
        """Wall time, with `jobs` trials at once."""
        if any(each.seconds is None for each in self.estimates):
            return None
        longest = max(((each.seconds or 0) / each.trials for each in self.estimates), default=0)
        return max(longest, sum(each.seconds or 0 for each in self.estimates) / self.jobs)


def estimate(store: Store, jobs: Sequence[Job]) -> tuple[TaskEstimate, ...]:
    """From the closest trials there are: the same configuration, else the same task, else the same agent."""
    earlier: dict[tuple[str | None, ...], list[tuple[float, float | None]]] = defaultdict(list)
    for trial in islice(_recent_trials(store), RECENT_TRIALS):
        if trial.valid and trial.execution and not trial.reused_from:
            seconds = trial.execution.seconds + sum(command.seconds for command in trial.commands)
            for key in _keys(trial.agent, trial.task, trial.agent_digest):
                earlier[key].append((seconds, trial.usage.cost_usd))
    estimates = []
    cells = Counter((job.slot.agent, job.slot.task, job.agent_digest) for job in jobs)
    for (agent, task, digest), trials in sorted(cells.items()):
        basis = next((earlier[key] for key in _keys(agent, task, digest) if key in earlier), [])
        costs = [cost for _, cost in basis if cost is not None]
        time = trials * fmean(seconds for seconds, _ in basis) if basis else None
        cost = trials * fmean(costs) if costs else None
        estimates.append(
            TaskEstimate(task, agent or "", trials, time, cost, len(basis), (agent, task) in earlier)
        )
    return tuple(estimates)


def _keys(agent: str | None, task: str, digest: str | None) -> list[tuple[str | None, ...]]:
    return [(agent, task, digest), (agent, task), (agent,)]


def _recent_trials(store: Store) -> Iterator[Trial]:
    for folder in reversed(store.run_folders()):
        yield from filter(None, (read_if_sound(Trial, file) for file in trial_files(folder)))
