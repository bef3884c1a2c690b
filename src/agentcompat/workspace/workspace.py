"""One use of a prepared tree: put files in it, run commands, and collect what changed."""

import errno
import os
import stat
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentcompat.common.cache import remove
from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.files import EXECUTABLE, REGULAR, SYMLINK, File, Files
from agentcompat.ecosystems.host import hosts
from agentcompat.ecosystems.names import language
from agentcompat.git import lfs
from agentcompat.git.attributes import as_checked_out, as_committed
from agentcompat.git.change import Change
from agentcompat.git.committing import commit_in_checkout
from agentcompat.git.disk import (
    is_too_deep,
    make_way,
    read_from_disk,
    status_of,
    walk,
    what_fits,
    write_to_disk,
)
from agentcompat.git.ignoring import is_python_environment, still_ignored
from agentcompat.git.start import Start
from agentcompat.git.tree import FOLDER, GITLINK, EditedTree, is_safe, parents
from agentcompat.records.verdict import CommandResult
from agentcompat.sandbox.command import Finished
from agentcompat.workspace.checkout import check_out
from agentcompat.workspace.history_filter import HistoryFilter
from agentcompat.workspace.install_plans import dependencies_digest, plans_for
from agentcompat.workspace.inventory import ENVIRONMENT_MARKS, PACKAGE_FOLDERS
from agentcompat.workspace.merge import merge_edit
from agentcompat.workspace.pool import PoolSlot
from agentcompat.workspace.registries import configured_sources, mirror_settings
from agentcompat.workspace.setup import STAGES, SetupRun, failed_plan
from agentcompat.workspace.shell import WorkspaceShell, setup_variables
from agentcompat.workspace.snapshot import HOME, LATER, TREE, Snapshot, SnapshotStore, hash_of, readable

_ENV_AFTER_SETUP = {name: value for host in hosts().values() for name, value in host.env_after_setup.items()}


