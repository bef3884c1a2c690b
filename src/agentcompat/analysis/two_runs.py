"""One stored run against another."""

from agentcompat.analysis import headlines, words
from agentcompat.analysis.comparison import compare
from agentcompat.analysis.recommendation import Recommendation, recommend
from agentcompat.analysis.result import Result, regression_status, trials_by_agent, unsandboxed_agents
from agentcompat.analysis.summary import summarise
from agentcompat.analysis.tags import split_by_tag
from agentcompat.common.errors import ConfigError
from agentcompat.common.text import listed
from agentcompat.records.run import Run
from agentcompat.records.trial import Role, Trial
from agentcompat.stats.sequential import trial_order


def compare_runs(
    first: Run, second: Run, baseline: str | None = None, candidate: str | None = None
) -> Result:
    """Compare the agents of the same name in two runs, or else `baseline` with `candidate`."""
    ids = first.plan.run_id, second.plan.run_id
    labels = ids if ids[0] != ids[1] else ("first", "second")
    matches = _matches(first, second, baseline, candidate)
    names = [(f"{old}@{labels[0]}", f"{new}@{labels[1]}") for old, new in matches]
    trials: list[Trial] = []
    for (old, new), (old_name, new_name) in zip(matches, names, strict=True):
        trials += _renamed(first, old, old_name, "baseline") + _renamed(second, new, new_name, "candidate")
    grouped = trials_by_agent(trials)
    tasks = tuple(dict.fromkeys(trial.task for trial in trials))
    # A run that stopped early because of its results needs the sequential test.
    early = any(trial.stopped == "decided" for trial in trials)
    order = trial_order(tasks, max(trial.attempt for trial in trials)) if early else None
    limits = second.plan.max_increase
    comparisons = tuple(
        compare(old, new, grouped, candidates=len(names), order=order, max_increase=limits)
        for old, new in names
    )
    agents = tuple(summarise(name, own[0].role, own) for name, own in grouped.items())
    # There is nothing to recommend when an agent is compared with its own earlier run.
    rivals = len(matches) == 1 and matches[0][0] != matches[0][1]
    advice = recommend(agents, grouped, comparisons, order) if rivals else Recommendation()

    notices = []
    for run, other, used in zip((first, second), (second, first), zip(*matches, strict=True), strict=True):
        alone = {trial.task for trial in run.trials} - {trial.task for trial in other.trials}
        left_out = [*(agent for agent in _agents(run) if agent not in used), *sorted(alone)]
        if left_out:
            notices.append(f"Not compared, of run {run.plan.run_id}: {listed(left_out)}.")
    plan = {
        "run_id": "..".join(ids),
        "gate": "regression",
        "baseline": names[0][0],
        "candidates": tuple(new for _, new in names),
        "tasks": tasks,
        "stop_when_decided": early,
    }
    tags = split_by_tag(first.plan.tags | second.plan.tags, grouped, agents, comparisons, order)
    reason = headlines.regression_headline(comparisons, advice.about)
    return Result(
        run=Run(second.folder, second.plan.model_copy(update=plan), tuple(trials)),
        status=regression_status(comparisons),
        headline=headlines.whole_headline(tags, reason, advice.text),
        recommendation=advice,
        agents=agents,
        comparisons=comparisons,
        tags=tags,
        notices=(*notices, *words.not_sandboxed(unsandboxed_agents(trials))),
        compared=(first.plan, second.plan),
    )


def _agents(run: Run) -> dict[str, Role]:
    return {words.name(trial.agent): trial.role for trial in run.trials}


def _matches(first: Run, second: Run, baseline: str | None, candidate: str | None) -> list[tuple[str, str]]:
    if baseline is None and candidate is None:
        olds = _agents(first)
        if same := [(name, name) for name in _agents(second) if name in olds]:
            return same
    return [
        (
            _chosen(first, baseline, candidate, "--baseline"),
            _chosen(second, candidate, baseline, "--candidate"),
        )
    ]


def _chosen(run: Run, named: str | None, counterpart: str | None, option: str) -> str:
    agents = _agents(run)
    if not agents:
        raise ConfigError(f"run {run.plan.run_id} has no trials; choose another from `agentcompat history`")
    if named is None and len(agents) == 1:
        return next(iter(agents))
    if (wanted := named or counterpart) and wanted in agents:
        return wanted
    problem = f"has no agent {named!r}" if named else "has several agents, and none is in the other run"
    raise ConfigError(f"run {run.plan.run_id} {problem}; give {option} one of {listed(agents, 12)}")


def _renamed(run: Run, agent: str, name: str, role: Role) -> list[Trial]:
    own = (trial for trial in run.trials if words.name(trial.agent) == agent)
    return [trial.model_copy(update={"agent": name, "role": role}) for trial in own]
