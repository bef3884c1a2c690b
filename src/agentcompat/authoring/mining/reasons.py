"""Why a commit gives no task."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    NOT_BOTH = "does not change both code and tests"
    OUTSIDE_PATH = "changes nothing under --path"
    NO_PARENT = "has no parent in this clone"
    DUPLICATE = "is the same change as another commit"
    REVERT = "reverts or reapplies a commit, so the history holds the answer"
    TOO_LARGE = "is too large for one task"
    UNREADABLE = "has files that cannot be read"
    BREAKS_A_RULE = "breaks a rule of the contract"
    SETUP_FAILS = "`setup` fails"
    CANNOT_RUN = "its tests cannot be run"
    ALREADY_BROKEN = "its test command fails without reporting a test, with the change and without"
    PASSES_BEFORE = "its tests pass without the change"
    FAILS_AFTER = "its tests fail with the change"
    FLAKY = "its tests are flaky"


@dataclass(frozen=True)
class Dropped:
    reason: Reason
    detail: str = ""
