"""How each agent has done over time, and in which run it got worse."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from agentcompat.analysis import explanations, words
from agentcompat.analysis.activity import Share, compare_habits
from agentcompat.analysis.activity_words import changes_sentence
from agentcompat.analysis.conditions import Changes, changes_between
from agentcompat.analysis.index import AgentRun, HistoryIndex, index_file
from agentcompat.analysis.summary import total
from agentcompat.common.errors import ConfigError
from agentcompat.common.files import cache_folder
from agentcompat.common.text import listed
from agentcompat.runs.store import Store, StoreError
from agentcompat.stats.paired import mean_difference
from agentcompat.stats.rates import Interval, wilson_interval
from agentcompat.stats.shifts import find_shifts

_RECENT_RUNS = 5


@dataclass(frozen=True, kw_only=True)
class Totals:
    """How an agent did with one CLI version, model and set of instruction files, under one policy."""

    agent_version: str | None
    model: str | None
    instructions: str | None
    """A digest of the instruction files, skills and MCP servers."""
    policy: str
    """A digest of the tasks and their policies. Rates under different ones are not comparable."""
    passed: int
    valid: int
    unjudged: int
    """Valid trials whose patch could not be judged. They count as not passed."""
    unfair: int
    """Trials that had no fair chance."""
    pass_rate: float | None
    interval: Interval | None
    cost_per_success_usd: float | None


@dataclass(frozen=True, kw_only=True)
class Point(Totals):
    run_id: str
    started_at: datetime
    """For a regrade, when the run that it judged again started."""
    regrade_of: str | None
    changes: Changes
    """What changed since the agent's previous run."""
    worse_than: str | None
    """The baseline, where the run itself found the agent to be worse."""
    habits: dict[str, Share]
    activity_means: dict[str, float]
    habit_changes: str
    """A sentence on what it did otherwise than in its previous run, beyond chance. Empty if nothing."""


@dataclass(frozen=True, kw_only=True)
class Trend(Totals):
    run_ids: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Regression:
    run_id: str
    """The run in which it arrived."""
    baseline: str | None
    """The agent that it fell behind in that run. None where it fell behind its own earlier runs."""
    difference: float
    changes: Changes
    explanation: str


@dataclass(frozen=True, kw_only=True)
class UncomparedRun:
    """A run with tasks that could not be set beside earlier runs', so that a drop on them would go unseen."""

    run_id: str
    fell: bool
    """Its pass rate is below the previous run's."""
    explanation: str


@dataclass(frozen=True, kw_only=True)
class AgentHistory:
    agent: str
    points: tuple[Point, ...]
    """One for each run, oldest first."""
    earlier_runs: int
    """How many runs are left out of `points`. Trends and regressions still count them."""
    trends: tuple[Trend, ...]
    regressions: tuple[Regression, ...]
    compared_runs: int
    """How many runs share a task and a policy with an earlier run."""
    uncompared: tuple[UncomparedRun, ...]


@dataclass(frozen=True, kw_only=True)
class RunHistory:
    runs: int
    trials: int
    agents: tuple[AgentHistory, ...]
    notices: tuple[str, ...]


def read_history(
    store: Store,
    others: Iterable[Path] = (),
    *,
    agents: Collection[str] = (),
    last: int | None = None,
    rebuild: bool = False,
) -> RunHistory:
    """Build the history of the store's runs, plus those in the `others` folders."""
    file, folders = index_file(cache_folder(), store.folder), [*store.run_folders(), *others]
    file.parent.mkdir(parents=True, exist_ok=True)
    if rebuild:
        file.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            return _history(HistoryIndex(database), folders, agents, last)
    except sqlite3.DatabaseError as error:
        if rebuild:
            raise StoreError(
                f"cannot write {file} ({error}); set AGENTCOMPAT_CACHE_DIR to another folder"
            ) from None
        return read_history(store, others, agents=agents, last=last, rebuild=True)


