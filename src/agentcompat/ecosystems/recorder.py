"""Gather what the runners of one command reported, from files that the tested code could reach."""

import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from agentcompat.common.limits import TEST_REPORT_BYTES
from agentcompat.common.text import without_colours
from agentcompat.ecosystems.results import FAILING, Canary, Case, CaseStatus

_SEVERITY: tuple[CaseStatus, ...] = ("passed", "skipped", "failed", "error")
_MESSAGE_CHARACTERS = 2000


def read_regular(path: Path) -> bytes:
    """A regular file's content. Empty for a link, a pipe, a missing file or one over the size limit."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (OSError, ValueError):
        return b""
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_size > TEST_REPORT_BYTES:
        os.close(descriptor)
        return b""
    with os.fdopen(descriptor, "rb") as file:
        return file.read(TEST_REPORT_BYTES)


def read_text(path: Path) -> str:
    return read_regular(path).decode(errors="replace")


@dataclass
class Recorder:
    root: Path
    inside_root: Path
    cases: dict[str, Case] = field(default_factory=dict)
    load_errors: dict[str, str] = field(default_factory=dict)
    test_files: set[str] = field(default_factory=set)
    runners: set[str] = field(default_factory=set)
    stopped_early: bool = False
    canary_failed: bool = False
    """In some runner's process it failed, as it should."""
    canary_passed: bool = False
    refusal: str | None = None
    """What a runner said when it would not start."""
    _lines: dict[str, list[str]] = field(default_factory=dict)
    _outranked: dict[str, list[str]] = field(default_factory=dict)

    def sorted_cases(self) -> dict[str, Case]:
        whole = {
            test: self.cases[test].model_copy(update={"also": tuple(also)})
            for test, also in self._outranked.items()
        }
        return dict(sorted((self.cases | whole).items()))

    @property
    def has_failures(self) -> bool:
        return bool(self.load_errors) or any(case.failed for case in self.cases.values())

    @property
    def canary(self) -> Canary:
        return "passed" if self.canary_passed else "failed" if self.canary_failed else "absent"

    def add(
        self,
        name: str,
        status: CaseStatus,
        *,
        function: str | None = None,
        file: str | None = None,
        line: int | None = None,
        message: str = "",
        failed_at: int | None = None,
        skipped_by: str | None = None,
        flaky: bool = False,
        in_source: bool = False,
    ) -> None:
        """A test that is reported again keeps its worst outcome, and the messages of the others."""
        case = Case(
            id=self._portable(name),
            status=status,
            function=self._portable(function or name),
            file=file,
            line=line,
            message="" if status == "passed" else self._brief(message),
            failed_at=self._failing_line(file, failed_at, message) if status in FAILING else "",
            skipped_by=self.relative(skipped_by) if skipped_by and status == "skipped" else None,
            flaky=flaky and status == "passed",
            in_source=in_source,
        )
        earlier = self.cases.get(case.id)
        worse, other = (case, earlier) if earlier is None or _rank(case) > _rank(earlier) else (earlier, case)
        self.cases[case.id] = worse
        if other and other.status != "passed":
            self._outranked.setdefault(case.id, []).append(other.message)

    def add_load_error(self, place: str, message: str) -> None:
        self.load_errors.setdefault(self._portable(place), self._brief(message))

    def add_canary(self, *, failed: bool) -> None:
        if failed:
            self.canary_failed = True
        else:
            self.canary_passed = True

    def relative(self, path: str) -> str | None:
        """The workspace's name for a path that a runner gave; None for one outside it."""
        absolute = os.path.normpath(self.inside_root / path)
        for root in (self.inside_root, self.root):
            if f"{absolute}/".startswith(f"{root}/"):
                return absolute[len(str(root)) + 1 :] or "."
        return None

    def source(self, path: str) -> str:
        """A file of the workspace, reached through no link that leads out of it."""
        inside = "\0" not in path and Path(os.path.realpath(self.root / path)).is_relative_to(
            self.root.resolve()
        )
        return read_text(self.root / path) if inside else ""

    def _failing_line(self, file: str | None, number: int | None, message: str) -> str:
        if file is None:
            return ""
        if not number and (found := re.search(rf"\b{re.escape(Path(file).name)}:(\d{{1,9}})", message)):
            number = int(found[1])
        if file not in self._lines:
            self._lines[file] = self.source(file).split("\n")
        return "".join(self._lines[file][number - 1 : number]).strip()[:200] if number else ""

    def _portable(self, text: str) -> str:
        return text.replace(f"{self.inside_root}/", "").replace(str(self.inside_root), ".")

    def _brief(self, message: str) -> str:
        text = self._portable(without_colours(message)).strip()
        half = _MESSAGE_CHARACTERS // 2
        return text if len(text) <= _MESSAGE_CHARACTERS else f"{text[:half]}\n...\n{text[-half:]}"


def _rank(case: Case) -> tuple[int, bool]:
    return _SEVERITY.index(case.status), case.flaky
