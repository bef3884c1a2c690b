"""A comparison in sentences, worded once so that all reports agree."""

from collections.abc import Iterable
from math import ceil

from agentcompat.analysis.activity_words import changes_sentence
from agentcompat.analysis.comparison import Comparison
from agentcompat.analysis.conditions import Changes
from agentcompat.analysis.metrics import SAVINGS, TOLERATED_DROP, MetricComparison
from agentcompat.analysis.words import MANY_TIMES, METRIC_WORDS, change_range, points
from agentcompat.common.text import counted, listed
from agentcompat.stats.rates import Interval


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
    if ratio >= MANY_TIMES:
        return more.format(f"{ratio:,.0f} times") + f" ({interval[0]:,.1f} to {interval[1]:,.1f})"
    near, far = sorted(abs(end - 1) for end in interval)
    return (less if ratio < 1 else more).format(
        f"{abs(ratio - 1):,.0%}"
    ) + f" ({near * 100:,.0f} to {far * 100:,.0f})"


def metric_changes(comparison: Comparison, names: Iterable[str] = METRIC_WORDS) -> dict[str, str]:
    """A phrase for each metric that changed significantly."""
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
    saves = metric is not None and comparison.direction(metric) == "lower"
    # Bounds alone, such as "at most 14 points more", would hide that an agent was far behind.
    trails = not saves and (comparison.difference or 0) < -TOLERATED_DROP
    if comparison.conclusion != "undecided" or trails:
        return finding(comparison).removesuffix(".") + (f", and {change}." if change else ".")
    fewer, more = (counted(ceil(round(abs(end) * 100, 6)), "point") for end in comparison.interval)
    subject = f"Against {comparison.baseline}, {comparison.candidate}"
    if metric:
        bound = f"{fewer} fewer" if saves else f"{more} more"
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