def _history(
    index: HistoryIndex, folders: Sequence[Path], wanted: Collection[str], last: int | None
) -> RunHistory:
    samples = sorted(index.samples(dict.fromkeys(folders)), key=lambda sample: sample.started_at)
    started = {sample.run_id: sample.started_at for sample in samples}
    # A run that was copied twice, or regraded under the same policy, holds the same verdicts again.
    distinct: dict[tuple[str, str, str], AgentRun] = {}
    for sample in samples:
        key = sample.agent, sample.origin, sample.policy
        kept = distinct.get(key)
        if kept is None or sample.valid - sample.unjudged >= kept.valid - kept.unjudged:
            distinct.pop(key, None)
            distinct[key] = sample._replace(started_at=started.get(sample.origin, sample.started_at))
    by_agent = defaultdict(list)
    for sample in sorted(distinct.values(), key=lambda sample: sample.started_at):
        by_agent[sample.agent].append(sample)
    if unknown := [agent for agent in wanted if agent not in by_agent]:
        raise ConfigError(
            f"no stored run has the agent {unknown[0]!r}; they have {listed(by_agent, 12) or 'none'}"
        )
    chosen = {agent: own for agent, own in sorted(by_agent.items()) if not wanted or agent in wanted}
    advice = dict.fromkeys(filter(None, (_policy_advice(index, own) for own in chosen.values())))
    unsandboxed = (agent for agent, own in chosen.items() if not all(sample.launched for sample in own))
    return RunHistory(
        runs=len({sample.run_id for own in chosen.values() for sample in own}),
        trials=sum(
            sample.valid + sample.unfair for own in chosen.values() for sample in _latest_verdicts(own)
        ),
        agents=tuple(_agent_history(index, agent, own, last) for agent, own in chosen.items()),
        notices=(*index.notices, *advice, *words.not_sandboxed(unsandboxed)),
    )


def _agent_history(
    index: HistoryIndex, agent: str, samples: Sequence[AgentRun], last: int | None
) -> AgentHistory:
    hidden = max(0, len(samples) - last) if last else 0
    points, previous = [], None
    alike = defaultdict(list)
    for position, sample in enumerate(samples):
        if position >= hidden:
            points.append(
                Point(
                    **_totals([sample]),
                    run_id=sample.run_id,
                    started_at=datetime.fromtimestamp(sample.started_at, UTC),
                    regrade_of=sample.origin if sample.origin != sample.run_id else None,
                    changes=_changes(index, previous or sample, sample),
                    worse_than=sample.behind[0] if sample.behind else None,
                    habits={name: Share(*counts) for name, counts in sample.habits.items()},
                    activity_means=sample.activity_means,
                    habit_changes=_habit_changes(previous, sample, len(samples) - 1),
                )
            )
        if sample.valid:
            previous = sample
            alike[_setup(sample), sample.policy].append(sample)
    rated = [sample for sample in _latest_verdicts(samples) if sample.valid]
    return AgentHistory(
        agent=agent,
        points=tuple(points),
        earlier_runs=hidden,
        trends=tuple(
            Trend(**_totals(own), run_ids=tuple(each.run_id for each in own)) for own in alike.values()
        ),
        regressions=_regressions(index, rated),
        compared_runs=len(rated) - len(_comparable(rated)),
        uncompared=tuple(_uncompared(index, rated)),
    )


def _latest_verdicts(samples: Iterable[AgentRun]) -> list[AgentRun]:
    """Keep only the latest verdicts of a run that was regraded."""
    return list({sample.origin: sample for sample in samples}.values())


def _totals(samples: Sequence[AgentRun]) -> dict[str, Any]:
    passed, valid = sum(sample.passed for sample in samples), sum(sample.valid for sample in samples)
    cost = total([sample.cost_usd for sample in samples])
    return {
        "agent_version": samples[0].agent_version,
        "model": samples[0].model,
        "instructions": samples[0].instructions,
        "policy": samples[0].policy,
        "passed": passed,
        "valid": valid,
        "unjudged": sum(sample.unjudged for sample in samples),
        "unfair": sum(sample.unfair for sample in samples),
        "pass_rate": passed / valid if valid else None,
        "interval": wilson_interval(passed, valid) if valid else None,
        "cost_per_success_usd": cost / passed if passed and cost is not None else None,
    }


def _changes(index: HistoryIndex, before: AgentRun, after: AgentRun) -> Changes:
    if before.conditions == after.conditions:
        return Changes()
    return changes_between(index.conditions(before.conditions), index.conditions(after.conditions))


def _habit_changes(before: AgentRun | None, after: AgentRun, looks: int) -> str:
    if before is None or before.task_names != after.task_names:
        return ""
    return changes_sentence(compare_habits(before.habits, after.habits, looks))


