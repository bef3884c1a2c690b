"""The start commit's results, kept on disk so that memory does not grow with the number of tasks."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from agentcompat import __version__
from agentcompat.common.cache import locked
from agentcompat.common.digest import digest
from agentcompat.common.files import write_atomically
from agentcompat.git.committing import tree_id
from agentcompat.judge.observations import Observation, Request
from agentcompat.judge.policy import JUDGE_VERSION
from agentcompat.workspace.prepared import PreparedTree


class StartCache:
    """Keyed by the tree and not the commit, so that a change that was judged needs no run once it is merged."""

    def __init__(self, tree: PreparedTree) -> None:
        self.tree = tree
        self._fresh: set[Request] = set()
        self._unstored: dict[Request, Observation] = {}

    def has(self, request: Request) -> bool:
        return request in self._unstored or self._file(request).exists()

    def get(self, request: Request, observe: Callable[[Path], Observation]) -> Observation:
        file = self._file(request)
        with locked(file.with_name("lock")):  # tasks that share a commit wait for one run
            if request in self._unstored:
                return self._unstored[request]
            with suppress(OSError, ValidationError):
                return Observation.from_stored(file.read_bytes(), file.parent)
            seen = observe(file.with_name(secrets.token_hex(4)))
            self._fresh.add(request)
            # What a missing program or a slow machine caused may be gone by the next run.
            unstarted = any(run.could_not_start for run in seen.suites.values())
            if seen.was_killed or seen.is_blocked or unstarted:
                self._unstored[request] = seen
            else:
                self._store(file, seen)
            return seen

    def discard(self, request: Request) -> bool:
        """Delete a cached result, unless this process produced it. Returns whether it was deleted."""
        if request not in self._fresh:
            self._file(request).unlink(missing_ok=True)
        return request not in self._fresh

    def keep_for_later(self, request: Request, seen: Observation) -> None:
        """Store a changed tree's results, for when it is the start of the next change."""
        file = self._file(request, tree_id(self.tree.start.tree, request.tree.files))
        file.parent.mkdir(parents=True, exist_ok=True)
        self._store(file, seen.model_copy(update={"unopened": (), "may_be_copied": False}))

    def _store(self, file: Path, seen: Observation) -> None:
        content = seen.model_dump_json(exclude_defaults=True, context={"folder": file.parent}).encode()
        write_atomically(file, content)
        self.tree.start.repository.cache().grew(len(content))

    @cached_property
    def _start_tree(self) -> str:
        return tree_id(self.tree.start.tree, {})

    def _file(self, request: Request, tree: str | None = None) -> Path:
        task = self.tree.task
        key = digest(
            (self.tree.surroundings, tree or self._start_tree, request.tree.hidden, request.commands),
            self.tree.task.inline_tests if request.tree.hidden else (),
            task.verification.model_dump(exclude={"known_failures", "protected", "unprotected"}),
            (task.services, JUDGE_VERSION, __version__),
        )
        return self.tree.cache / "starts" / key[:32] / "results.json"
