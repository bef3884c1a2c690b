"""What one test command was seen to do."""

from typing import Literal

from agentcompat.records.base import Record, Text
from agentcompat.records.verdict import CommandResult

CaseStatus = Literal["passed", "failed", "error", "skipped"]
FAILING: tuple[CaseStatus, ...] = ("failed", "error")
Canary = Literal["failed", "passed", "absent"]


class Case(Record):
    id: Text
    """The same in every run and workspace; what a user writes in `known_failures`."""
    status: CaseStatus
    """An expected failure and a todo are `skipped`."""
    function: Text
    """The id without its parameters or subtest."""
    file: Text | None = None
    """Relative to the workspace."""
    line: int | None = None
    message: Text = ""
    failed_at: Text = ""
    """The text of the line of its file at which it failed, which stays the same when lines move."""
    also: tuple[Text, ...] = ()
    """The messages of its further failures or skips, as from subtests or a second environment."""
    skipped_by: Text | None = None
    """The file whose code raised the skip, where the runner can tell."""
    flaky: bool = False
    """Passed only when the runner tried it again."""
    in_source: bool = False
    """Lives in a product file, as doctests and Rust's unit tests do."""

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def failed(self) -> bool:
        """It failed or had an error. A skipped test has neither passed nor failed."""
        return self.status in FAILING


class SuiteRun(Record):
    result: CommandResult
    """Its exit status is the one that the command would have had without our hooks."""
    other_steps_failed: bool = False
    """It timed out, or its exit status shows a failure beyond those of its tests."""
    cases: dict[Text, Case] = {}
    load_errors: dict[Text, Text] = {}
    """Why each file or package could not be collected, imported or compiled."""
    test_files: tuple[Text, ...] = ()
    """The files that a runner loaded to look for tests, where it can tell. Some may hold none."""
    runners: tuple[str, ...] = ()
    """The test runners that reported. With none, only the exit status is known."""
    canary: Canary = "absent"
    """`failed` is the healthy state. `passed`: some runner reported it as passed or skipped."""
    stopped_early: bool = False
    """Fail-fast or an abort cut a runner short."""
    could_not_start: Text | None = None
    """Why no test could even be tried, such as a missing program."""

    @property
    def failed_cases(self) -> list[Case]:
        return [case for case in self.cases.values() if case.failed]
