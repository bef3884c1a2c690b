"""Read the events that hooks write: a file per process, a JSON object per line."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from agentcompat.ecosystems.recorder import Recorder, read_regular
from agentcompat.ecosystems.results import CaseStatus
from agentcompat.records.base import Record, Text


class _Event(Record):
    kind: Literal["start", "case", "test_file", "load_error", "refusal", "canary", "end"]
    runner: Text = ""
    session: Text = ""
    dotted: bool = False
    """The runner's ids are dotted names, in which a module stands for its file."""
    numbered: bool = False
    """The runner reports each test once, so a name that comes again is another test."""
    file: Text | None = None
    name: Text = ""
    function: Text | None = None
    status: CaseStatus = "error"
    line: int | None = None
    column: int | None = None
    message: Text = ""
    failed_at: int | None = None
    """The line of the test's file. Without it, the message is searched for one."""
    skipped_by: Text | None = None
    flaky: bool = False
    in_source: bool = False
    failed: bool = False
    stopped_early: bool = False


def read_events(report: Path, recorder: Recorder) -> None:
    events = list(_parse(read_regular(report)))
    if not events or events[0].kind != "start":
        return
    runner, session, dotted = events[0].runner, events[0].session, events[0].dotted
    twins: Counter[str] = Counter()
    recorder.runners.add(runner)
    recorder.stopped_early |= not any(event.kind == "end" and not event.stopped_early for event in events)
    places = Counter((event.file, event.line, event.column) for event in events)
    files = {event.file for event in events}
    relative = {file: recorder.relative(file) if file else None for file in files}
    for event in events:
        file = relative[event.file]
        if event.kind == "canary":
            recorder.add_canary(session, failed=event.failed)
        elif event.kind == "refusal":
            recorder.refusal = event.message
        elif event.kind == "test_file" and file:
            recorder.test_files.add(file)
        elif event.kind == "load_error":
            recorder.add_load_error(file or event.file or runner, event.message)
        elif event.kind == "case":
            # JavaScript's parametrised tests have nothing in common but the call that made them.
            is_generated = event.column is not None and places[event.file, event.line, event.column] > 1
            function = f"{event.line}:{event.column}" if is_generated else event.function or event.name
            place = file or _installed_name(event.file)
            test = _identify(dotted, place, event.name)
            twins[test] += events[0].numbered
            recorder.add(
                test if twins[test] < 2 else f"{test} #{twins[test]}",
                event.status,
                function=_identify(dotted, place, function),
                file=file,
                line=event.line,
                message=event.message,
                failed_at=event.failed_at,
                skipped_by=event.skipped_by,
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


def _identify(dotted: bool, file: str, name: str) -> str:
    if not file or not name:
        return file or name
    if dotted:
        return f"{file.removesuffix('.py').removesuffix('/__init__').replace('/', '.')}.{name}"
    return f"{file}::{name}"
