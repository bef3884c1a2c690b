"""Findings as sentences and figures, worded once so that all reports agree."""

from collections.abc import Iterable, Sequence

from agentcompat.analysis.comparison import Comparison
from agentcompat.analysis.conditions import Changes
from agentcompat.analysis.summary import AgentSummary
from agentcompat.common.text import counted, listed
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.dependency import DependencyChange
from agentcompat.records.trial import Outcome
from agentcompat.stats.rates import Interval

OUTCOMES: dict[Outcome, str] = {
    "PASS": "passed",
    "CONTRACT_FAIL": "failed a check",
    "AGENT_ERROR": "crashed or gave up",
    "TIMEOUT": "ran out of time",
    "INFRA_ERROR": "had no fair chance",
    "NOT_RUN": "did not run",
}
COST_SOURCES = {
    "agent": "the agent's own figure",
    "contract": "the contract's prices",
    "genai-prices": "genai-prices",
}


def name(agent: str | None) -> str:
    return "the change" if agent is None else agent


def percent(rate: float | None) -> str:
    if rate is None:
        return "-"
    # Rounding must not turn "nearly all" into "all".
    return f"{min(max(rate, 0.01), 0.99) if 0 < rate < 1 else rate:.0%}"


def percent_range(interval: Interval | None) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}" if interval else "-"


def points(difference: float) -> str:
    return counted(round(abs(difference) * 100), "point")


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds:.1f} s" if seconds < 90 else f"{seconds / 60:.1f} min"


def cost_basis(agent: AgentSummary) -> str:
    """Where an agent's cost comes from, or why there is none."""
    if agent.unpriced:
        return f"unknown for {agent.unpriced:,} of {counted(agent.valid, 'trial')}"
    sources = " and ".join(COST_SOURCES[source] for source in agent.cost_sources)
    equivalent = "the API's equivalent, under a subscription" if agent.subscription else ""
    return "; ".join(filter(None, (sources and f"from {sources}", equivalent)))


def dependency_change(change: DependencyChange) -> str:
    versions = " -> ".join(filter(None, (change.before, change.after)))
    alias = change.alias and f"as {change.alias}"
    place = f"({change.ecosystem}, {change.file}{'' if change.direct else ', locked'})"
    return " ".join(filter(None, (change.kind, change.name, alias, versions, place)))


def behaviour_differences(behaviour: Behaviour) -> list[str]:
    """Each way in which the two patches were seen to differ, probes aside."""
    baseline, candidate = behaviour.baseline, behaviour.candidate
    theirs, ours = (
        behaviour.baseline_tests_failing_on_candidate,
        behaviour.candidate_tests_failing_on_baseline,
    )
    found = {
        f"tests that fail only for {candidate}": behaviour.failing_tests.only_candidate,
        f"tests that fail only for {baseline}": behaviour.failing_tests.only_baseline,
        f"{baseline}'s new tests that fail on {candidate}'s code": theirs,
        f"{candidate}'s new tests that fail on {baseline}'s code": ours,
        f"files that only {candidate} changed": behaviour.files.only_candidate,
        f"files that only {baseline} changed": behaviour.files.only_baseline,
        f"dependencies that only {candidate} changed": behaviour.dependencies.only_candidate,
        f"dependencies that only {baseline} changed": behaviour.dependencies.only_baseline,
    }
    return [f"{label}: {listed(names)}" for label, names in found.items() if names]


def explain(comparison: Comparison) -> list[str]:
    """A comparison in full. The first sentence can stand alone."""
    sentences = [_finding(comparison)]
    if comparison.difference is not None:
        sentences += _limits(comparison)
    if comparison.changes.environment:
        sentences.append(f"What differed: {what_differed(comparison.changes)}.")
    if comparison.changes.policy:
        sentences.append(policy_advice(comparison.changes))
    return sentences


def what_differed(changes: Changes, most: int = 8) -> str:
    return listed(changes.environment, most)


