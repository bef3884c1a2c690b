"""Failed checks, each at the file and line that it is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentcompat.analysis.result import Result
from agentcompat.common.text import inert, listed, shortened
from agentcompat.git.patch_files import read_patch
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Check, CheckId
from agentcompat.reports.public import public
from agentcompat.reports.trial_text import UNOPENED, before_and_after, expectations, set_aside, title

Severity = Literal["error", "warning", "note"]
Rule = CheckId | Literal["changed_expectation", "set_aside", "unopened"]

_LEVELS = ("error", "warning", "note")
_LONGEST_MESSAGE = 1000
_MOST_PATHS = 100
# A hunk's header, and the unchanged lines that open it.
_FIRST_HUNK = re.compile(rb"@@ -\S+ \+(\d{1,12}).*\n((?: .*\n)*)")


@dataclass(frozen=True)
class Annotation:
    check: Rule
    level: Severity
    """"error" for a candidate's blocking check, and "note" for anything about the baseline."""
    subject: str
    """Identifies the annotation within its file: the agent, the task and an optional key."""
    message: str
    path: str | None
    line: int


def annotations(result: Result) -> list[Annotation]:
    """List the annotations, most severe first, without duplicates or details of hidden tests."""
    found = dict.fromkeys(each for trial in public(result).run.trials for each in _of_trial(trial))
    return sorted(found, key=lambda annotation: _LEVELS.index(annotation.level))


def _of_trial(trial: Trial) -> Iterator[Annotation]:
    failed = [check for check in trial.checks if check.status == "fail"]
    unopened = _inside(trial.tests.unopened)[:_MOST_PATHS] if trial.tests else []
    # A pull request shows an annotation only on a line that it changes.
    changed = _first_changed_lines(trial.patch) if (failed or unopened) and trial.patch else {}
    subject = title(trial, numbered=False)

    def annotation(
        rule: Rule, level: Severity, text: str, path: str | None, line: int | None, key: str = ""
    ) -> Annotation:
        message = f"{subject}: " * (trial.agent is not None) + shortened(text, _LONGEST_MESSAGE)
        line = max(1, line or changed.get(inert(path or ""), 1))
        return Annotation(
            rule, "note" if trial.role == "baseline" else level, subject + key, message, path, line
        )

    for check in failed:
        message = "Needs review: " * (trial.needs_review and check.blocking) + check.message
        for path in _paths(check, trial) or (None,):
            level: Severity = "error" if check.blocking else "warning"
            yield annotation(check.id, level, message, path, check.lines.get(path or ""))
    for change in expectations(trial)[:_MOST_PATHS]:
        text, path = (
            f"Changed expectation, {before_and_after(change)}",
            next(iter(_inside((change.file,))), None),
        )
        yield annotation("changed_expectation", "warning", text, path, change.line, change.before)
    for path in unopened:
        yield annotation("unopened", "warning", f"This file was {UNOPENED}.", path, None)
    for label, names in set_aside(trial).items():
        yield annotation(
            "set_aside", "note", f"{len(names):,} {label}: {listed(names, 20)}", None, None, label
        )


def _paths(check: Check, trial: Trial) -> list[str]:
    inside = _inside(check.paths)
    if inside and check.id != "changed_files":
        return inside[:_MOST_PATHS]
    return (inside or _inside(trial.changed_files))[:1]  # it is about the patch as a whole


def _inside(paths: tuple[str, ...]) -> list[str]:
    return [path for path in paths if not {"", ".."} & set(path.split("/"))]


def _first_changed_lines(patch: Path) -> dict[str, int]:
    hunks = ((file.path, _FIRST_HUNK.match(file.hunks)) for file in read_patch(patch) or ())
    return {inert(path): int(hunk[1]) + hunk[2].count(b"\n") for path, hunk in hunks if hunk}
