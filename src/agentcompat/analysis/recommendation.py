"""Which agent to use, claiming only what the intervals support."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb, inf
from typing import NamedTuple

from agentcompat.analysis import explanations
from agentcompat.analysis.comparison import Comparison, compare
from agentcompat.analysis.metrics import SAVINGS, TOLERATED_DROP
from agentcompat.analysis.summary import AgentSummary
from agentcompat.common.text import listed
from agentcompat.records.trial import Trial
from agentcompat.stats.sequential import PairId


@dataclass(frozen=True, kw_only=True)
class RankedAgent:
    agent: str
    rank: int
    """From 1. Agents with the same figures share a rank."""
    beaten_by: str | None
    """An agent that both passes more and costs less, each beyond chance."""


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    agent: str | None = None
    """None where the trials do not settle the choice."""
    text: str = ""
    """Empty where they are too few to say anything."""
    about: tuple[str, str] | None = None
    """The two agents that the text compares."""
    ranking: tuple[RankedAgent, ...] = ()


class _Choice(NamedTuple):
    agent: str
    saves: str | None = None
    """The metric on which it beats all those that may pass as often."""
    settled: bool = False


class _PairwiseComparisons:
    """Compares any two agents, on demand."""

    def __init__(
        self,
        trials: Mapping[str | None, Sequence[Trial]],
        agents: int,
        with_baseline: Sequence[Comparison],
        order: Sequence[PairId] | None,
    ) -> None:
        self._trials, self._order = trials, order
        self._known = {(each.baseline, each.candidate): each for each in with_baseline}
        self._gated, self._all_pairs = set(self._known), comb(agents, 2)

    def __call__(self, agent: str, against: str) -> Comparison:
        if (against, agent) not in self._known:
            # Reuse the gate's significance level for a pair that it tested, so that the two agree.
            tests = len(self._gated) if (agent, against) in self._gated else self._all_pairs
            self._known[against, agent] = compare(
                against, agent, self._trials, candidates=tests, order=self._order, metrics=SAVINGS
            )
        return self._known[against, agent]


def recommend(
    agents: Sequence[AgentSummary],
    trials: Mapping[str | None, Sequence[Trial]],
    with_baseline: Sequence[Comparison],
    order: Sequence[PairId] | None,
) -> Recommendation:
    rated = {agent.agent: agent for agent in sorted(agents, key=_merit) if agent.agent and agent.valid}
    if len(rated) < 2:
        return Recommendation()
    pairs = _PairwiseComparisons(trials, len(rated), with_baseline, order)
    over_limit = {each.candidate for each in with_baseline if each.limits("exceeded")}
    eligible = {name: agent for name, agent in rated.items() if name not in over_limit}
    choice = _choose(eligible, pairs) if len(eligible) > 1 else None
    chosen = choice.agent if choice and choice.settled else None
    ranking = _ranking(rated, chosen, pairs)
    if choice is None:
        return Recommendation(ranking=ranking)

    baseline = next((name for name, agent in eligible.items() if agent.role == "baseline"), None)
    rival = next(name for name in eligible if name != choice.agent)
    keep = choice.agent == baseline
    shown = pairs(rival, choice.agent) if keep else pairs(choice.agent, baseline or rival)
    if not shown.enough_trials:
        return Recommendation(ranking=ranking)
    advice = f"{'Keep' if keep else 'Use'} {choice.agent}"
    if choice.saves and not choice.settled:
        advice += " if the saving is worth the risk of passing less often"
    elif not choice.settled:
        advice = "No agent is clearly the best choice"
        if shown.conclusion == "undecided" and not shown.metrics["cost_usd"].interval and len(rated) == 2:
            return Recommendation(ranking=ranking)  # there is nothing to add to "undecided"
    return Recommendation(
        agent=chosen,
        text=" ".join([explanations.trade_off(shown), f"{advice}.", *_ranking_sentences(ranking)]),
        about=(shown.baseline, shown.candidate),
        ranking=ranking,
    )


def _merit(agent: AgentSummary) -> tuple[float, float]:
    return -(agent.pass_rate or 0), _price(agent, "cost_usd")


def _price(agent: AgentSummary, metric: str) -> float:
    """Cost or time per success, so that failing quickly is no saving."""
    mean = agent.mean_cost_usd if metric == "cost_usd" else agent.mean_seconds
    return mean / agent.pass_rate if mean is not None and agent.pass_rate else inf


def _choose(agents: Mapping[str, AgentSummary], pairs: _PairwiseComparisons) -> _Choice | None:
    """Passing comes first. Among those that may pass as often as the leader, cost decides, and then time."""
    leader, *others = agents
    if not agents[leader].passed:
        return None
    contenders = [leader, *(name for name in others if pairs(leader, name).conclusion != "better")]
    if len(contenders) == 1:
        return _Choice(leader, settled=True)
    for metric in SAVINGS:
        cheapest = min(contenders, key=lambda name: _price(agents[name], metric))
        against = [pairs(cheapest, name) for name in contenders if name != cheapest]
        if all(_saves(each, metric) for each in against):
            return _Choice(cheapest, metric, all(each.interval[0] >= -TOLERATED_DROP for each in against))
    return _Choice(min(contenders, key=lambda name: _price(agents[name], "cost_usd")))


def _saves(comparison: Comparison, metric: str) -> bool:
    if not comparison.enough_trials or comparison.conclusion == "worse":
        return False
    return comparison.direction(metric) == "lower" and comparison.direction("cost_usd") != "higher"


def _ranking(
    agents: Mapping[str, AgentSummary], chosen: str | None, pairs: _PairwiseComparisons
) -> tuple[RankedAgent, ...]:
    def beats(winner: str, loser: str) -> bool:
        ours, theirs = agents[winner], agents[loser]
        # Most pairs are ruled out by their plain figures, which saves testing them all.
        if _merit(ours)[0] >= _merit(theirs)[0] or ours.mean_cost_usd is None or theirs.mean_cost_usd is None:
            return False
        if ours.mean_cost_usd >= theirs.mean_cost_usd:
            return False
        found = pairs(winner, loser)
        return found.conclusion == "better" and found.direction("cost_usd") == "lower"

    ranked, rest = [chosen] if chosen else [], {name: each for name, each in agents.items() if name != chosen}
    while rest:
        ranked.append(_next_best(rest, pairs))
        del rest[ranked[-1]]
    figures = [(name == chosen, *_merit(agents[name])) for name in ranked]
    return tuple(
        RankedAgent(
            agent=name,
            rank=1 + figures.index(own),
            beaten_by=next((other for other in ranked if beats(other, name)), None),
        )
        for name, own in zip(ranked, figures, strict=True)
    )


def _next_best(agents: Mapping[str, AgentSummary], pairs: _PairwiseComparisons) -> str:
    """The agent that passes most, unless another passes nearly as often and is significantly cheaper."""
    leader = next(iter(agents))
    least_rate = (agents[leader].pass_rate or 0) - TOLERATED_DROP
    for name, agent in sorted(agents.items(), key=lambda entry: _price(entry[1], "cost_usd")):
        if _price(agent, "cost_usd") >= _price(agents[leader], "cost_usd"):
            break
        if (agent.pass_rate or 0) >= least_rate and _saves(pairs(name, leader), "cost_usd"):
            return name
    return leader


def _ranking_sentences(ranking: Sequence[RankedAgent]) -> list[str]:
    if len(ranking) < 3:
        return []
    sentences = [f"Ranking: {listed(each.agent for each in ranking)}."]
    if beaten := [f"{each.agent} (by {each.beaten_by})" for each in ranking if each.beaten_by]:
        sentences.append(f"Beaten on both pass rate and cost: {listed(beaten, 3)}.")
    return sentences