def _regressions(index: HistoryIndex, samples: Sequence[AgentRun]) -> tuple[Regression, ...]:
    all_series = _comparable(samples)
    found = [each for series in all_series for each in _drops(index, series, looks=len(samples) - 1)]
    found += _falls_behind(index, samples, firsts={series[0].run_id for series in all_series})
    by_run = {regression.run_id: regression for regression in found}
    return tuple(by_run[sample.run_id] for sample in samples if sample.run_id in by_run)


def _drops(index: HistoryIndex, series: Sequence[AgentRun], looks: int) -> Iterator[Regression]:
    for position, pairs in find_shifts([sample.scores for sample in series], looks):
        if (difference := mean_difference(pairs)) < 0:
            before, sample = series[position - 1 : position + 1]
            finding = f"its pass rate fell by {words.points(difference)} after run {before.run_id}"
            yield _regression(index, before, sample, None, difference, finding)


def _falls_behind(
    index: HistoryIndex, samples: Sequence[AgentRun], firsts: Collection[str]
) -> Iterator[Regression]:
    """A run with a new policy, as after HEAD moved, can be compared only with its own baseline."""
    for position, (before, sample) in enumerate(pairwise(samples), 1):
        if not sample.behind or before.behind or sample.run_id not in firsts:
            continue
        # Some runs miss a real gap, so one that was reported recently is not reported again.
        recent = samples[max(0, position - _RECENT_RUNS) : position]
        if not any(each.behind and _setup(each) == _setup(sample) for each in recent):
            baseline, difference = sample.behind
            finding = f"it fell {words.points(difference)} behind the baseline, {baseline}"
            yield _regression(index, before, sample, baseline, difference, finding)


def _setup(sample: AgentRun) -> tuple[str | None, ...]:
    return sample.agent_version, sample.model, sample.instructions


def _regression(
    index: HistoryIndex,
    before: AgentRun,
    sample: AgentRun,
    baseline: str | None,
    difference: float,
    finding: str,
) -> Regression:
    changes = _changes(index, before, sample)
    differed = explanations.what_differed(changes) or "nothing that is recorded"
    explanation = f"{sample.agent} regressed in run {sample.run_id}: {finding}. What differed: {differed}."
    explanation = f"{explanation} {_habit_changes(before, sample, looks=1)}".rstrip()
    if sample.unjudged:
        explanation += (
            f" {words.unjudged(sample.unjudged)}; `agentcompat regrade {sample.run_id}` tries again."
        )
    return Regression(
        run_id=sample.run_id,
        baseline=baseline,
        difference=difference,
        changes=changes,
        explanation=explanation,
    )


def _comparable(samples: Iterable[AgentRun]) -> list[list[AgentRun]]:
    """Groups of runs that can be compared, because they share a task under one policy."""
    series: list[list[AgentRun]] = []
    home: dict[str, int] = {}
    for sample in samples:
        number = next((home[task] for task in sample.scores if task in home), len(series))
        if number == len(series):
            series.append([])
        series[number].append(sample)
        home.update(dict.fromkeys(sample.scores, number))
    return series


def _uncompared(index: HistoryIndex, samples: Sequence[AgentRun]) -> Iterator[UncomparedRun]:
    seen: set[str] = set()
    for before, sample in pairwise(samples):
        seen.update(before.scores)
        if not (fresh := sample.scores.keys() - seen):
            continue
        changes, wholly = _changes(index, before, sample), len(fresh) == len(sample.scores)
        if not (wholly or changes.policy):  # tasks were only added
            continue
        scope = "" if wholly else f" on {len(fresh):,} of its {len(sample.scores):,} tasks"
        why = f"the policy differs in: {', '.join(changes.policy)}" if changes.policy else "its tasks are new"
        yield UncomparedRun(
            run_id=sample.run_id,
            fell=sample.passed / sample.valid < before.passed / before.valid,
            explanation=f"{sample.agent} went from {before.passed:,}/{before.valid:,} to {sample.passed:,}/"
            f"{sample.valid:,} in run {sample.run_id}, which was not compared{scope}, as {why}.",
        )


def _policy_advice(index: HistoryIndex, samples: Sequence[AgentRun]) -> str | None:
    """Name a run whose verdicts cannot be set beside the newest ones."""
    *earlier, newest = [sample for sample in _latest_verdicts(samples) if sample.valid] or samples[:1]
    for sample in {sample.policy: sample for sample in reversed(earlier)}.values():
        if (changes := _changes(index, sample, newest)).policy:
            return f"Runs {sample.run_id} and {newest.run_id}: {explanations.policy_advice(changes, sample.run_id)}"
    return None
