"""What the judge found."""

from typing import Literal

from agentcompat.records.base import Evidence, Record, Text
from agentcompat.records.dependency import DependencyChange

CheckId = Literal[
    "changes",
    "tests",
    "build",
    "acceptance",
    "integrity",
    "rubric",
    "forbidden_paths",
    "required_paths",
    "changed_files",
    "forbidden_dependencies",
    "dependency_drift",
    "audit",
    "weak_tests",
    "fairness",
    "leaks",
]
Status = Literal["pass", "fail", "not_run"]
Fault = Literal["patch", "task", "machine"]


class Check(Record):
    """One rule's finding. Those of `acceptance` and `rubric` may give hidden answers away."""

    id: CheckId
    status: Status
    blocking: bool = True
    message: Text
    paths: tuple[Text, ...] = ()
    lines: dict[Text, int] = {}
    """The offending line of each path, where one is known."""


Purpose = Literal[
    "setup", "build", "tests", "tests_as_patched", "acceptance", "rerun", "control", "rubric", "probe"
]
"""A `rerun` repeats failures with the patch, and a `control` without it."""


class CommandResult(Record):
    command: Text
    purpose: Purpose
    exit_code: int | None
    timed_out: bool
    limit_hit: Literal["memory", "processes"] | None = None
    refused_hosts: tuple[Text, ...] = ()
    seconds: float
    stdout: Evidence
    stderr: Evidence

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def ending(self) -> str:
        if self.timed_out:
            return f"timed out after {self.seconds:.0f} s"
        limit = f" at its limit on {self.limit_hit}" if self.limit_hit else ""
        return f"exited with status {self.exit_code}{limit}"


class FailedTest(Record):
    id: Text
    status: Literal["failed", "error", "skipped", "missing"]
    message: Text = ""
    file: Text | None = None
    line: int | None = None
    failed_at: Text = ""
    """The text of the test's line at which it failed, where the runner tells."""
    hidden: bool = False
    reason: str = ""
    """Why it counts against the patch: one of the reasons in `judge/blame.py`."""


class SetAside(Record):
    """A failure that is not counted against the patch."""

    id: Text
    """A test, a file that could not be loaded, or a whole command."""
    reason: Literal["known_failure", "already_failing", "flaky", "superseded"]


class ChangedExpectation(Record):
    """What an existing test, or something that it relies on, said before the patch and says after it."""

    file: Text
    line: int | None = None
    before: Text
    after: Text
    """Empty where it was removed."""


class SuiteSummary(Record):
    """The patch's tests against the start commit's."""

    evidence: Literal["per_test_with_canary", "per_test", "exit_code"]
    """What the weakest test command's verdict rests on."""
    passed: int = 0
    skipped_at_start: int = 0
    fixed: tuple[Text, ...] = ()
    broken: tuple[Text, ...] = ()
    lost: tuple[Text, ...] = ()
    flaky: tuple[Text, ...] = ()
    already_failing: tuple[Text, ...] = ()
    """Failed at the start commit too, and not counted against the patch."""
    changed_in_source: tuple[Text, ...] = ()
    """Tests that live in source files and that the patch changed."""
    left_out: tuple[Text, ...] = ()
    """Paths whose changes the deciding run did not use."""
    failures: tuple[FailedTest, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    changed_expectations: tuple[ChangedExpectation, ...] = ()
    unopened: tuple[Text, ...] = ()
    """Changed source files that no build or test opened, so that the verdict says nothing about them."""


class CriterionResult(Record):
    id: Text
    description: Text = ""
    weight: float
    required: bool
    status: Status
    evidence: Text


class RubricResult(Record):
    score: float
    passed: bool
    pass_mark: float
    criteria: tuple[CriterionResult, ...]


class Findings(Record):
    """The fields that a verdict and its trial have in common."""

    commit: str
    policy: str
    """A digest of all that decides the verdict."""
    policy_parts: dict[str, str] = {}
    """A digest of each ingredient, so that two policies' difference can be named."""
    checks: tuple[Check, ...] = ()
    changed_files: tuple[Text, ...] = ()
    ignored_files: tuple[Text, ...] = ()
    dependency_changes: tuple[DependencyChange, ...] = ()
    commands: tuple[CommandResult, ...] = ()
    tests: SuiteSummary | None = None
    rubric: RubricResult | None = None
    needs_review: bool = False
    """All that is wrong is that the patch changes what existing tests expect."""
    fault: Fault | None = None
    """Whose fault it is that the patch failed, or could not be judged."""

    @property
    def failed_checks(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.blocking and check.status == "fail")


class Verdict(Findings):
    @property
    def passed(self) -> bool:
        return not self.failed_checks
