"""A history in the terminal."""

from agentcompat.analysis import words
from agentcompat.analysis.history import AgentHistory, History, Level
from agentcompat.common.text import counted
from agentcompat.reports.terminal_page import Page

_RATES = ["passed", "rate", "95% interval", "per success"]


def print_history(history: History, last: int) -> None:
    page = Page()
    for agent in history.agents:
        page.gap()
        page.say(agent.agent, style="bold")
        _runs(page, agent, last)
        _trends(page, agent, last)
    page.gap()
    for notice in history.notices:
        page.say(f"note: {notice}", style="yellow")
    regressions = [each for agent in history.agents for each in agent.regressions[-last:]]
    for regression in regressions:
        page.say(regression.explanation, style="red")
    if not history.agents:
        page.say("No stored run has trials by an agent. Make one with `agentcompat run`.")
    else:
        found = "" if regressions else " No drop was beyond chance, which does not rule out a small one."
        page.say(f"{counted(history.trials, 'trial')} in {counted(history.runs, 'run')}.{found}")
    page.print()


def _runs(page: Page, agent: AgentHistory, last: int) -> None:
    points = agent.points[-last:]
    if earlier := agent.earlier_runs + len(agent.points) - len(points):
        page.say(f"{counted(earlier, 'earlier run')} not listed; `--last` shows more", 1, "dim")
    regressed = {regression.run_id for regression in agent.regressions}
    rows = []
    for point in points:
        notes = [
            "REGRESSION" * (point.run_id in regressed),
            point.worse_than and f"worse than {point.worse_than}",
            point.regrade_of and f"regrade of {point.regrade_of}",
            f"{point.unfair:,} had no fair chance" * bool(point.unfair),
            f"new policy ({', '.join(point.changes.policy)})" * bool(point.changes.policy),
            words.what_differed(point.changes, 3),
        ]
        rows.append(
            [point.run_id, f"{point.started_at:%Y-%m-%d}", *_rates(point), "; ".join(filter(None, notes))]
        )
    page.table(["run", "date", *_RATES, "notes"], rows, 1)


def _trends(page: Page, agent: AgentHistory, last: int) -> None:
    if not agent.trends:
        return
    page.gap()
    rows = [
        [
            *(
                fact or "-"
                for fact in (trend.agent_version, trend.model, trend.instructions, trend.policy[:8])
            ),
            f"{len(trend.run_ids):,}",
            *_rates(trend),
        ]
        for trend in agent.trends[-last:]
    ]
    page.table(["CLI version", "model", "instructions", "policy", "runs", *_RATES], rows, 1)


def _rates(level: Level) -> list[str]:
    return [
        f"{level.passed:,}/{level.valid:,}",
        words.percent(level.pass_rate),
        words.percent_range(level.interval),
        words.dollars(level.cost_per_success_usd) if level.passed else "-",
    ]
