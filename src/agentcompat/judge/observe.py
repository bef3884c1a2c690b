"""Build a tree and run commands in it. Nothing here decides anything."""

import itertools
import signal
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.files import Files
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.judge.protection import names
from agentcompat.judge.suite import run_suite
from agentcompat.records.base import Record, Text
from agentcompat.records.verdict import CommandResult
from agentcompat.workspace.prepared import PreparedTree
from agentcompat.workspace.workspace import Workspace

SuitePurpose = Literal["tests", "tests_as_patched", "acceptance"]


class Observation(Record):
    builds: tuple[CommandResult, ...] = ()
    suites: dict[Text, SuiteRun] = {}
    """By command."""
    rewritten: tuple[Text, ...] = ()
    """Test files that something wrote to while the commands ran."""

    @property
    def results(self) -> list[CommandResult]:
        return [*self.builds, *(run.result for run in self.suites.values())]

    @property
    def was_killed(self) -> bool:
        """By the clock or for want of memory, so that it says little about the tests that it did not reach."""
        return any(
            each.timed_out or each.limit_hit or each.exit_code == 128 + signal.SIGKILL
            for each in self.results
        )

    def collected(self) -> set[str]:
        """The files in which a runner found tests, and the test files that it could not load."""
        runs = self.suites.values()
        found = {case.file for run in runs for case in run.cases.values() if case.file and not case.in_source}
        # What fails to load may also be a package, or the product itself.
        return found | {key for run in runs for key in run.load_errors if names.is_surely_a_test(key)}


class Observer:
    """Observes each tree once, however often it is asked, and keeps the output under `evidence`."""

    def __init__(self, tree: PreparedTree, evidence: Path, *, rerun_setup: bool = False) -> None:
        self._tree = tree
        self._evidence = evidence
        self._rerun_setup = rerun_setup
        self._numbers = itertools.count(1)
        self._seen: dict[str, Observation] = {}
        self.results: list[CommandResult] = []

    def observe(
        self,
        files: Files,
        hidden: Files,
        commands: Mapping[str, SuitePurpose],
        watched: Collection[str] | None = None,
    ) -> Observation:
        """`watched` are the files that nothing should write to; by default, those that turn out to be tests."""
        key = digest(files, hidden, list(commands))
        if key not in self._seen:
            # A patch's `setup` runs the patch's code, which must not get to edit the tests either.
            put_back = self._tree.start.tree.files(watched) if self._rerun_setup and watched else {}
            with self.workspace(files, {**put_back, **hidden}) as workspace:
                began = time.time_ns()
                builds = self.build(workspace)
                suites = {
                    command: self._suite(workspace, command, purpose) for command, purpose in commands.items()
                }
                seen = Observation(builds=builds, suites=suites)
                tests = (seen.collected() | hidden.keys()) if watched is None else watched
                rewritten = tuple(
                    sorted(path for path in tests if _written_since(workspace.root / path, began))
                )
            self._seen[key] = seen.model_copy(update={"rewritten": rewritten})
        return self._seen[key]

    @contextmanager
    def workspace(self, files: Files, hidden: Files) -> Iterator[Workspace]:
        """The prepared start tree with these files, and nothing else."""
        with self._tree.lease() as workspace:
            workspace.put(files)
            if self._rerun_setup:  # it has network, so the hidden tests come after it
                self._setup(workspace)
            workspace.put(hidden)
            yield workspace

    def build(self, workspace: Workspace) -> tuple[CommandResult, ...]:
        return tuple(
            self.run(workspace, line, "build") for line in self._tree.task.verification.build_command
        )

    def run(
        self, workspace: Workspace, command: str, purpose: Literal["build", "rubric", "probe"]
    ) -> CommandResult:
        folder = self._folder(purpose)
        stdout, stderr = folder / "stdout.txt", folder / "stderr.txt"
        timeout = self._tree.task.verification.timeout
        finished = workspace.run(command, stdout=stdout, stderr=stderr, timeout=timeout, services=True)
        result = finished.recorded(command, purpose, stdout, stderr)
        self.results.append(result)
        return result

    def _suite(self, workspace: Workspace, command: str, purpose: SuitePurpose) -> SuiteRun:
        # Fail-fast stays off: a failure that is set aside must not hide the tests that follow it.
        run = run_suite(
            workspace, command, purpose=purpose, evidence=self._folder(purpose), canary=True, keep_going=True
        )
        self.results.append(run.result)
        return run

    def _setup(self, workspace: Workspace) -> None:
        results = workspace.run_setup(self._folder("setup"))
        self.results += results
        if failed := next((result for result in results if not result.succeeded), None):
            raise InfraError(
                "setup",
                f"the patch changes the dependencies, and `setup` could not install them: `{failed.command}` "
                f"{failed.ending}; see {failed.stderr}",
            )

    def _folder(self, purpose: str) -> Path:
        folder = self._evidence / f"{next(self._numbers)}-{purpose}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _written_since(path: Path, began_ns: int) -> bool:
    # The change time, unlike the content or the modification time, cannot be put back.
    try:
        return not path.is_dir() and path.lstat().st_ctime_ns > began_ns
    except OSError:
        return False  # its tests are then missing, which is charged
