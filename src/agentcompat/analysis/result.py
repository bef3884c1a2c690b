"""What a run comes to: the one object that every report shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from agentcompat.analysis import words
from agentcompat.analysis.comparison import Comparison, compare
from agentcompat.analysis.summary import AgentSummary, summarise
from agentcompat.records.run import Run
from agentcompat.records.trial import Role, Trial
from agentcompat.stats.sequential import trial_order

ExitStatus = Literal[0, 1, 2]


@dataclass(frozen=True, kw_only=True)
class Result:
    run: Run
    status: ExitStatus
    headline: str
    """The decision, in a sentence or a few."""
    agents: tuple[AgentSummary, ...]
    comparisons: tuple[Comparison, ...]
    notices: tuple[str, ...]

    @property
    def verdict(self) -> str:
        return ("PASS", "FAIL", "ERROR")[self.status]


def analyse(run: Run) -> Result:
    plan, trials = run.plan, trials_by_agent(run.trials)
    roles: dict[str | None, Role] = {plan.baseline: "baseline"} if plan.baseline else {}
    roles |= dict.fromkeys(plan.candidates, "candidate")
    # Other kinds of run store what they are given, so no trial of theirs can be missing.
    planned = dict.fromkeys(roles, len(plan.tasks) * plan.trials if plan.kind in ("run", "regrade") else 0)
    roles |= {agent: own[0].role for agent, own in trials.items() if agent not in roles}

    comparisons: list[Comparison] = []
    if baseline := plan.baseline:
        order = trial_order(plan.tasks, plan.trials) if plan.stop_when_decided else None
        comparisons = [
            compare(
                baseline, name, trials, candidates=len(plan.candidates), planned=planned[name], order=order
            )
            for name in plan.candidates
        ]
    decided: set[str | None] = {
        each.candidate for each in comparisons if each.sequential and each.conclusion != "undecided"
    }
    if decided and len(decided) == len(comparisons):
        decided.add(plan.baseline)
    agents = tuple(
        summarise(agent, role, trials[agent], planned=planned.get(agent, 0), decided=agent in decided)
        for agent, role in roles.items()
    )

    if plan.gate == "regression" and comparisons:
        status, headline = regression_status(comparisons), words.regression_headline(comparisons)
    else:
        status, headline = _status_of_all(agents), words.trials_headline(agents)
    return Result(
        run=run,
        status=status,
        headline=headline,
        agents=agents,
        comparisons=tuple(comparisons),
        notices=plan.notices,
    )


def trials_by_agent(trials: Iterable[Trial]) -> defaultdict[str | None, list[Trial]]:
    grouped = defaultdict(list)
    for trial in trials:
        grouped[trial.agent].append(trial)
    return grouped


def regression_status(comparisons: Sequence[Comparison]) -> ExitStatus:
    if not all(comparison.enough_trials for comparison in comparisons):
        return 2
    return 1 if any(comparison.conclusion == "worse" for comparison in comparisons) else 0


def _status_of_all(agents: Sequence[AgentSummary]) -> ExitStatus:
    candidates = [agent for agent in agents if agent.role == "candidate"]
    if not candidates or not all(agent.valid for agent in candidates):
        return 2
    if any(agent.outcomes.keys() - {"PASS", "CONTRACT_FAIL"} for agent in agents):
        return 2
    return 1 if any(agent.passed < agent.valid for agent in candidates) else 0
