"""Failed checks, each at the file and line that it is about."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentcompat.analysis.result import Result
from agentcompat.common.text import inert
from agentcompat.git.patches import unquoted
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Check, CheckId
from agentcompat.reports.public import public
from agentcompat.reports.wording import shortened, title

Level = Literal["error", "warning", "note"]

_LEVELS = ("error", "warning", "note")
_LONGEST_MESSAGE = 1000
_MOST_PATHS = 100
# A file's header, its first hunk's, and the unchanged lines that open the hunk.
_FIRST_HUNK = re.compile(rb"^--- .*\n\+\+\+ (.*?)\t?\n@@ -\S+ \+(\d+).*\n((?: .*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Finding:
    check: CheckId
    level: Level
    """An error is a blocking check of a candidate; a note is the baseline's."""
    subject: str
    """The agent and the task."""
    message: str
    path: str | None
    line: int


def findings(result: Result) -> list[Finding]:
    """The gravest first. Attempts that fail alike give one. Nothing hidden is revealed."""
    found = dict.fromkeys(each for trial in public(result).run.trials for each in _of_trial(trial))
    return sorted(found, key=lambda finding: _LEVELS.index(finding.level))


def _of_trial(trial: Trial) -> Iterator[Finding]:
    failed = [check for check in trial.checks if check.status == "fail"]
    # A pull request shows a finding only on a line that it changes.
    changed = _first_changed_lines(trial.patch) if failed and trial.patch else {}
    subject = title(trial, numbered=False)
    for check in failed:
        level: Level = "note" if trial.role == "baseline" else "error" if check.blocking else "warning"
        message = shortened(check.message, _LONGEST_MESSAGE)
        if trial.agent is not None:
            message = f"{subject}: {message}"
        for path in _paths(check, trial) or (None,):
            line = check.lines.get(path or "") or changed.get(inert(path or ""), 1)
            yield Finding(check.id, level, subject, message, path, max(1, line))


def _paths(check: Check, trial: Trial) -> list[str]:
    inside = _inside(check.paths)
    if inside and check.id != "changed_files":
        return inside[:_MOST_PATHS]
    return (inside or _inside(trial.changed_files))[:1]  # it is about the patch as a whole


def _inside(paths: tuple[str, ...]) -> list[str]:
    return [path for path in paths if not {"", ".."} & set(path.split("/"))]


def _first_changed_lines(patch: Path) -> dict[str, int]:
    try:
        content = patch.read_bytes()
    except OSError:  # a run may be copied without its patches
        return {}
    lines: dict[str, int] = {}
    for name, start, context in _FIRST_HUNK.findall(content):
        try:
            path = unquoted(name)
        except ValueError:  # changed lines that only look like a header
            path = os.fsdecode(name)
        lines.setdefault(inert(path).removeprefix("b/"), int(start[:12]) + context.count(b"\n"))
    return lines
