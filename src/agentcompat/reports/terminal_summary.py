"""What a run prints when it ends: its conclusion, and as much of the reason as fits one screen."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from agentcompat.analysis import words
from agentcompat.analysis.comparison import Comparison
from agentcompat.analysis.result import Result
from agentcompat.common.text import counted
from agentcompat.config.contract import STORE_FOLDER
from agentcompat.records.run import Run
from agentcompat.records.trial import Trial
from agentcompat.reports import activity, wording
from agentcompat.reports.terminal_page import SCREEN_LINES, Page, Style
from agentcompat.reports.terminal_trial import outcome_style, show_trial

_STATUS_STYLES: tuple[Style, ...] = ("green", "red", "yellow")
_MOST_AGENTS = 6
_MOST_COMPARISONS = 2
_MOST_WARNINGS = 3
_FOOTER_LINES = 3  # with the prompt that follows


def print_summary(result: Result) -> None:
    page, trials = Page(), result.run.trials
    show_conclusion(page, result)
    if len(trials) == 1:
        show_trial(page, trials[0], numbered=False, output=False)
        for note in activity.notes(result)[:_MOST_WARNINGS]:
            page.clip(note)
    else:
        _agents(page, result)
        page.gap()
        for comparison in result.comparisons[:_MOST_COMPARISONS]:
            _comparison(page, comparison)
        for highlight in activity.highlights(result)[:_MOST_WARNINGS]:
            page.say(highlight)
        page.gap()
        for warning in wording.run_warnings(trials)[:_MOST_WARNINGS]:
            page.clip(warning, style="yellow")
        _failures(page, trials, SCREEN_LINES - page.height - _FOOTER_LINES)
    page.gap()
    page.say(f"Details: {report_command(result.run)}", style="dim", wrap=False)
    page.print()


def show_conclusion(page: Page, result: Result) -> None:
    show_verdict(page, result)
    for notice in result.notices:
        page.say(f"note: {notice}", style="yellow")


def show_verdict(page: Page, result: Result) -> None:
    page.say(f"{result.verdict}: {result.headline}", style=_STATUS_STYLES[result.status])


def report_command(run: Run) -> str:
    """One that works from the current folder."""
    nearby = run.folder.parent == Path(STORE_FOLDER, "runs").absolute()
    return f"agentcompat report {shlex.quote(run.plan.run_id if nearby else str(run.folder))}"


def show_outcome(page: Page, trial: Trial, subject: str, times: int = 1) -> None:
    """How a trial ended, and why, in at most two lines."""
    repeats = f", {counted(times, 'time')}" if times > 1 else ""
    page.clip(f"{subject} {wording.ending(trial)}{repeats}", style=outcome_style(trial))
    reasons = [trial.message, *(check.message for check in trial.failed_checks)]
    if reason := next(filter(None, reasons), None):
        page.clip(" ".join(reason.split()), 1)


def _agents(page: Page, result: Result) -> None:
    agents = result.ranked_agents
    if not agents:
        return
    page.gap()
    page.table(*wording.summary_table(agents[:_MOST_AGENTS]))
    if len(agents) > _MOST_AGENTS:
        page.say(f"and {counted(len(agents) - _MOST_AGENTS, 'more agent')}", style="dim")


def _comparison(page: Page, comparison: Comparison) -> None:
    """What changed beyond chance, apart from what the headline can hold."""
    others = [name for name in comparison.metrics if name != "cost_usd"]
    if changes := words.metric_changes(comparison, others):
        page.say(f"Against {comparison.baseline}, {comparison.candidate} {', '.join(changes.values())}.")
    if comparison.conclusion == "worse" and comparison.changes.environment:
        page.clip(f"What differed for {comparison.candidate}: {words.what_differed(comparison.changes, 3)}.")


def _failures(page: Page, trials: Sequence[Trial], lines: int) -> None:
    groups = wording.failures_by_kind(trials)
    shown = groups[: max(1, (lines - 1) // 2)]
    for group in shown:
        show_outcome(page, group[0], wording.group_title(group), len(group))
    if hidden := sum(map(len, groups[len(shown) :])):
        page.say(f"and {counted(hidden, 'more trial')} that did not pass", style="dim")