class Workspace:
    def __init__(
        self, start: Start, shell: WorkspaceShell, slot: PoolSlot, snapshot: Snapshot, store: SnapshotStore
    ) -> None:
        self.task = shell.task
        self.root, self.home, self.scratch = (slot.folder / name for name in (TREE, HOME, "scratch"))
        self.inside_root, self.inside_home = shell.inside_root, shell.inside_home
        self._start, self._shell, self._slot, self._snapshot, self._store = (
            start,
            shell,
            slot,
            snapshot,
            store,
        )
        self._by_setup = {path.removeprefix(f"{TREE}/") for path in snapshot.by_setup}
        self._put: dict[str, File | None] = {}
        self._marked: dict[str, File | None] = {}
        self._date = snapshot.made_at + LATER
        self._stale: set[str] | None = None
        self._is_undone = False
        self._ran = False
        """Whether a command or `setup` has run here. If none has, the next lease scans the slot again."""

    def put(self, files: Files) -> None:
        """Write or delete files, given as they would be committed. What `setup` did to them is kept."""
        self._stale = None
        tree = self._start.tree
        files = {path: file for path, file in files.items() if not self._is_installed(path)}
        edited = tree.files(self._by_setup.intersection(files))
        prepared = as_committed(tree, {path: self._prepared(path) for path in edited if edited[path]})
        merged = {path: merge_edit(edited[path], files[path], prepared[path]) for path in prepared}
        on_disk = as_checked_out(tree, {**files, **merged})
        if self._ran and self._put:
            self._date += LATER
        self._date = max(self._date, time.time())
        for path in sorted(on_disk, key=lambda path: (on_disk[path] is not None, path)):
            try:
                self._put_one(path, on_disk[path])
            except OSError as error:
                if error.errno not in (errno.ENAMETOOLONG, errno.EILSEQ):
                    raise
                raise PatchError(f"this file system cannot hold the name {path[:200]!r}") from None
        self._put |= on_disk

    def may_hold_copies(self, paths: Collection[str]) -> bool:
        """Whether `setup` generated source files in the tree, or installed files with the same names as these."""
        endings = tuple("/" + "/".join(path.split("/")[-2:]).removeprefix("src/") for path in paths)
        made = (path for path in self._by_setup if language(path) and not path.startswith(f"{HOME}/"))
        outside = (path for path in made if set(path.split("/")).isdisjoint(PACKAGE_FOLDERS))
        return any(path.endswith(endings) or not self._is_installed(path) for path in outside)

    def _is_installed(self, path: str) -> bool:
        """Whether the path is inside an installed environment. A patch must not replace the test runner there."""
        nodes = self._snapshot.nodes
        return any(
            f"{TREE}/{folder}" in nodes and not self._start.tree.entries([folder])
            for folder in parents(path)
            if folder.rpartition("/")[2] in PACKAGE_FOLDERS
            or any(f"{TREE}/{folder}/{mark}" in nodes for mark in ENVIRONMENT_MARKS)
        )

    def _put_one(self, path: str, file: File | None) -> None:
        if file is None:
            self._delete(path)
        elif file.mode == GITLINK:
            submodule = self._start.tree.submodule_at(path, file.content.decode())
            if not submodule and self._start.tree.submodules.get(path):
                raise PatchError(f"the submodule {path} lacks commit {file.content.decode()}; fetch it there")
            make_way(self.root, path)
            (self.root / path).mkdir()
            if submodule:
                check_out(submodule, HistoryFilter(), self._store.cached, self.root / path)
        else:
            sha = lfs.pointed_at(file.content)
            large = lfs.find_content(self._start.tree, path, sha) if sha else None
            write_to_disk(self.root, path, File(large.read_bytes(), file.mode) if large else file)
            os.utime(f"{self.root}/{path}", (self._date, self._date), follow_symlinks=False)

    def _delete(self, path: str) -> None:
        if is_safe(path) and status_of(self.root, path):
            remove(self.root / path)
            for folder in parents(path):  # as git does: an empty folder would still be a Python package
                if os.listdir(self.root / folder):
                    break
                (self.root / folder).rmdir()

    def commit(self, files: Files) -> None:
        """Put files and commit them, so that what asks git about the tree is told the truth."""
        self.put(files)
        commit_in_checkout(
            self.root, self._start.tree, {path: files[path] for path in files if path in self._put}
        )

    def undo_setup(self) -> None:
        """Remove all that `setup` added, its downloads too, so that running it again proves that it still works."""
        self._stale, self._is_undone = None, True
        self._remove(self._snapshot.by_setup)

    def _remove(self, made: Iterable[str]) -> None:
        """Remove these paths of the slot, except those that belong to the commit or the patch."""
        names = {path: path.removeprefix(f"{TREE}/") for path in made if "/" in path and not _is_in_git(path)}
        own = {*self._start.tree.entries(filter(is_safe, names.values())), *self._put}
        own |= {folder for path in self._put for folder in parents(path)}
        for path in sorted(names):
            if names[path] not in own and status_of(self._slot.folder, path):
                remove(self._slot.folder / path)

    def mark(self) -> None:
        """Exclude the files put so far from the patch that `collect` returns."""
        self._marked = dict(self._put)

    def run(self, argv: Sequence[str] | str, **fields: Any) -> Finished:
        """A string is a shell line. Takes the fields of `Command`, but `services` is true or false."""
        self._stale, self._ran = None, True
        return self._shell.run(argv, default_env=_ENV_AFTER_SETUP, **fields)

    def run_setup(self, evidence: Path, registries: Collection[str] = ()) -> list[CommandResult]:
        """Run the setup again, for the files put so far. It gets no secret, and reaches only mirrors and
        `registries`.

        The dependencies of `install` are kept, unless their files have changed or `undo_setup` has removed them.
        """
        return self._set_up_again(evidence, registries, public=False).results

    def watch_setup(self, evidence: Path) -> SetupRun:
        """Run the start commit's `setup` from nothing, to see which public hosts it fetches from."""
        assert not self._put, "a patch's code must not get to the public internet"
        self.undo_setup()
        return self._set_up_again(evidence, (), public=True)

    def _set_up_again(self, evidence: Path, registries: Collection[str], *, public: bool) -> SetupRun:
        self._stale, self._ran = None, True
        tree, variables = self._start.tree, setup_variables(self.task)
        sources, mirrors = configured_sources(self.task, tree, variables), mirror_settings(variables)
        sources = replace(sources, hosts=(*sources.hosts, *registries), public=public)
        patched, on_host = EditedTree(tree, self._put), self._shell.sandbox.name != "container"
        try:
            plans = plans_for(self.task, self._start, mirrors, on_host=on_host, tree=patched)
        except ConfigError as error:
            return SetupRun(self._shell, evidence, mirrors, sources, results=[failed_plan(evidence, error)])
        is_same = dependencies_digest(plans, patched) == dependencies_digest(self._shell.plans, tree)
        self._remove(self._snapshot.by_project)  # or a module that no longer builds would still be there
        self._shell = replace(self._shell, plans=plans)
        setup = SetupRun(self._shell, evidence, mirrors, sources, self._snapshot.caveats)
        setup.run(STAGES[1:] if is_same and not self._is_undone else STAGES)
        return setup

    def collect(self, *, partial: bool = False) -> Change:
        """What differs from the prepared tree, as a change to the start commit. Its .git is never read.

        More than a patch may hold is refused or, with `partial`, left out.
        """
        stale = self._slot.stale(TREE, self._snapshot)
        change = self._change(stale, partial)
        self._stale = stale
        return change

    def _change(self, stale: set[str], partial: bool) -> Change:
        tree = self._start.tree
        changed = {path for path in self._candidates(stale) if is_too_deep(path) or self._differs(path)}
        tracked = {
            path for path, entry in tree.entries(changed).items() if entry.mode not in (FOLDER, GITLINK)
        }
        new = changed - tracked
        folders = {folder for path in new for folder in parents(path)}
        environments = {folder for folder in folders if self._is_environment(folder)}
        ignored = {path for path in new if not is_safe(path) or not environments.isdisjoint(parents(path))}
        ignored |= still_ignored(tree, self.root, changed - ignored, new - ignored)
        paths = what_fits(self.root, changed - ignored, tracked) if partial else changed - ignored
        files = as_committed(tree, read_from_disk(self.root, paths))
        not_its_own = {
            path: self._prepared(path) for path in files if path in self._by_setup or path in self._marked
        }
        committed = tree.files(not_its_own)
        for path, before in as_committed(tree, not_its_own).items():
            files[path] = merge_edit(before, files[path], committed[path])
        return Change(self._start, files, ignored)

    def _is_environment(self, folder: str) -> bool:
        if f"{TREE}/{folder}" in self._snapshot.children and folder not in self._by_setup:
            return False
        return is_python_environment(self.root / folder)

    def _candidates(self, stale: set[str]) -> set[str]:
        def enter(folder: str) -> bool:
            if _is_in_git(folder):
                return False
            readable(f"{self.root}/{folder}", os.lstat(self.root / folder))
            return True

        found = set(self._marked)
        for full in stale:
            path = full.removeprefix(f"{TREE}/")
            if full != TREE and not _is_in_git(path):
                found.add(path)
                status = None if full in self._snapshot.children else status_of(self.root, path)
                if status and stat.S_ISDIR(status.st_mode):
                    found.update(each for each in walk(self.root, path, enter) if not _is_in_git(each))
        return found

    def _differs(self, path: str) -> bool:
        full, status = f"{self.root}/{path}", status_of(self.root, path)
        mode = _git_mode(readable(full, status)) if status else None
        if path in self._marked:
            return read_from_disk(self.root, [path])[path] != self._marked[path]
        node = self._snapshot.nodes.get(f"{TREE}/{path}")
        if node is None or mode is None:
            return mode != (node and _git_mode(node.mode))
        if mode != _git_mode(node.mode):
            return True
        if mode == SYMLINK:
            return os.readlink(full) != node.content
        return os.path.getsize(full) != self._store.size(node) or hash_of(full) != node.content

    def _prepared(self, path: str) -> File | None:
        """The file as it was on disk when the work began."""
        if path in self._marked:
            return self._marked[path]
        node = self._snapshot.nodes.get(f"{TREE}/{path}")
        if not node or not (mode := _git_mode(node.mode)):
            return None
        return File(os.fsencode(node.content) if mode == SYMLINK else self._store.read(node), mode)

    def restore(self) -> None:
        """Return the slot to its snapshot when the lease ends."""
        remove(self.scratch)
        stale = self._stale if self._ran and self._stale else self._slot.stale(TREE, self._snapshot)
        self._slot.restore(self._snapshot, stale | self._slot.stale(HOME, self._snapshot))
        self._slot.untouched = self._ran


def _is_in_git(path: str) -> bool:
    return "/.git/" in f"/{path}/"


def _git_mode(mode: int) -> int | None:
    if stat.S_ISREG(mode):
        return EXECUTABLE if mode & stat.S_IXUSR else REGULAR
    return SYMLINK if stat.S_ISLNK(mode) else None
