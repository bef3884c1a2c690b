"""Read JUnit XML, in the dialects that runners really write."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from xml.etree import ElementTree

from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.recorder import Recorder
from agentcompat.ecosystems.results import FAILING, CaseStatus

_OUTCOMES: dict[str, CaseStatus] = {"error": "error", "failure": "failed", "skipped": "skipped"}
_STATUS_ATTRIBUTES: dict[str, CaseStatus] = {
    **dict.fromkeys(("disabled", "skipped", "notrun", "ignored", "pending"), "skipped"),
    **dict.fromkeys(("failed", "fail", "failure"), "failed"),
    "error": "error",
}
_FILE_OR_CLASS = re.compile(r".*\.[cm]?[jt]sx?|[\w.]+\.[A-Z][\w$]*")
_STAND_IN = re.compile(
    r'initializationError|executionError|classMethod|.*"(?:before|after) (?:all|each)" hook.*'
)
_PARAMETERS = re.compile(r"(?<=.)(?:\[| with data set ).*|(?<=\w)\(.*", re.S)


@dataclass(frozen=True)
class JUnitCase:
    """One `<testcase>`."""

    group: str
    name: str
    status: CaseStatus
    message: str
    flaky: bool
    file: str | None
    line: int | None
    suite: str
    module: str = ""
    """The folder of the build's module that it belongs to, if any."""

    @property
    def is_load_error(self) -> bool:
        """Whether this is a placeholder for a file or class that could not be set up, and not a real test."""
        is_whole_group = self.name == self.group and _FILE_OR_CLASS.fullmatch(self.name)
        is_stand_in = _STAND_IN.fullmatch(self.name) or self.message.startswith("collection failure")
        return self.status in FAILING and bool(is_whole_group or is_stand_in)


def parse_report(content: bytes) -> list[JUnitCase] | None:
    """None for what is not a report. Headers' counts are often wrong, and are not read."""
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError):
        return None
    return list(_entries(root)) if _tag(root) in ("testsuites", "testsuite") else None


def add_entries(entries: list[JUnitCase], recorder: Recorder) -> None:
    """Pass all of a command's entries at once: tests with the same name are numbered by position."""
    places: dict[tuple[str | None, str, str], tuple[str | None, str]] = {}
    twins: Counter[str] = Counter()
    for entry in sorted(entries, key=lambda entry: (entry.file or "", entry.suite)):
        key = (entry.file, entry.group or entry.name, entry.module)
        if key not in places:
            places[key] = _locate(*key, recorder)
        file, group = places[key]
        if entry.is_load_error:
            recorder.add_load_error(file or entry.group or entry.name, entry.message)
            continue
        prefix = "".join(f"{part}::" for part in (entry.module, entry.group and group) if part)
        test = prefix + entry.name
        # pytest's ids are unique, and it repeats one for a retry or a failed teardown.
        twins[test] += entry.suite != "pytest"
        recorder.add(
            test if twins[test] < 2 else f"{test} #{twins[test]}",
            entry.status,
            function=prefix + _PARAMETERS.sub("", entry.name),
            file=file,
            line=entry.line,
            message=entry.message,
            flaky=entry.flaky,
        )


def _entries(root: ElementTree.Element) -> Iterator[JUnitCase]:
    for suite in root.iter():
        for case in suite:
            if _tag(case) == "testcase" and case.get("name"):  # a nameless one was interrupted
                yield entry_of(case, suite)


def entry_of(case: ElementTree.Element, suite: ElementTree.Element) -> JUnitCase:
    children = {_tag(child): child for child in case}
    status, message = _STATUS_ATTRIBUTES.get(case.get("status", "").lower(), "passed"), ""
    if tag := next((tag for tag in _OUTCOMES if tag in children), None):
        status = _OUTCOMES[tag]
        message = "\n".join(filter(None, (children[tag].get("message"), children[tag].text)))
    line = case.get("line", "")
    return JUnitCase(
        group=case.get("classname", suite.get("name", "")),
        name=case.get("name", ""),
        status=status,
        message=message,
        flaky="flakyFailure" in children or "flakyError" in children,
        file=case.get("file") or suite.get("file"),
        line=int(line) if re.fullmatch(r"[0-9]{1,9}", line) else None,
        suite=suite.get("name", ""),
    )


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _locate(written: str | None, group: str, module: str, recorder: Recorder) -> tuple[str | None, str]:
    """The test's file, and its group as that file's own runner would spell it."""
    candidates = [place for each in ecosystems() for place in each.files_of_class(group)]
    candidates += [(path, group) for path in (written, group) if path]
    for path, spelling in candidates:
        file = recorder.relative(str(PurePosixPath(module, path)))
        if file and os.path.isfile(recorder.root / file):  # noqa: PTH113 - which never raises
            return file, spelling
    return None, group
