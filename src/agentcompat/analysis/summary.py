"""How one agent did in one run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from agentcompat.analysis.activity import ActivitySummary, summarise_activity
from agentcompat.records.trial import Outcome, Role, Trial
from agentcompat.stats.rates import (
    Interval,
    Score,
    cost_per_success_interval,
    interval_beyond_these_tasks,
    pass_all_k,
    pass_at_k,
    tally,
    wilson_interval,
)

Amount = TypeVar("Amount", int, float)

_USUAL_K = (1, 2, 3, 5, 10)


@dataclass(frozen=True, kw_only=True)
class AgentSummary:
    """What is unknown is None, never 0."""

    agent: str | None
    role: Role
    passed: int
    valid: int
    """The trials that enter rates."""
    unjudged: int
    """How many valid trials have a patch that could not be judged. They count as not passed."""
    pass_rate: float | None
    interval: Interval | None
    interval_beyond_these_tasks: Interval | None
    pass_at_k: dict[int, float]
    pass_all_k: dict[int, float]
    outcomes: dict[Outcome, int]
    needs_review: int
    """Failed trials in which all that is wrong is a change to what existing tests expect."""
    spared: int
    """Planned trials that were not needed, since the comparison was decided. They have no outcome."""
    failed_checks: dict[str, int]
    causes: dict[str, int]
    retries: int
    mean_seconds: float | None
    input_tokens: int | None
    cached_input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    mean_cost_usd: float | None
    """The mean over valid trials."""
    cost_per_success_usd: float | None
    """The cost of all valid trials, failed ones included, for each that passed."""
    cost_per_success_interval: Interval | None
    unpriced: int
    """Valid trials whose cost is unknown."""
    cost_sources: tuple[str, ...]
    subscription: bool
    """The costs are what the API would have charged."""
    activity: ActivitySummary


def scores_by_task(trials: Iterable[Trial]) -> dict[str, Score]:
    return tally((trial.task, trial.outcome == "PASS") for trial in trials if trial.rated)


def total(amounts: Sequence[Amount | None]) -> Amount | None:
    """The sum, or None if any amount is unknown."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known and len(known) == len(amounts) else None


def summarise(agent: str | None, role: Role, trials: Sequence[Trial]) -> AgentSummary:
    valid = [trial for trial in trials if trial.rated]
    outcomes = Counter(trial.outcome for trial in trials if not trial.needless)
    passed = outcomes["PASS"]
    scores = list(scores_by_task(valid).values())
    fewest = min((score.valid for score in scores), default=0)
    ks = sorted(k for k in {*_USUAL_K, fewest} if 0 < k <= fewest)
    seconds = [trial.execution.seconds for trial in valid if trial.execution]
    # Totals include unrated trials with a known cost, since that money was spent too.
    usages = [trial.usage for trial in trials if trial.rated or trial.usage.cost_usd is not None]
    valid_cost = total([trial.usage.cost_usd for trial in valid])
    return AgentSummary(
        activity=summarise_activity(trials),
        agent=agent,
        role=role,
        passed=passed,
        valid=len(valid),
        unjudged=sum(trial.unjudged for trial in valid),
        pass_rate=passed / len(valid) if valid else None,
        interval=wilson_interval(passed, len(valid)) if valid else None,
        interval_beyond_these_tasks=interval_beyond_these_tasks(scores) if valid else None,
        pass_at_k={k: pass_at_k(scores, k) for k in ks},
        pass_all_k={k: pass_all_k(scores, k) for k in ks},
        outcomes=dict(outcomes),
        needs_review=sum(trial.needs_review for trial in valid),
        spared=len(trials) - outcomes.total(),
        failed_checks=_most_common(
            name for trial in valid for name in {check.id for check in trial.failed_checks}
        ),
        causes=_most_common(
            trial.cause for trial in trials if trial.cause and trial.outcome == "INFRA_ERROR"
        ),
        retries=sum(trial.retries for trial in trials),
        mean_seconds=sum(seconds) / len(seconds) if seconds else None,
        input_tokens=total([usage.input_tokens for usage in usages]),
        cached_input_tokens=total([usage.cached_input_tokens for usage in usages]),
        output_tokens=total([usage.output_tokens for usage in usages]),
        cost_usd=total([usage.cost_usd for usage in usages]),
        mean_cost_usd=None if valid_cost is None else valid_cost / len(valid),
        cost_per_success_usd=valid_cost / passed if passed and valid_cost is not None else None,
        cost_per_success_interval=None if valid_cost is None else _cost_interval(valid),
        unpriced=sum(trial.usage.cost_usd is None for trial in valid),
        cost_sources=tuple(sorted({usage.cost_source for usage in usages if usage.cost_source})),
        subscription=any(usage.subscription for usage in usages),
    )


def _cost_interval(priced: Sequence[Trial]) -> Interval | None:
    costs = [trial.usage.cost_usd or 0.0 for trial in priced]
    return cost_per_success_interval(costs, [trial.outcome == "PASS" for trial in priced])


def _most_common(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(sorted(names)).most_common())
