"""One trial in the terminal: each failed check with its evidence, and all else that was observed."""

from collections.abc import Sequence

from agentcompat.analysis import words
from agentcompat.common.text import counted, listed, without_colours
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import CommandResult, RubricResult, SuiteSummary
from agentcompat.reports import activity, trial_text
from agentcompat.reports.terminal_page import Page, Style

_PURPOSES = {
    "build": ("build", "setup"),
    "tests": ("tests", "tests_as_patched", "setup"),
    "acceptance": ("acceptance",),
}
_MOST_ITEMS = 10
_MESSAGE_LINES = 24


def outcome_style(trial: Trial) -> Style:
    return (
        "green" if trial.outcome == "PASS" else "red" if trial.valid and not trial.needs_review else "yellow"
    )


def show_trial(page: Page, trial: Trial, *, numbered: bool, alike: int = 0, output: bool = True) -> None:
    """`output` adds the end of what each failed check's commands printed, and what the agent did."""
    why = "needs review" if trial.needs_review else trial.cause or trial.stopped
    cause = f" ({why})" if why else ""
    page.gap()
    page.say(f"{trial.outcome}{cause}  {trial_text.title(trial, numbered)}", style=outcome_style(trial))
    if alike:
        page.say(f"{counted(alike, 'more trial')} ended the same way.", 1, "dim")
    _message(page, trial.message or "", 1)
    if trial.execution and not trial.has_verdict:
        page.say(f"the agent's output: {trial.execution.stdout}, {trial.execution.stderr}", 1)
        page.quote(trial_text.last_lines(trial.execution.stderr), 1)
    # Where review is all that is needed, the tests' output would only bury the changed expectations.
    _checks(page, trial, output and not (trial.needs_review and trial_text.expectations(trial)))
    _expectations(page, trial)
    if trial.tests:
        _tests(page, trial.tests)
    if trial.rubric:
        _rubric(page, trial.rubric)
    _changes(page, trial)
    for fact in activity.trial_facts(trial) if output else ():
        page.say(fact, 1)
    for caution in (*trial_text.caveat_lines(trial), *trial_text.cautions(trial)):
        page.say(caution, 1, "yellow")
    if trial.patch:
        page.say(f"patch: {trial.patch}", 1)


def _message(page: Page, text: str, depth: int, lead: str = "", style: Style = "plain") -> None:
    first, *rest = without_colours(text).strip().splitlines() or [""]
    if lead or first:
        page.say(lead + first, depth, style)
    page.quote(rest[-_MESSAGE_LINES:], depth + 1)


def _items(page: Page, items: Sequence[str], depth: int) -> None:
    for item in items[:_MOST_ITEMS]:
        page.say(item, depth)
    if len(items) > _MOST_ITEMS:
        page.say(f"and {len(items) - _MOST_ITEMS:,} more", depth, "dim")


def _expectations(page: Page, trial: Trial) -> None:
    changes = trial_text.expectations(trial)
    for change in changes[:_MOST_ITEMS]:
        page.say(f"changed expectation at {trial_text.place(change)}", 1, "yellow")
        for sign, text in (("-", change.before), ("+", change.after)):
            page.quote([f"{sign} {line}" for line in text.splitlines()[:_MOST_ITEMS]], 2)
    if len(changes) > _MOST_ITEMS:
        page.say(f"and {len(changes) - _MOST_ITEMS:,} more, which the HTML report shows", 1, "dim")


def _checks(page: Page, trial: Trial, output: bool) -> None:
    unquoted = [command for command in trial.commands if output and command.exit_code != 0]
    for check in trial.checks:
        if check.status == "not_run":
            _message(page, check.message, 1, f"not run {check.id}: ", "dim")
        elif check.status == "fail":
            lead = f"FAIL {check.id}{'' if check.blocking else ' (not blocking)'}: "
            _message(page, check.message, 1, lead, "red" if check.blocking else "yellow")
            _items(page, trial_text.offenders(check, trial), 2)
            for command in [each for each in unquoted if each.purpose in _PURPOSES.get(check.id, ())]:
                unquoted.remove(command)
                _command(page, command)
    if passed := [check.id for check in trial.checks if check.status == "pass"]:
        page.say(f"passed: {', '.join(passed)}", 1)


def _command(page: Page, command: CommandResult) -> None:
    ending = "timed out" if command.timed_out else f"exit status {command.exit_code}"
    page.say(f"$ {command.command} ({ending})", 2)
    for path in (command.stdout, command.stderr):
        if lines := trial_text.last_lines(path):
            page.quote(lines, 2)
            page.say(f"in full: {path}", 2, "dim")


def _tests(page: Page, tests: SuiteSummary) -> None:
    groups = trial_text.suite_groups(tests)
    if tests.passed or tests.skipped_at_start or groups:
        skipped = f", {tests.skipped_at_start:,} skipped at the start" if tests.skipped_at_start else ""
        page.say(f"tests: {tests.passed:,} passed{skipped}", 1)
    for label, names in groups.items():
        page.say(f"{len(names):,} {label}: {listed(names)}", 2)
    page.say(f"evidence: {trial_text.EVIDENCE[tests.evidence]}", 1)


def _rubric(page: Page, rubric: RubricResult) -> None:
    page.say(f"rubric: score {rubric.score:.3g}, pass mark {rubric.pass_mark:.3g}", 1)
    criteria = sorted(rubric.criteria, key=lambda criterion: criterion.status == "pass")
    _items(
        page,
        [f"{each.status} {each.id}{' (required)' * each.required}: {each.evidence}" for each in criteria],
        2,
    )


def _changes(page: Page, trial: Trial) -> None:
    if trial.changed_files:
        page.say(f"changed {counted(len(trial.changed_files), 'file')}: {listed(trial.changed_files, 8)}", 1)
    if trial.ignored_files:
        ignored = counted(len(trial.ignored_files), "ignored file")
        page.say(f"{ignored}, not part of the patch: {listed(trial.ignored_files)}", 1)
    if trial.dependency_changes:
        page.say("dependency changes:", 1)
        direct_first = sorted(trial.dependency_changes, key=lambda change: not change.direct)
        _items(page, [trial_text.dependency_change(change) for change in direct_first], 2)
    if trial.execution:
        cost = "cost unknown" if trial.usage.cost_usd is None else words.dollars(trial.usage.cost_usd)
        reused = trial.reused_from and f"reused from {trial.reused_from}"
        facts = (trial.agent_version, trial.model, words.duration(trial.execution.seconds), cost, reused)
        page.say(f"agent: {', '.join(filter(None, facts))}", 1)
