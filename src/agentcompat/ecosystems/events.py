"""Read the events that hooks write: a file per process, a JSON object per line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from agentcompat.ecosystems.recorder import Recorder, read_regular
from agentcompat.ecosystems.results import CaseStatus
from agentcompat.records.base import Record, Text


class HookEvent(Record):
    kind: Literal["start", "case", "test_file", "load_error", "refusal", "canary", "end"]
    runner: Text = ""
    dotted: bool = False
    """The runner's ids are dotted names, in which a module stands for its file."""
    script: Text = ""
    """The package's script that started the runner."""
    project: Text = ""
    """Which of the runner's configurations ran the file."""
    is_summary: bool = False
    """Reported by a parent process. It is used only where the test file's own process reported nothing."""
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
    if events := parse_events(report):
        add_events(events, recorder)


def parse_events(report: Path) -> list[HookEvent]:
    """The events of one process, or none if the first is not a `start`."""
    events = list(_parse(read_regular(report)))
    return events if events and events[0].kind == "start" else []


def add_events(events: list[HookEvent], recorder: Recorder) -> None:
    runner, dotted = events[0].runner, events[0].dotted
    recorder.runners.add(runner)
    recorder.stopped_early |= not any(event.kind == "end" and not event.stopped_early for event in events)
    files = {event.file for event in events}
    relative = {file: recorder.relative(file) if file else None for file in files}
    for event in events:
        file = relative[event.file]
        if event.kind == "canary":
            recorder.add_canary(failed=event.failed)
        elif event.kind == "refusal":
            recorder.refusal = event.message
        elif event.kind == "test_file" and file:
            recorder.test_files.add(file)
        elif event.kind == "load_error":
            recorder.add_load_error(file or event.file or runner, event.message)
        elif event.kind == "case":
            place = file or _installed_name(event.file)
            recorder.add(
                _identify(dotted, place, event.name),
                event.status,
                function=_identify(dotted, place, event.function or event.name),
                file=file,
                line=event.line,
                message=event.message,
                failed_at=event.failed_at,
                skipped_by=event.skipped_by,
                flaky=event.flaky,
                in_source=event.in_source,
            )


def _parse(content: bytes) -> Iterator[HookEvent]:
    for line in content.splitlines():
        try:
            yield HookEvent.model_validate(json.loads(line))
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
