"""What the start commit's own tests do: observed once, cached, and repeated only to tell flakes."""

import re
import secrets
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import ValidationError

from agentcompat import __version__
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError
from agentcompat.common.files import write_atomically
from agentcompat.judge.counting import misses_hidden_tests
from agentcompat.judge.observe import Observation, Observer, SuitePurpose, succeeded
from agentcompat.judge.policy import JUDGE_VERSION
from agentcompat.judge.runners.results import SuiteRun
from agentcompat.records.verdict import CommandResult
from agentcompat.workspace.prepared import PreparedTree

# Ten repeats miss a test that fails every other time once in a thousand. Slow suites get fewer.
FEWEST_REPEATS, MOST_REPEATS, REPEAT_SECONDS = 2, 10, 30

_NOT_EXECUTABLE = (126, 127)
_TOOLS = re.compile(r"\b(pytest|python[\d.]*|node|npm|npx|jest|vitest|go|cargo|mvn|gradle|make)\b(?![./\w])")
_CURE = "Install it with `setup`, activate the project's environment, or correct the command."


class StartRuns:
    def __init__(self, tree: PreparedTree) -> None:
        self._tree = tree
        self._task = tree.task
        self._lock = threading.RLock()
        self._seen: dict[tuple[bool, int], Observation] = {}

    def plain(self) -> Observation:
        return self._observation(hidden=False, repeat=0)

    def with_hidden_tests(self) -> Observation:
        return self._observation(hidden=True, repeat=0)

    def repeats(self, *, hidden: bool) -> Iterator[Observation]:
        """The first observation, then further ones of the same tree, each made only when it is asked for."""
        first = self._observation(hidden, 0)
        yield first
        results = [*first.builds, *(run.result for run in first.suites.values())]
        if any(result.timed_out for result in results):
            return
        affordable = int(REPEAT_SECONDS / max(sum(result.seconds for result in results), 0.001))
        for repeat in range(1, 1 + min(MOST_REPEATS, max(FEWEST_REPEATS, affordable))):
            yield self._observation(hidden, repeat)

    def _observation(self, hidden: bool, repeat: int) -> Observation:
        with self._lock:
            if (hidden, repeat) not in self._seen:
                self._seen[hidden, repeat] = self._cached_or_new(hidden, repeat)
            return self._seen[hidden, repeat]

    def _cached_or_new(self, hidden: bool, repeat: int) -> Observation:
        task = self._task
        commands: Mapping[str, SuitePurpose] = (
            dict.fromkeys(task.acceptance_commands, "acceptance")
            if hidden
            else dict.fromkeys(task.verification.test_command, "tests")
        )
        if not commands and (hidden or not task.verification.build_command):
            return Observation()
        files = task.hidden_tests if hidden else {}
        settings = task.verification.model_copy(update={"known_failures": ()})
        key = digest(
            self._tree.key,
            settings,
            task.services,
            task.limits,
            files,
            list(commands),
            JUDGE_VERSION,
            __version__,
        )
        folder = self._tree.cache / "starts" / key[:32]
        seen = _read(folder / f"{repeat}.json")
        fresh = seen is None
        if seen is None:
            seen = Observer(self._tree, folder / secrets.token_hex(4)).observe({}, files, commands)
        if repeat == 0:
            self._refuse_unusable(seen, hidden)
        # What a missing program or a slow machine caused may be cured by the next run.
        if fresh and not any(run.result.timed_out or run.could_not_start for run in seen.suites.values()):
            write_atomically(folder / f"{repeat}.json", seen.to_stored(folder))
        return seen

    def _refuse_unusable(self, seen: Observation, hidden: bool) -> None:
        problems = [] if hidden else [_build_problem(result) for result in seen.builds]
        problems += [self._suite_problem(run, hidden) for run in seen.suites.values()]
        if not self._task.acceptance_commands:
            problems.append(_skip_problem(list(seen.suites.values())))
        elif hidden and self._leaves_hidden_tests_out(list(seen.suites.values())):
            problems.append("no command runs the hidden tests; name them in `acceptance.command`")
        if problem := next(filter(None, problems), None):
            where = f"task {self._task.name!r}: " if self._task.prompt else ""
            raise ConfigError(f"{where}at the start commit {self._tree.start.commit[:10]}, {problem}")

    def _leaves_hidden_tests_out(self, runs: list[SuiteRun]) -> bool:
        # A run that failed may have stopped before it came to them.
        whole = all(succeeded(run.result) for run in runs)
        cases = [case for run in runs for case in run.cases.values()]
        shared = set(self._task.verification.test_command) <= set(self._task.acceptance_commands)
        return whole and shared and misses_hidden_tests(cases, self._task.hidden_tests)

    def _suite_problem(self, run: SuiteRun, hidden: bool) -> str | None:
        command, task = run.result.command, self._task
        if run.could_not_start:
            # A hidden test may call a program that the patch is to write, and a command may name a hidden file.
            awaited = hidden or any(path in command for path in task.hidden_tests)
            if awaited and not (
                _TOOLS.search(run.could_not_start) and "not found:" not in run.could_not_start
            ):
                return None
            return f"the test command `{command}` cannot start: {run.could_not_start.rstrip('. ')}. {_CURE}"
        expects_results = run.runners or (
            task.verification.junit and len(task.verification.test_command) == 1
        )
        if expects_results and not (
            run.cases or run.load_errors or run.result.timed_out or task.acceptance_commands
        ):
            return (
                f"the test command `{command}` runs no tests, so it would pass any patch. Correct the command "
                f"or `junit`, or give the task hidden tests. Its output is in {run.result.stdout.parent}"
            )
        return None


def _read(path: Path) -> Observation | None:
    try:
        return Observation.from_stored(path.read_bytes(), path.parent)
    except (OSError, ValidationError):
        return None


def _build_problem(result: CommandResult) -> str | None:
    if result.exit_code not in _NOT_EXECUTABLE:
        return None
    said = result.stderr.read_text(errors="replace").strip()[-300:]
    return f"the build command `{result.command}` cannot start: {said}. {_CURE}"


def _skip_problem(runs: list[SuiteRun]) -> str | None:
    for cases in (
        [case for run in runs for case in run.cases.values()],
        *(run.cases.values() for run in runs),
    ):
        skipped = [case for case in cases if case.status == "skipped"]
        whole = len(cases) == sum(len(run.cases) for run in runs)
        if skipped and (len(skipped) * 2 > len(cases) if whole else len(skipped) == len(cases)):
            if any(run.load_errors for run in runs):
                return None  # the tests that could not load are uncounted
            reason = f" ({skipped[0].id}: {skipped[0].message[:200]})"
            return (
                f"{len(skipped):,} of {len(cases):,} tests are skipped{reason}, so they would pass a broken patch. "
                "Give them what they need with `services` and `verification.env`, deselect them in the command, "
                "or give the task hidden tests."
            )
    return None
