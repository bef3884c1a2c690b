"""What reports say of an agent, as plain text that each format must still escape."""

from collections.abc import Mapping, Sequence

from agentcompat.analysis import words
from agentcompat.analysis.summary import AgentSummary
from agentcompat.common.text import counted

AGENT_HEADINGS = ("agent", "passed", "rate", "95% interval", "mean time", "cost", "per success")


def agent_row(agent: AgentSummary) -> list[str]:
    return [
        _label(agent),
        f"{agent.passed:,}/{agent.valid:,}",
        words.percent(agent.pass_rate),
        words.percent_range(agent.interval),
        words.duration(agent.mean_seconds),
        words.dollars(agent.cost_usd),
        words.dollars(agent.cost_per_success_usd) if agent.passed else "-",
    ]


def summary_table(
    agents: Sequence[AgentSummary], *, totals: bool = False
) -> tuple[list[str], list[list[str]]]:
    """The agents' table, without empty columns. It fits 80 characters unless `totals` is set."""
    columns = {
        "agent": list(map(_label, agents)),
        "passed": [f"{agent.passed:,}/{agent.valid:,}" for agent in agents],
        "rate (95%)": list(map(_rate, agents)),
        "cost per success": list(map(cost_per_success, agents)),
        "time": [words.duration(agent.mean_seconds) for agent in agents],
        "total cost": [words.dollars(agent.cost_usd) for agent in agents if totals],
    }
    kept = {
        heading: cells
        for heading, cells in columns.items()
        if heading == "agent" or set(cells) - {"-", "unknown"}
    }
    return list(kept), [list(row) for row in zip(*kept.values(), strict=True)]


def _label(agent: AgentSummary) -> str:
    return words.name(agent.agent) + " (baseline)" * (agent.role == "baseline")


def _rate(agent: AgentSummary) -> str:
    if not agent.interval:
        return "-"
    return (
        f"{words.percent(agent.pass_rate)} ({agent.interval[0] * 100:.0f} to {agent.interval[1] * 100:.0f})"
    )


def cost_per_success(agent: AgentSummary) -> str:
    if not agent.passed:
        return "-"
    interval = agent.cost_per_success_interval
    ends = f" ({words.dollar_range(interval).replace('$', '')})" if interval else ""
    return words.dollars(agent.cost_per_success_usd) + ends


def agent_details(agent: AgentSummary) -> list[str]:
    unrated = "; not counted in any rate"
    unfair = f"; of those, {words.unjudged(agent.unjudged)}" if agent.unjudged else unrated
    reasons = {
        "CONTRACT_FAIL": _tally(agent.failed_checks),
        "INFRA_ERROR": _tally(agent.causes) + unfair,
        "NOT_RUN": unrated,
    }
    details = [
        f"{times:,} {phrase}{reasons.get(outcome, '')}"
        for outcome, phrase in words.OUTCOMES.items()
        if outcome != "PASS" and (times := agent.outcomes.get(outcome))
    ]
    if agent.needs_review:
        details.append(
            f"{agent.needs_review:,} of the failures only changed what tests expect, and need review"
        )
    if agent.cost_per_success_interval:
        details.append(
            f"cost per success: {cost_per_success(agent)}; {words.dollars(agent.mean_cost_usd)} a trial"
        )
    if agent.spared:
        details.append(f"{counted(agent.spared, 'trial')} saved by stopping when decided")
    if (k := max(agent.pass_at_k, default=1)) > 1:
        any_of, all_of = words.percent(agent.pass_at_k[k]), words.percent(agent.pass_all_k[k])
        details.append(f"pass@{k} {any_of} (any of {k} passes), pass^{k} {all_of} (all do)")
        details.append(f"on other work like this: {words.percent_range(agent.interval_beyond_these_tasks)}")
    if agent.input_tokens is not None and agent.output_tokens is not None:
        cached = f" ({agent.cached_input_tokens:,} cached)" if agent.cached_input_tokens else ""
        details.append(f"tokens: {agent.input_tokens:,} in{cached}, {agent.output_tokens:,} out")
    if agent.retries:
        details.append(counted(agent.retries, "retry", "retries"))
    if agent.cost_sources or agent.subscription:
        details.append(f"cost: {words.cost_basis(agent)}")
    return details


def _tally(counts: Mapping[str, int]) -> str:
    return f" ({', '.join(f'{name} {times:,}' for name, times in counts.items())})" if counts else ""
