"""A workspace outside the pool, for an agent that we do not sandbox and that therefore sees its real path.

A slot of the pool will not do. It lies in the cache, beside the trees in which hidden tests run; its history uses
packs there; and what `setup` installed in it names the place where a sandbox would mount it.
"""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agentcompat.common.cache import CacheEntry, remove, unless_held
from agentcompat.common.errors import PatchError
from agentcompat.common.files import Files
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.patches import apply_patch
from agentcompat.git.start import Start
from agentcompat.git.tree import CommitTree, TreeEntry
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.checkout import check_out
from agentcompat.workspace.history_filter import answers_of, make_history_filter
from agentcompat.workspace.install_plans import plans_for
from agentcompat.workspace.pool import PoolSlot
from agentcompat.workspace.prepared import hidden_from
from agentcompat.workspace.setup import STAGES, SetupRun
from agentcompat.workspace.shell import WorkspaceShell, setup_variables
from agentcompat.workspace.snapshot import HOME, TREE, Snapshot, SnapshotStore, changed_paths
from agentcompat.workspace.user_packages import find_user_packages
from agentcompat.workspace.workspace import Workspace

_PREFIX = "agentcompat-attempt-"


class StandaloneWorkspace:
    """A private temporary folder that holds all it needs. It is locked for as long as this object lives."""

    def __init__(self, task: Task, start: Start, sandbox: Sandbox) -> None:
        self._start = start
        self._folder = Path(tempfile.gettempdir()).resolve() / f"{_PREFIX}{os.urandom(8).hex()}"
        self.root = self._folder / TREE
        answers = answers_of(task, start.checkout)
        self._history_filter = make_history_filter(
            start.tree, answers, start.repository.cache(), shares=False
        )
        self.withheld = frozenset(self._history_filter.withheld)
        """Paths of the start commit that the workspace lacks."""
        try:
            self._workspace = self._fill(task, sandbox, SnapshotStore(CacheEntry(self._folder)))
        except BaseException:
            self.end()
            raise

    def collect(self) -> Change:
        if self.root.is_symlink() or not self.root.is_dir():
            raise PatchError("the workspace was moved or deleted; put it back, or give a patch")
        return self._fit_to_show(self._workspace.collect())

    def change_from_patch(self, patch: bytes) -> Change:
        """Apply a patch to the files that the agent was given. It could otherwise copy a withheld file into sight."""
        files = apply_patch(_TreeWithout(self._start, self.withheld), patch)
        return self._fit_to_show(Change(self._start, files))

    def put(self, files: Files) -> None:
        """Add files before the agent starts. They are no part of its patch."""
        self._workspace.put(files)
        self._workspace.mark()

    def end(self) -> None:
        with suppress(OSError):  # the agent may still be writing there; a later cleanup finishes the job
            remove(self._folder)

    def _fit_to_show(self, change: Change) -> Change:
        """Refuse a change that displaces withheld files, since the verdict would reveal their names."""
        if any(path in self.withheld and file is None for path, file in change.files().items()):
            raise PatchError("a new file or folder is in the way of one of the repository's; rename it")
        return change

    def _fill(self, task: Task, sandbox: Sandbox, store: SnapshotStore) -> Workspace:
        start, slot = self._start, PoolSlot(self._folder, store)
        shell = _InPlace(
            task=task,
            sandbox=sandbox,
            folder=self._folder,
            checkout=None,
            shown=(),
            hidden=hidden_from(task, start),
            plans=plans_for(task, start, setup_variables(task), on_host=sandbox.name != "container"),
        )
        slot.acquire()
        try:
            slot.wipe()
            check_out(start.tree, self._history_filter, start.repository.cache(), self.root)
            if not task.sets_up:
                # A link to the user's virtual environment would lead to their checkout, and import its code.
                packages = replace(find_user_packages(start), environments=(), downloads=())
                packages.lay_out(self._folder, mounted=False)
            before = nodes = store.capture(self._folder)
            if task.sets_up:
                (self._folder / "scratch").mkdir()
                setup = SetupRun(shell, self._folder / "logs", setup_variables(task))
                setup.require(STAGES, f"in {self.root}")
                nodes = store.capture(self._folder)
            snapshot = Snapshot(nodes=nodes, made_at=time.time(), by_setup=changed_paths(before, nodes))
            slot.adopt("standalone", snapshot)
        finally:
            slot.release()
        return Workspace(start, shell, slot, snapshot, store)


def remove_abandoned_workspaces() -> None:
    for folder in abandoned_workspaces():
        with suppress(OSError):
            remove(folder)


def abandoned_workspaces() -> Iterator[Path]:
    """This user's standalone workspaces whose process has died."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and not folder.is_symlink():
                with unless_held(folder) as abandoned:
                    if abandoned:
                        yield folder


@dataclass(frozen=True, kw_only=True)
class _InPlace(WorkspaceShell):
    @property
    def inside_root(self) -> Path:
        return self.folder / TREE

    @property
    def inside_home(self) -> Path:
        return self.folder / HOME


class _TreeWithout(CommitTree):
    def __init__(self, start: Start, withheld: frozenset[str]) -> None:
        super().__init__(start.repository, start.commit)
        self._whole: Mapping[str, TreeEntry] = start.tree.listing
        self._withheld = withheld

    @cached_property
    def listing(self) -> dict[str, TreeEntry]:
        return {path: entry for path, entry in self._whole.items() if path not in self._withheld}

    def _look_up(self, paths: list[str]) -> bool:
        return False
