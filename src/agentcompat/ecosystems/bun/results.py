"""Read the JUnit report and the canary's outcome that hooks/shim.sh kept of each `bun test`."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from agentcompat.ecosystems.events import HookEvent
from agentcompat.ecosystems.junit import entry_of
from agentcompat.ecosystems.node.results import add_processes
from agentcompat.ecosystems.recorder import Recorder, read_regular, read_text

_STAND_INS = ("(unhandled error)", "(unnamed)")  # for a file that threw, and for a hook that did
_HEADING = re.compile(r"^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$", re.M)
_UNHANDLED = re.compile(r"^# Unhandled error between tests\n-+\n(.*?)\n-{10}", re.M | re.S)


def read_reports(reports: Iterable[Path], output: str, recorder: Recorder) -> None:
    # A file with a syntax error is not in the report, only in the output. That can be forged, so it only ever
    # adds failures.
    parts = _HEADING.split(output)
    sections = zip(parts[1::2], parts[2::2], strict=True)
    printed = {file: found[1] for file, text in sections if (found := _UNHANDLED.search(text))}
    add_processes([list(_events(report, printed, recorder)) for report in reports], recorder)


def _events(report: Path, printed: dict[str, str], recorder: Recorder) -> Iterator[HookEvent]:
    script, _, folder = read_text(report / "about").partition("\n")
    yield HookEvent(kind="start", runner="bun", script=script)
    for outcome in read_text(report / "canary").split():
        yield HookEvent(kind="canary", failed=outcome == "failed")
    try:
        root = ElementTree.fromstring(read_regular(report / "report.xml"))
    except (ElementTree.ParseError, ValueError, LookupError):
        return  # it is written last, so something ended the process
    for suite in root:
        file = posixpath.join(folder, suite.get("file") or suite.get("name", ""))
        yield HookEvent(kind="test_file", file=file)
        yield from _cases(suite, file, [])
    tested = {case.get("file") for case in root.iter("testcase")}
    for name, message in printed.items():
        file = posixpath.join(folder, name)
        if (
            root.get("failures") != "0"
            and name not in tested
            and recorder.source(recorder.relative(file) or "")
        ):
            yield HookEvent(kind="load_error", file=file, message=message)
    yield HookEvent(kind="end")


def _cases(suite: ElementTree.Element, file: str, titles: list[str]) -> Iterator[HookEvent]:
    for child in suite:
        if child.tag == "testsuite":
            yield from _cases(child, file, [*titles, child.get("name", "")])
        elif child.tag == "testcase":
            entry = entry_of(child, suite)
            if entry.name in _STAND_INS and entry.status == "failed":
                yield HookEvent(kind="load_error", file=file, message=entry.message)
            else:
                name, message = " > ".join([*titles, entry.name]), entry.message
                yield HookEvent(
                    kind="case", file=file, name=name, status=entry.status, line=entry.line, message=message
                )
