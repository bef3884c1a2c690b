"""What a run prints when it ends: its conclusion, and as much of the reason as fits one screen."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentcompat.analysis import explanations
from agentcompat.analysis.comparison import Comparison
from agentcompat.analysis.result import Result
from agentcompat.common.text import counted, shortened, without_colours
from agentcompat.config.contract import STORE_FOLDER
from agentcompat.records.run import Run
from agentcompat.records.trial import Trial
from agentcompat.reports import activity, agent_text, remarks, trial_text
from agentcompat.reports.terminal_page import SCREEN_LINES, Page, Style
from agentcompat.reports.terminal_trial import outcome_style, show_trial

_STATUS_STYLES: tuple[Style, ...] = ("green", "red", "yellow")
_MOST_AGENTS = 6
_MOST_COMPARISONS = 2
_MOST_WARNINGS = 3
_BODY_LINES = SCREEN_LINES - 3  # less the footer, and the prompt that follows
_FAILURE_LINES = 6
_LONGEST_REMARK = 300
_LONGEST_REASON = 150


def print_summary(result: Result) -> None:
    page, trials = Page(), result.run.trials
    show_conclusion(page, result)
    if len(trials) == 1:
        show_trial(page, trials[0], numbered=False, output=False)
        for note in activity.notes(result)[:_MOST_WARNINGS]:
            page.clip(note)
    else:
        _agents(page, result)
        failures = trial_text.failures_by_kind(trials)
        _remarks(page, result, _BODY_LINES - _FAILURE_LINES * bool(failures))
        _failures(page, failures)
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
    """A `report` command for this run that works from the current folder."""
    nearby = run.folder.parent == Path(STORE_FOLDER, "runs").absolute()
    return f"agentcompat report {shlex.quote(run.plan.run_id if nearby else str(run.folder))}"


def show_outcome(page: Page, trial: Trial, subject: str, times: int = 1) -> None:
    """How a trial ended, and why."""
    repeats = f", {counted(times, 'time')}" if times > 1 else ""
    page.clip(f"{subject} {trial_text.ending(trial)}{repeats}", style=outcome_style(trial))
    reasons = [trial.message, *(check.message for check in trial.failed_checks)]
    reason = " ".join(without_colours(next(filter(None, reasons), "")).split())
    if trial.outcome == "INFRA_ERROR":  # the message ends with what the user can do about it
        page.say(shortened(reason, _LONGEST_REMARK), 1)
    elif reason:
        sentence, stop, _ = reason.partition(". ")
        page.say(shortened(sentence + stop.strip(), _LONGEST_REASON), 1)


def _agents(page: Page, result: Result) -> None:
    agents = result.ranked_agents
    if not agents:
        return
    page.gap()
    page.table(*agent_text.summary_table(agents[:_MOST_AGENTS]))
    if len(agents) > _MOST_AGENTS:
        page.say(f"and {counted(len(agents) - _MOST_AGENTS, 'more agent')}", style="dim")


def _remarks(page: Page, result: Result, lines: int) -> None:
    """Add remarks, most important first, while they fit in `lines`."""
    warnings = [*remarks.warnings(result), *trial_text.run_warnings(result.run.trials)[:_MOST_WARNINGS]]
    differences = [
        text
        for each in result.comparisons[:_MOST_COMPARISONS]
        for text in _differences(each, result.headline)
    ]
    page.gap()
    for text in (*warnings, *differences, *activity.highlights(result)):
        with page.within(lines):
            page.say(shortened(text, _LONGEST_REMARK), style="yellow" if text in warnings else "plain")


def _differences(comparison: Comparison, headline: str) -> Iterator[str]:
    """The significant differences that the headline leaves out."""
    others = [name for name in comparison.metrics if name != "cost_usd"]
    if changes := [
        each for each in explanations.metric_changes(comparison, others).values() if each not in headline
    ]:
        yield f"Against {comparison.baseline}, {comparison.candidate} {', '.join(changes)}."
    if comparison.conclusion == "worse" and comparison.changes.environment:
        yield f"What differed for {comparison.candidate}: {explanations.what_differed(comparison.changes, 3)}."


def _failures(page: Page, groups: Sequence[Sequence[Trial]]) -> None:
    page.gap()
    unshown = sum(map(len, groups))
    for group in groups:
        height = page.height
        with page.within(_BODY_LINES if group is groups[-1] else _BODY_LINES - 1):
            show_outcome(page, group[0], trial_text.group_title(group), len(group))
        if page.height == height:
            break
        unshown -= len(group)
    if unshown:
        page.say(
            f"{counted(unshown, 'trial')} that did not pass {'is' if unshown == 1 else 'are'} not shown.",
            style="dim",
        )
