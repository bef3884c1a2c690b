"""What the start commit's own tests do: observed once, cached, and repeated only to tell flakes."""

import secrets
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import ValidationError

from agentcompat import __version__
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.files import write_atomically
from agentcompat.judge.observe import Observation, Observer, SuitePurpose
from agentcompat.judge.policy import JUDGE_VERSION
from agentcompat.judge.usability import problems
from agentcompat.sandbox.command import ServiceError
from agentcompat.workspace.prepared import PreparedTree

# Ten repeats miss a test that fails every other time once in a thousand. Slow suites get fewer.
FEWEST_REPEATS, MOST_REPEATS, REPEAT_SECONDS = 2, 10, 30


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
        if first.was_killed:
            return
        affordable = int(REPEAT_SECONDS / max(sum(result.seconds for result in first.results), 0.001))
        for repeat in range(1, 1 + min(MOST_REPEATS, max(FEWEST_REPEATS, affordable))):
            try:
                yield self._observation(hidden, repeat)
            except ServiceError as error:  # no patch had a hand in it
                raise InfraError(error.cause, error.message) from None

    def _observation(self, hidden: bool, repeat: int) -> Observation:
        with self._lock:
            if (hidden, repeat) not in self._seen:
                self._seen[hidden, repeat] = self._cached_or_new(hidden, repeat)
            return self._seen[hidden, repeat]

    def _cached_or_new(self, hidden: bool, repeat: int) -> Observation:
        task = self._task
        commands = self._commands(hidden)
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
        if repeat == 0 and (
            problem := next(problems(task, self._tree.start.tree, seen, hidden=hidden), None)
        ):
            where = f"task {task.name!r}: " if task.prompt else ""
            raise ConfigError(f"{where}at the start commit {self._tree.start.commit[:10]}, {problem}")
        # What a missing program or a slow machine caused may be cured by the next run.
        if fresh and not seen.was_killed and not any(run.could_not_start for run in seen.suites.values()):
            write_atomically(folder / f"{repeat}.json", seen.to_stored(folder))
        return seen

    def _commands(self, hidden: bool) -> Mapping[str, SuitePurpose]:
        if not hidden:
            return dict.fromkeys(self._task.verification.test_command, "tests")
        plain = self.plain().suites if self._task.hidden_tests else {}
        unstarted = [command for command, run in plain.items() if run.could_not_start]
        return dict.fromkeys([*self._task.acceptance_commands, *unstarted], "acceptance")


def _read(path: Path) -> Observation | None:
    try:
        return Observation.from_stored(path.read_bytes(), path.parent)
    except (OSError, ValidationError):
        return None
