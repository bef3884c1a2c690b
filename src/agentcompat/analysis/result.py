"""The analysis of a run: the one object that every report shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from agentcompat.analysis import headlines, words
from agentcompat.analysis.comparison import Comparison, compare
from agentcompat.analysis.metrics import METRICS
from agentcompat.analysis.recommendation import Recommendation, recommend
from agentcompat.analysis.shared_failures import SharedFailure, find_shared_failures
from agentcompat.analysis.summary import AgentSummary, summarise
from agentcompat.analysis.tags import TagResult, split_by_tag
from agentcompat.records.run import Plan, Run
from agentcompat.records.trial import Outcome, Role, Trial
from agentcompat.stats.sequential import PairId, trial_order

ExitStatus = Literal[0, 1, 2]


@dataclass(frozen=True, kw_only=True)
class Result:
    run: Run
    status: ExitStatus
    headline: str
    """The decision, in a sentence or a few: why the status is what it is, and the recommendation."""
    recommendation: Recommendation = field(default_factory=Recommendation)
    agents: tuple[AgentSummary, ...]
    comparisons: tuple[Comparison, ...]
    tags: tuple[TagResult, ...] = ()
    shared_failures: tuple[SharedFailure, ...] = ()
    notices: tuple[str, ...]
    compared: tuple[Plan, Plan] | None = None
    """For `compare`, the two runs. `run` then holds the trials of both, the first's as baselines."""

    @property
    def verdict(self) -> str:
        return ("PASS", "FAIL", "ERROR")[self.status]

    @property
    def ranked_agents(self) -> list[AgentSummary]:
        """The best first, and last those that have no rank."""
        ranks: dict[str | None, int] = {each.agent: each.rank for each in self.recommendation.ranking}
        return sorted(self.agents, key=lambda agent: ranks.get(agent.agent, len(self.agents)))


def analyse(run: Run) -> Result:
    plan, trials = run.plan, trials_by_agent(run.trials)
    roles: dict[str | None, Role] = {agent: plan.role(agent) for agent in plan.agents}
    roles |= {agent: own[0].role for agent, own in trials.items() if agent not in roles}
    agents = tuple(summarise(agent, role, trials[agent]) for agent, role in roles.items())
    comparisons = compare_with_baseline(plan, trials)
    advice = Recommendation() if plan.shard else recommend(agents, trials, comparisons, _order(plan))

    headline = headlines.trials_headline(agents)
    outcomes = {(agent.role, outcome) for agent in agents for outcome in agent.outcomes}
    if plan.shard:
        status = _status_of_shard(outcomes, plan.gate)
        headline += f" This is shard {plan.shard[0]} of {plan.shard[1]}: `report` on them all decides."
    elif plan.gate == "regression" and comparisons:
        status, headline = (
            regression_status(comparisons),
            headlines.regression_headline(comparisons, advice.about),
        )
    else:
        candidates = [agent for agent in agents if agent.role == "candidate"]
        status = _status_of_all(outcomes) if candidates and all(each.valid for each in candidates) else 2
    tags = split_by_tag(plan.tags, trials, agents, comparisons, _order(plan))
    return Result(
        run=run,
        status=status,
        headline=headlines.whole_headline(tags, headline, advice.text),
        recommendation=advice,
        agents=agents,
        comparisons=comparisons,
        tags=tags,
        shared_failures=() if plan.shard else find_shared_failures(run.trials),
        notices=(*plan.notices, *words.not_sandboxed(unsandboxed_agents(run.trials))),
    )


def compare_with_baseline(
    plan: Plan, trials: Mapping[str | None, Sequence[Trial]], metrics: Collection[str] = METRICS
) -> tuple[Comparison, ...]:
    if not plan.baseline or plan.shard:
        return ()
    order = _order(plan)
    return tuple(
        compare(
            plan.baseline,
            name,
            trials,
            candidates=len(plan.candidates),
            order=order,
            metrics=metrics,
            max_increase=plan.max_increase,
        )
        for name in plan.candidates
    )


def _order(plan: Plan) -> list[PairId] | None:
    return trial_order(plan.tasks, plan.trials) if plan.stop_when_decided else None


def trials_by_agent(trials: Iterable[Trial]) -> defaultdict[str | None, list[Trial]]:
    grouped = defaultdict(list)
    for trial in trials:
        grouped[trial.agent].append(trial)
    return grouped


def unsandboxed_agents(trials: Iterable[Trial]) -> list[str | None]:
    return [trial.agent for trial in trials if not trial.environment.launched]


def regression_status(comparisons: Sequence[Comparison]) -> ExitStatus:
    if any(not each.enough_trials or each.limits("unknown") for each in comparisons):
        return 2
    return 1 if any(each.conclusion == "worse" or each.limits("exceeded") for each in comparisons) else 0


def _status_of_all(outcomes: set[tuple[Role, Outcome]]) -> ExitStatus:
    if any(outcome not in ("PASS", "CONTRACT_FAIL") for _, outcome in outcomes):
        return 2
    return 1 if ("candidate", "CONTRACT_FAIL") in outcomes else 0


def _status_of_shard(outcomes: set[tuple[Role, Outcome]], gate: str) -> ExitStatus:
    if gate == "all":
        return _status_of_all(outcomes)
    return 2 if any(outcome in ("INFRA_ERROR", "NOT_RUN") for _, outcome in outcomes) else 0