def policy_advice(changes: Changes, run: str = "RUN") -> str:
    tasks, parts = listed(changes.other_policy_tasks), ", ".join(changes.policy)
    advice = [f"Verdicts on {tasks} are not pooled or compared, as the policy differs in: {parts}."]
    if "commit" in changes.policy:
        advice.append(
            "A patch belongs to its commit, so give each task a `commit` to compare runs over time."
        )
    advice.append(f"`agentcompat regrade {run}` judges stored patches by today's contract, with no agent.")
    return " ".join(advice)


def _finding(comparison: Comparison) -> str:
    baseline, candidate, difference = comparison.baseline, comparison.candidate, comparison.difference
    if difference is None:
        return f"{candidate} and {baseline} cannot be compared: no task has comparable trials of both."
    low, high = (round(end * 100) for end in comparison.interval)
    interval = f"interval {low:+} to {high:+}"
    if comparison.conclusion != "undecided":
        return (
            f"{candidate} is {comparison.conclusion} than {baseline} on these tasks, "
            f"by {points(difference)} ({interval})."
        )
    standing = f"{points(difference)} {'ahead of' if difference > 0 else 'behind'}"
    return f"Undecided: {candidate} is {standing if difference else 'level with'} {baseline} ({interval})."


def _limits(comparison: Comparison) -> list[str]:
    sentences = [detectable(comparison.detectable_drop)]
    if comparison.conclusion == "undecided":
        sentences.insert(0, "This does not show that the two are equal.")
    elif comparison.sequential:
        sentences = [
            "The run could stop early, which tends to overstate a gap; the interval allows for that."
        ]
    if comparison.more_trials:
        more = counted(comparison.more_trials, "more trial")
        sentences.append(f"If the gap is real, about {more} of each task would show it.")
    if comparison.beyond_these_tasks != "undecided":
        sentences.append(f"Expect it to be {comparison.beyond_these_tasks} on other work like this too.")
    else:
        advice = (
            f"; about {counted(comparison.more_tasks, 'more task')} might" if comparison.more_tasks else ""
        )
        tasks = counted(comparison.tasks, "task")
        sentences.append(f"{tasks} cannot tell which is better on other work like this{advice}.")
    return sentences


def detectable(drop: float | None) -> str:
    if drop is None:
        return "With so few trials, no drop could be detected, however large."
    return f"The smallest drop that these trials can detect is about {points(drop)}."


def regression_headline(comparisons: Sequence[Comparison]) -> str:
    worse = [_finding(comparison) for comparison in comparisons if comparison.conclusion == "worse"]
    if starved := [comparison.candidate for comparison in comparisons if not comparison.enough_trials]:
        return " ".join([f"Too few trials were valid and comparable to judge {listed(starved)}.", *worse])
    if worse:
        return " ".join(worse)
    if drops := [each.detectable_drop or 1 for each in comparisons if each.conclusion == "undecided"]:
        return f"Undecided: a drop of less than about {points(max(drops))} could have gone unseen."
    return " ".join(map(_finding, comparisons))


def trials_headline(agents: Sequence[AgentSummary]) -> str:
    clauses = []
    for agent in agents:
        counts = {outcome: agent.outcomes[outcome] for outcome in OUTCOMES if outcome in agent.outcomes}
        if agent.role == "baseline" and counts.keys() <= {"PASS", "CONTRACT_FAIL"}:
            continue
        who = "The change" if agent.agent is None else agent.agent
        if counts == {"CONTRACT_FAIL": 1}:
            clauses.append(f"{who} failed {listed(agent.failed_checks) or 'a check'}.")
        elif len(counts) == 1:
            ((outcome, times),) = counts.items()
            clauses.append(f"{who} {OUTCOMES[outcome]}{f' in all {times:,} trials' if times > 1 else ''}.")
        elif counts:
            parts = ", ".join(f"{times:,} {OUTCOMES[outcome]}" for outcome, times in counts.items())
            clauses.append(f"Of {who}'s {sum(counts.values()):,} trials, {parts}.")
    return " ".join(clauses) or "No candidate has a trial."


def not_sandboxed(agents: Iterable[str | None]) -> tuple[str, ...]:
    """A notice, if any of these agents, which worked elsewhere, has a name. A check's author has none."""
    names = listed(dict.fromkeys(filter(None, agents)))
    notice = f"Not sandboxed by agentcompat: {names}. The work was done elsewhere, and only judged here."
    return (notice,) if names else ()
