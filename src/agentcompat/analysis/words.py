"""Figures and short phrases, formatted once so that all reports agree."""

from collections.abc import Iterable

from agentcompat.analysis.summary import AgentSummary
from agentcompat.common.text import counted, listed
from agentcompat.common.text import percent as percent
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
MANY_TIMES = 10
"""From this ratio up, a percentage is hard to read."""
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
    return f"x{ratio:,.0f}" if ratio >= MANY_TIMES else f"{round((ratio - 1) * 100):+,}%"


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


def not_sandboxed(agents: Iterable[str | None]) -> tuple[str, ...]:
    """A notice naming the agents that worked elsewhere. None stands for a check's author, and is left out."""
    names = listed(dict.fromkeys(filter(None, agents)))
    notice = f"Not sandboxed by agentcompat: {names}. The work was done elsewhere, and only judged here."
    return (notice,) if names else ()
