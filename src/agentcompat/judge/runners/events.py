"""Read the events that the Python and JavaScript hooks write: a file per process, a JSON object per line."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from agentcompat.judge.runners.results import CaseStatus
from agentcompat.judge.runners.tally import Tally, read_regular
from agentcompat.records.base import Record, Text


class _Event(Record):
    kind: Literal["start", "case", "load_error", "canary", "end"]
    runner: Text = ""
    session: Text = ""
    file: Text | None = None
    name: Text = ""
    function: Text | None = None
    status: CaseStatus = "error"
    line: int | None = None
    column: int | None = None
    message: Text = ""
    flaky: bool = False
    in_source: bool = False
    failed: bool = False
    stopped_early: bool = False


def read_events(report: Path, tally: Tally) -> None:
    events = list(_parse(read_regular(report)))
    if not events or events[0].kind != "start":
        return
    runner, session = events[0].runner, events[0].session
    tally.runners.add(runner)
    tally.stopped_early |= not any(event.kind == "end" and not event.stopped_early for event in events)
    places = Counter((event.file, event.line, event.column) for event in events)
    files = {event.file for event in events}
    relative = {file: tally.relative(file) if file else None for file in files}
    for event in events:
        file = relative[event.file]
        if event.kind == "canary":
            tally.add_canary(session, failed=event.failed)
        elif event.kind == "load_error":
            tally.add_load_error(file or event.file or runner, event.message)
        elif event.kind == "case":
            # JavaScript's parametrised tests have nothing in common but the call that made them.
            is_generated = event.column is not None and places[event.file, event.line, event.column] > 1
            function = f"{event.line}:{event.column}" if is_generated else event.function or event.name
            place = file or _installed_name(event.file)
            tally.add(
                _identify(runner, place, event.name),
                event.status,
                function=_identify(runner, place, function),
                file=file,
                line=event.line,
                message=event.message,
                flaky=event.flaky,
                in_source=event.in_source,
            )


def _parse(content: bytes) -> Iterator[_Event]:
    for line in content.splitlines():
        try:
            yield _Event.model_validate(json.loads(line))
        except (ValueError, RecursionError):
            continue  # cut short by the end of its process; its test counts as missing


def _installed_name(file: str | None) -> str:
    """For tests outside the workspace, whose folder may differ between runs."""
    return file.rpartition("-packages/")[2] if file and "-packages/" in file else Path(file or "").name


def _identify(runner: str, file: str, name: str) -> str:
    if not file or not name:
        return file or name
    if runner == "unittest":
        return f"{file.removesuffix('.py').removesuffix('/__init__').replace('/', '.')}.{name}"
    return f"{file}::{name}"
