"""Markdown for a comment or a step summary. Authors read those, so nothing hidden is revealed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from agentcompat.analysis import explanations, words
from agentcompat.analysis.result import Result
from agentcompat.common.text import counted, inert, log_safe, shortened
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import ChangedExpectation
from agentcompat.reports import agent_text, remarks, trial_text
from agentcompat.reports.public import public

# GitHub takes 65,536 characters. Counting bytes is safe however it counts, and the rest is for callers.
MOST_BYTES = 60_000

_SIGNS = ("✅", "❌", "⚠️")
_CHECK_SIGNS = {"pass": "✅", "fail": "❌", "not_run": "⚪"}
_MOST_ITEMS = 10
_MOST_EXPECTATIONS = 30
_LONGEST_TEXT = 1200
# A span that the text already marks as code, or a word between the punctuation around it.
_PIECE = re.compile(r"`([^`]+)`|(\(?)(\S+?)([.,:;)]*)(?=\s|$)")
# No markup, mention, emoji, address or reference to an issue can be spelt with these.
_PLAIN_WORD = re.compile(
    r"(?!.*(?:www\.|gh-\d))(?:[^\W_]|(?<=[^\W_])_(?=[^\W_])|[-+.,;'/%()=])+", re.IGNORECASE
)
_FIGURE = re.compile(r"\$[\d,.]+|->|[.,:;)]+")


def render(result: Result, path: Path) -> str:
    return comment(result)


def comment(result: Result) -> str:
    """A comment of at most MOST_BYTES. The least important parts are dropped first."""
    run_id = code(result.run.plan.run_id)
    kept, room = [], MOST_BYTES - len(run_id.encode()) - 200
    for block in map(log_safe, _blocks(public(result))):
        if (room := room - len(block.encode()) - 2) < 0:
            kept.append("The rest is cut to fit a comment. The HTML report has every trial.")
            break
        kept.append(block)
    return "\n\n".join([*kept, log_safe(f"Run {run_id}")]) + "\n"


def error_comment(message: str) -> str:
    """The comment to post when an error left no result."""
    return log_safe(f"### {_SIGNS[2]} agentcompat: ERROR\n\n**No verdict:** {prose(message)}\n")


def prose(text: str) -> str:
    """Escape text as one line: words that Markdown or a forge could act on become code.

    The result is not safe at the start of a line.
    """
    return _PIECE.sub(_piece, _one_line(text))


def code(text: str) -> str:
    text = _one_line(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _piece(found: re.Match[str]) -> str:
    marked, opening, word, closing = found.groups()
    if marked is None and (_PLAIN_WORD.fullmatch(word) or _FIGURE.fullmatch(word)):
        return found[0]
    # Two spans that touched would read as one longer fence.
    apart = " " if found.string[: found.start()].endswith("`") else ""
    return apart + (code(marked) if marked else opening + code(word) + closing)


def _one_line(text: str) -> str:
    return " ".join(inert(shortened(text, _LONGEST_TEXT)).split())


def _blocks(result: Result) -> Iterator[str]:
    trials = result.run.trials
    review = " (needs review)" if len(trials) == 1 and trials[0].needs_review else ""
    yield f"### {_SIGNS[result.status]} agentcompat: {result.verdict}{review}"
    yield f"**Verdict:** {prose(result.headline)}"
    for notice in (*result.notices[:_MOST_ITEMS], *remarks.notes(result)[:_MOST_ITEMS]):
        yield f"**Note:** {prose(notice)}"
    if len(trials) == 1:
        yield from _trial(trials[0], every_check=True)
        return
    if result.agents:
        yield _table(*agent_text.summary_table(result.ranked_agents, totals=True))
    for comparison in result.comparisons:
        yield "**Comparison:** " + " ".join(map(prose, explanations.explain(comparison)))
    if warnings := trial_text.run_warnings(trials):
        yield "\n".join(["**Warnings**\n", *_items(warnings)])
    for group in trial_text.failures_by_kind(trials):
        first, *others = group
        more = f" {counted(len(others), 'more trial')} ended the same way." if others else ""
        subject = prose(trial_text.group_title(group))
        yield "\n\n".join([f"#### ❌ {subject}", f"It {trial_text.ending(first)}.{more}", *_trial(first)])
    for table in remarks.tables(result):
        yield f"#### {table.title}\n\n{_table(table.headings, table.rows)}"


def _trial(trial: Trial, every_check: bool = False) -> Iterator[str]:
    if trial.message:
        yield f"**Why:** {prose(trial.message)}"
    lines = []
    for check in sorted(trial.checks, key=lambda check: check.status != "fail"):
        if every_check or check.status == "fail":
            blocks = " (not blocking)" * (check.status == "fail" and not check.blocking)
            lines.append(f"- {_CHECK_SIGNS[check.status]} **{check.id}**{blocks}: {prose(check.message)}")
        if check.status == "fail":
            lines += _items(trial_text.offenders(check, trial), "  ")
    if lines:
        yield "\n".join(lines)
    if expectations := trial_text.expectations(trial):
        yield from _expectations(expectations)
    for label, names in trial_text.caveats(trial).items() if every_check else ():
        yield "\n".join([f"**{label.capitalize()}**\n", *_items(names)])
    if every_check and trial.rubric:
        score, mark = words.percent(trial.rubric.score), words.percent(trial.rubric.pass_mark)
        yield f"**Rubric:** score {score}, pass mark {mark}"
    if every_check and trial.dependency_changes:
        changes = sorted(trial.dependency_changes, key=lambda change: not change.direct)
        yield "\n".join(
            ["**Dependency changes**\n", *_items([trial_text.dependency_change(c) for c in changes])]
        )


def _expectations(changes: Sequence[ChangedExpectation]) -> Iterator[str]:
    yield "**Changed expectations**"
    for change in changes[:_MOST_EXPECTATIONS]:
        sides = (("-", change.before), ("+", change.after))
        # Each line begins with its sign, so none can close the fence.
        lines = [
            f"{sign} {line}"
            for sign, text in sides
            for line in inert(shortened(text, _LONGEST_TEXT)).splitlines()
        ]
        yield "\n".join([f"At {code(trial_text.place(change))}:\n", "```diff", *lines, "```"])
    if len(changes) > _MOST_EXPECTATIONS:
        yield f"And {len(changes) - _MOST_EXPECTATIONS:,} more, which the HTML report shows."


def _items(items: Sequence[str], indent: str = "") -> list[str]:
    lines = [f"{indent}- {code(shortened(item, 300))}" for item in items[:_MOST_ITEMS]]
    more = len(items) - len(lines)
    return [*lines, f"{indent}- and {more:,} more"] if more else lines


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    # Renderers disagree on whether a backslash before an escaped bar undoes it.
    cells = [[prose(cell.replace("|", "¦")) for cell in row] for row in (headings, *rows)]
    rule = ["---", *["--:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:]))
