"""Findings as sentences and figures, worded once so that all reports agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil

from agentcompat.analysis.activity_words import changes_sentence
from agentcompat.analysis.comparison import Comparison
from agentcompat.analysis.conditions import Changes
from agentcompat.analysis.metrics import MetricComparison
from agentcompat.analysis.summary import AgentSummary
from agentcompat.common.text import counted, listed
from agentcompat.common.text import percent as percent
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
# Each metric's name, and how to say that an agent uses less or more of it.
METRIC_WORDS = {
    "cost_usd": ("cost", "costs {} less", "costs {} more"),
    "seconds": ("time", "takes {} less time", "takes {} more time"),
    "output_tokens": ("output tokens", "writes {} fewer tokens", "writes {} more tokens"),
    "tool_calls": ("tool calls", "makes {} fewer tool calls", "makes {} more tool calls"),
    "changed_lines": ("changed lines", "changes {} fewer lines", "changes {} more lines"),
}
SAVINGS = ("cost_usd", "seconds")
"""The metrics that a recommendation can rest on, in order."""
_MOST_CLAUSES = 2
_MANY_TIMES = 10
COST_SOURCES = {
    "agent": "the agent's own figure",
    "contract": "the contract's prices",
    "genai-prices": "genai-prices",
}


def name(agent: str | None) -> str:
    return "the change" if agent is None else agent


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


def dollar_range(interval: Interval | None) -> str:
    return " to ".join(map(dollars, interval)) if interval else "-"


def signed_change(ratio: float) -> str:
    return f"x{ratio:,.0f}" if ratio >= _MANY_TIMES else f"{round((ratio - 1) * 100):+,}%"


def change_range(interval: Interval | None) -> str:
    return " to ".join(map(signed_change, interval)) if interval else "too few trials"


def unjudged(patches: int) -> str:
    return f"{counted(patches, 'patch', 'patches')} could not be judged, counted as not passed"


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
    sentences = [finding(comparison)]
    if comparison.difference is not None:
        sentences += [*_limits(comparison), *metric_sentences(comparison)]
    sentences += filter(None, [changes_sentence(comparison.activity)])
    if comparison.changes.environment:
        sentences.append(f"What differed: {what_differed(comparison.changes)}.")
    if comparison.changes.policy:
        sentences.append(policy_advice(comparison.changes))
    return sentences


def metric_change(name: str, ratio: float, interval: Interval) -> str:
    """Such as "costs 42% less (31 to 51)". The interval lies to one side of 1."""
    _, less, more = METRIC_WORDS[name]
    if ratio >= _MANY_TIMES:
        return more.format(f"{ratio:,.0f} times") + f" ({interval[0]:,.1f} to {interval[1]:,.1f})"
    near, far = sorted(abs(end - 1) for end in interval)
    return (less if ratio < 1 else more).format(
        f"{abs(ratio - 1):,.0%}"
    ) + f" ({near * 100:,.0f} to {far * 100:,.0f})"


def metric_changes(comparison: Comparison, names: Iterable[str] = METRIC_WORDS) -> dict[str, str]:
    """Those that are beyond chance."""
    return {
        name: metric_change(name, metric.ratio, metric.interval)
        for name in names
        if (metric := comparison.metrics[name]).conclusion != "undecided" and metric.ratio and metric.interval
    }


def metric_sentences(comparison: Comparison) -> list[str]:
    changes = metric_changes(comparison)
    sentences = [f"It {', '.join(changes.values())}."] if changes else []
    if unsettled := [
        f"{METRIC_WORDS[name][0]} {change_range(metric.interval)}"
        for name, metric in comparison.metrics.items()
        if metric.interval and name not in changes
    ]:
        sentences.append(f"Undecided: {', '.join(unsettled)}.")
    return sentences


def limit_finding(comparison: Comparison, name: str) -> str:
    """How a candidate stands against one `max_increase`."""
    metric, label = comparison.metrics[name], METRIC_WORDS[name][0]
    limit = f"`max_increase` of {(metric.max_increase or 0) * 100:g}%"
    if metric.limit == "exceeded":
        return (
            f"{comparison.candidate} is over the {limit}: {_excess(name, metric)} than {comparison.baseline}."
        )
    if metric.limit == "unknown":
        pair = f"{comparison.candidate} and {comparison.baseline}"
        return f"The {limit} cannot be checked: too few trials of {pair} report their {label}."
    return f"{comparison.candidate} is not shown to be over the {limit}: {label} {change_range(metric.interval)}."


def _excess(name: str, metric: MetricComparison) -> str:
    if metric.ratio and metric.interval and metric.interval[0] > 1 + (metric.max_increase or 0):
        return f"it {metric_change(name, metric.ratio, metric.interval)}"
    assert metric.passing_ratio and metric.passing_interval
    return f"where both pass, it {metric_change(name, metric.passing_ratio, metric.passing_interval)}"


def trade_off(comparison: Comparison) -> str:
    """Pass rate and cost in one sentence, with time where cost does not tell the two apart."""
    metric, change = next(iter(metric_changes(comparison, SAVINGS).items()), (None, None))
    if comparison.conclusion != "undecided":
        return finding(comparison).removesuffix(".") + (f", and {change}." if change else ".")
    fewer, more = (counted(ceil(round(abs(end) * 100, 6)), "point") for end in comparison.interval)
    subject = f"Against {comparison.baseline}, {comparison.candidate}"
    if metric:
        bound = f"{fewer} fewer" if comparison.direction(metric) == "lower" else f"{more} more"
        return f"{subject} {change}, and passes at most {bound}."
    cost = comparison.metrics["cost_usd"].interval
    costs = f", and costs between {1 - cost[0]:.0%} less and {cost[1] - 1:,.0%} more" if cost else ""
    return f"{subject} passes between {fewer} fewer and {more} more{costs}."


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


def finding(comparison: Comparison) -> str:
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
    if comparison.unjudged:
        patches = counted(comparison.unjudged, "patch", "patches")
        sentences.append(f"{patches} could not be judged; the interval allows for any verdict on them.")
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


def regression_headline(comparisons: Sequence[Comparison], told: tuple[str, str] | None = None) -> str:
    """Why the gate decides as it does. The pass rates of the pair `told` are left to the recommendation."""
    untold = [each for each in comparisons if (each.baseline, each.candidate) != told]
    sentences = []
    if starved := [
        each.candidate for each in comparisons if not (each.enough_trials or each.hinges_on_unjudged)
    ]:
        sentences.append(f"Too few trials were valid and comparable to judge {listed(starved)}.")
    if hinging := [each.candidate for each in comparisons if each.hinges_on_unjudged]:
        sentences.append(
            f"Whether {listed(hinging)} got worse depends on patches that could not be judged; "
            "`agentcompat regrade` tries them again."
        )
    for each in comparisons:
        unknown = each.limits("unknown") if each.enough_trials else ()
        sentences += [limit_finding(each, name) for name in (*unknown, *each.limits("exceeded"))]
    if len(worse := [each for each in untold if each.conclusion == "worse"]) > _MOST_CLAUSES:
        sentences.append(
            f"Worse than the baseline on these tasks: {listed(each.candidate for each in worse)}."
        )
    else:
        sentences += map(finding, worse)
    if sentences or any(each.conclusion == "worse" for each in comparisons):
        return " ".join(sentences)
    if drops := {
        each.candidate: each.detectable_drop or 1 for each in untold if each.conclusion == "undecided"
    }:
        whose, drop = f" for {listed(drops)}" if told else "", points(max(drops.values()))
        sentences.append(f"Undecided{whose}: a drop of less than about {drop} could have gone unseen.")
    elif not told:
        sentences += map(finding, untold[:_MOST_CLAUSES])
    if not told:
        for each in untold[:_MOST_CLAUSES]:
            if changes := metric_changes(each, SAVINGS):
                sentences.append(f"{each.candidate} {' and '.join(changes.values())}.")
    return " ".join(sentences)


def trials_headline(agents: Sequence[AgentSummary]) -> str:
    """How the trials ended, for all agents but a baseline that only passed or failed."""
    told = [
        agent
        for agent in agents
        if agent.outcomes and (agent.role != "baseline" or agent.outcomes.keys() - {"PASS", "CONTRACT_FAIL"})
    ]
    if len(told) <= _MOST_CLAUSES:
        return " ".join(map(_endings, told)) or "No candidate has a trial."
    flawless = [name(agent.agent) for agent in told if agent.outcomes.keys() == {"PASS"}]
    if len(flawless) == len(told):
        return "Every trial of every candidate passed."
    rest = sum((Counter(agent.outcomes) for agent in told if agent.agent not in flawless), Counter[Outcome]())
    if flawless:
        return f"Only {listed(flawless)} passed every trial. Of the others' {_parts(rest)}."
    return f"Of {len(told)} agents' {_parts(rest)}."


def _endings(agent: AgentSummary) -> str:
    who = "The change" if agent.agent is None else agent.agent
    if agent.outcomes == {"CONTRACT_FAIL": 1}:
        if agent.needs_review:
            return f"{who} needs review: it changes what existing tests expect, and nothing else is wrong."
        return f"{who} failed {listed(agent.failed_checks) or 'a check'}."
    if len(agent.outcomes) == 1:
        ((outcome, times),) = agent.outcomes.items()
        return f"{who} {OUTCOMES[outcome]}{f' in all {times:,} trials' if times > 1 else ''}."
    return f"Of {who}'s {_parts(Counter(agent.outcomes))}."


def _parts(counts: Counter[Outcome]) -> str:
    parts = (f"{counts[outcome]:,} {phrase}" for outcome, phrase in OUTCOMES.items() if counts[outcome])
    return f"{counted(counts.total(), 'trial')}, {', '.join(parts)}"


def not_sandboxed(agents: Iterable[str | None]) -> tuple[str, ...]:
    """A notice, if any of these agents, which worked elsewhere, has a name. A check's author has none."""
    names = listed(dict.fromkeys(filter(None, agents)))
    notice = f"Not sandboxed by agentcompat: {names}. The work was done elsewhere, and only judged here."
    return (notice,) if names else ()
