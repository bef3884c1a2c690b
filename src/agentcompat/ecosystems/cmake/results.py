"""Read CTest's reports, in which a test whose program is missing looks skipped."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from agentcompat.ecosystems.recorder import Recorder, read_regular
from agentcompat.ecosystems.results import CaseStatus

_STATUSES: dict[str, CaseStatus] = {"run": "passed", "fail": "failed", "disabled": "skipped"}


def read_reports(reports: Iterable[Path], recorder: Recorder) -> None:
    twins: Counter[str] = Counter()
    for report in reports:
        recorder.runners.add("ctest")
        try:
            cases = ElementTree.fromstring(read_regular(report)).findall("testcase")
        except (ElementTree.ParseError, ValueError, LookupError):
            recorder.add_load_error("ctest", "Its report is not well-formed XML.")
            continue
        for case in cases:
            name = case.get("name", "")
            twins[name] += 1
            reason = " ".join(child.get("message", "") for child in case).strip()
            recorder.add(
                name if twins[name] < 2 else f"{name} #{twins[name]}",
                _STATUSES.get(case.get("status", ""), "skipped" if reason.startswith("SKIP_") else "error"),
                function=name,
                message=f"{reason}\n{case.findtext('system-out', '')}",
            )
