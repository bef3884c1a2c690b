"""Write annotations, outputs and summaries for the GitHub Actions runner."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from agentcompat.common.text import inert, log_safe
from agentcompat.reports.annotations import Annotation, Severity

_MOST_ANNOTATIONS = 10  # of each level; GitHub drops the rest
_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def say(level: Severity, message: str, **properties: object) -> None:
    written = ",".join(
        f"{name}={_escaped(inert(str(value))).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    print(f"::{_COMMANDS[level]}{written and ' '}{written}::{_escaped(log_safe(message))}", flush=True)


def annotate(annotations: Iterable[Annotation]) -> None:
    made: Counter[Severity] = Counter()
    for annotation in annotations:
        made[annotation.level] += 1
        if made[annotation.level] <= _MOST_ANNOTATIONS:
            place = {"file": annotation.path, "line": annotation.line} if annotation.path else {}
            say(annotation.level, annotation.message, **place, title=f"agentcompat {annotation.check}")


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown + "\n")


def set_output(name: str, value: str) -> None:
    _append("GITHUB_OUTPUT", f"{name}={value}\n")


def run_address() -> str:
    """The page of this workflow run, which lists its artifacts."""
    return "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")
