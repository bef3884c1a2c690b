"""A row for each trial, for spreadsheets and data frames."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from agentcompat.analysis.metrics import changed_lines
from agentcompat.analysis.result import Result
from agentcompat.common.text import log_safe, shortened
from agentcompat.records.trial import Trial
from agentcompat.reports import trial_text
from agentcompat.reports.public import public

_COLUMNS: dict[str, Callable[[Trial], str | float | None]] = {
    "task": lambda trial: trial.task,
    "agent": lambda trial: trial.agent,
    "role": lambda trial: trial.role,
    "attempt": lambda trial: trial.attempt,
    "outcome": lambda trial: trial.outcome,
    "cause": lambda trial: trial.cause or trial.stopped,
    "valid": lambda trial: int(trial.rated),
    "failed_checks": lambda trial: " ".join(check.id for check in trial.failed_checks),
    "changed_files": lambda trial: len(trial.changed_files),
    "dependency_changes": lambda trial: len(trial.dependency_changes),
    "rubric_score": lambda trial: trial.rubric.score if trial.rubric else None,
    "seconds": lambda trial: round(trial.execution.seconds, 3) if trial.execution else None,
    "input_tokens": lambda trial: trial.usage.input_tokens,
    "cached_input_tokens": lambda trial: trial.usage.cached_input_tokens,
    "output_tokens": lambda trial: trial.usage.output_tokens,
    "cost_usd": lambda trial: trial.usage.cost_usd,
    "retries": lambda trial: trial.retries,
    "agent_version": lambda trial: trial.agent_version,
    "model": lambda trial: trial.model,
    "commit": lambda trial: trial.commit,
    "policy": lambda trial: trial.policy,
    "finished_at": lambda trial: trial.finished_at.isoformat(),
    "tool_calls": lambda trial: trial.activity.tool_calls,
    "changed_lines": changed_lines,
    "needs_review": lambda trial: int(trial.needs_review),
    "changed_expectations": lambda trial: _joined(
        f"{trial_text.place(change)} {trial_text.before_and_after(change)}"
        for change in trial_text.expectations(trial)
    ),
    "set_aside": lambda trial: _joined(
        f"{name} ({label})" for label, names in trial_text.set_aside(trial).items() for name in names
    ),
    "unopened": lambda trial: _joined(trial.tests.unopened if trial.tests else ()),
    "reads": lambda trial: trial.activity.reads,
    "searches": lambda trial: trial.activity.searches,
    "edits": lambda trial: trial.activity.edits,
    "failed_commands": lambda trial: trial.activity.failed_commands,
    "tested_after_last_edit": lambda trial: _flag(trial.activity.tested_after_last_edit),
    "claimed_success_but_failed": lambda trial: _flag(trial.activity.claimed_success_but_failed),
}
_LONGEST_CELL = 10_000  # spreadsheets take 32,767 characters
# Where a formula could begin. In many locales a spreadsheet also splits cells at semicolons.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@－＝＋＠])")  # noqa: RUF001


def render(result: Result, path: Path) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["run_id", *_COLUMNS, "tags"])
    for trial in public(result).run.trials:
        tags = _joined(result.run.plan.tags.get(trial.task, ()))
        values = [result.run.plan.run_id, *(column(trial) for column in _COLUMNS.values()), tags]
        writer.writerow([_cell(value) if isinstance(value, str) else value for value in values])
    return text.getvalue()


def _flag(value: bool | None) -> int | None:
    return None if value is None else int(value)


def _joined(items: Iterable[str]) -> str:
    return shortened(" | ".join(items), _LONGEST_CELL)


def _cell(text: str) -> str:
    return _FORMULA.sub("'", log_safe(text.replace("\n", "\\n").replace("\t", "\\t")))
