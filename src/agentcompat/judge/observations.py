"""What the judge asks to have run, and what was seen. Plain data, shared by `collect` and `decide`."""

import signal
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from agentcompat.common.digest import digest
from agentcompat.common.files import Files
from agentcompat.ecosystems.names import named_like_a_test
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.records.base import Record, Text
from agentcompat.records.verdict import CommandResult, Purpose


@dataclass(frozen=True)
class TreeSpec:
    """The start commit with some files changed."""

    files: Files = field(default_factory=dict, compare=False)
    hidden: Files = field(default_factory=dict, compare=False)
    """Written after any `setup`, since that has network."""
    installs: bool = False
    """Whether `setup` runs again. With no `files`, its earlier output is removed first, to check that it works."""
    guarded: Collection[str] = field(default=(), compare=False)
    """Test files to restore after `setup`, since that runs the patch's code."""
    key: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", digest(self.files, self.hidden))


@dataclass(frozen=True)
class Request:
    """Build a tree and run these commands in it, in order."""

    tree: TreeSpec
    commands: tuple[str, ...]
    purpose: Purpose = field(compare=False)
    only: tuple[tuple[str, tuple[str, ...]], ...] | None = None
    """Test files, each with the functions to run in it."""
    repeat: int = 0
    """Distinguishes a rerun from an identical earlier request, which would be answered from memory."""
    timeout: float | None = None
    """Overrides the task's timeout."""
    cacheable: bool = False
    lean: bool = False
    """No canary, and plain tracebacks. For code that we broke ourselves or have judged, whose output nobody reads."""
    coverage_floor: bool = True
    """If false, the hooks ignore the minimum coverage, so that missing it does not stop the command's later steps."""
    has_tests: bool = True
    """If not, the commands run as they are, with no hook in any runner."""


class Observation(Record):
    root: Text = ""
    """The workspace, as its commands saw it."""
    setup: tuple[CommandResult, ...] = ()
    builds: tuple[CommandResult, ...] = ()
    suites: dict[Text, SuiteRun] = {}
    """By command."""
    service_error: Text | None = None
    rewritten: tuple[Text, ...] = ()
    """Test files that something wrote to while the commands ran."""
    unopened: tuple[Text, ...] = ()
    """Changed source files that nothing read."""
    may_be_copied: bool = False
    """`setup` may have built or copied one of the unopened files at the start commit."""

    @property
    def results(self) -> list[CommandResult]:
        return [*self.setup, *self.builds, *(run.result for run in self.suites.values())]

    @property
    def is_blocked(self) -> bool:
        """Its setup or a service failed, so its commands could not run."""
        return self.service_error is not None or not all(result.succeeded for result in self.setup)

    @property
    def was_killed(self) -> bool:
        """It hit a time or memory limit, so it says little about the tests that it did not reach."""
        return any(
            each.timed_out or each.limit_hit or each.exit_code == 128 + signal.SIGKILL
            for each in self.results
        )

    def cases(self) -> dict[str, Case]:
        return {test: case for run in self.suites.values() for test, case in run.cases.items()}


def collected_files(observations: Iterable[Observation]) -> dict[str, bool]:
    """The files that a runner took for tests, each with whether it was seen to hold any."""
    files: dict[str, bool] = {}
    for run in (run for seen in observations for run in seen.suites.values()):
        # What fails to load may also be a package, or the product itself.
        files = dict.fromkeys((*run.test_files, *filter(named_like_a_test, run.load_errors)), False) | files
        files |= {case.file: True for case in run.cases.values() if case.file and not case.in_source}
    return files


class NotRunYetError(Exception):
    def __init__(self, requests: Iterable[Request]) -> None:
        self.requests = tuple(dict.fromkeys(requests))


class Results(Mapping[Request, Observation]):
    """An immutable table of what has been run."""

    def __init__(self, seen: Mapping[Request, Observation]) -> None:
        self._seen = dict(seen)

    def __getitem__(self, request: Request) -> Observation:
        return self._seen[request]

    def __iter__(self) -> Iterator[Request]:
        return iter(self._seen)

    def __len__(self) -> int:
        return len(self._seen)

    def need(self, *requests: Request) -> list[Observation]:
        """The results of these requests.

        Raises for all the missing ones at once, so that they can run side by side.
        """
        if lacking := [request for request in requests if request not in self._seen]:
            raise NotRunYetError(lacking)
        return [self._seen[request] for request in requests]
