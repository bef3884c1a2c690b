"""What `run --dry-run` prints."""

from agentcompat.analysis.words import dollars, duration
from agentcompat.common.text import counted, log_safe
from agentcompat.runs.forecast import Forecast, TaskEstimate


def print_forecast(forecast: Forecast) -> None:
    rows = [("agent", "task", "commit", "trials", "time", "cost", "judging from")]
    for each in forecast.estimates:
        agent = f"{each.agent} (baseline)" if each.agent == forecast.plan.baseline else each.agent
        commit = forecast.plan.planned[each.task].commit[:10]
        figures = f"{each.trials:,}", _time(each.seconds), dollars(each.cost_usd)
        rows.append((agent, each.task, commit, *figures, _basis(each)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    trials = counted(sum(each.trials for each in forecast.estimates), "trial")
    total = f"{trials} would be run, {forecast.jobs} at once."
    likely = f"Likely time: {_time(forecast.seconds)}. Likely cost: {dollars(forecast.cost_usd)}."
    print(log_safe("\n".join([*lines, "", total, likely, *forecast.notices])))


def _basis(estimate: TaskEstimate) -> str:
    if not estimate.based_on:
        return "no earlier trial"
    return counted(estimate.based_on, "earlier trial") + ("" if estimate.alike else " of other tasks")


def _time(seconds: float | None) -> str:
    return "unknown" if seconds is None else duration(seconds)
