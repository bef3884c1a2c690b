"""A history in the terminal."""

from agentcompat.analysis.history import AgentHistory, RunHistory
from agentcompat.common.text import counted
from agentcompat.reports.activity import history_table
from agentcompat.reports.history_text import (
    TOTALS_HEADINGS,
    history_headline,
    point_notes,
    totals_row,
    untested_falls,
)
from agentcompat.reports.terminal_page import Page


def print_history(history: RunHistory, last: int) -> None:
    page = Page()
    page.say(history_headline(history), style="bold")
    for regression in (each for agent in history.agents for each in agent.regressions[-last:]):
        page.say(regression.explanation, style="red")
    for fall in untested_falls(history):
        page.say(fall, style="yellow")
    for notice in history.notices:
        page.say(f"note: {notice}", style="yellow")
    for agent in history.agents:
        page.gap()
        page.say(agent.agent, style="bold")
        _runs(page, agent, last)
        _trends(page, agent, last)
        if (habits := history_table(agent)).rows:
            page.titled_table(*habits._replace(rows=habits.rows[-last:]))
    if history.agents:
        page.gap()
        page.say(f"{counted(history.trials, 'trial')} in {counted(history.runs, 'run')}.", style="dim")
    page.print()


def _runs(page: Page, agent: AgentHistory, last: int) -> None:
    points = agent.points[-last:]
    if earlier := agent.earlier_runs + len(agent.points) - len(points):
        page.say(f"{counted(earlier, 'earlier run')} not listed; `--last` shows more", 1, "dim")
    regressed = {regression.run_id for regression in agent.regressions}
    rows = []
    for point in points:
        notes = point_notes(point, point.run_id in regressed)
        rows.append([point.run_id, f"{point.started_at:%Y-%m-%d %H:%M}", *totals_row(point), notes])
    page.table(["run", "date", *TOTALS_HEADINGS, "notes"], rows, 1)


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
            *totals_row(trend),
        ]
        for trend in agent.trends[-last:]
    ]
    page.table(["CLI version", "model", "instructions", "policy", "runs", *TOTALS_HEADINGS], rows, 1)
