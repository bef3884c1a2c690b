"""Make a snapshot: check out, add the user's packages or run the setup, and store the result."""

import logging
import stat
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from agentcompat.common.cache import locked, remove
from agentcompat.common.text import log_safe
from agentcompat.git.start import Start
from agentcompat.workspace import inventory
from agentcompat.workspace.checkout import check_out
from agentcompat.workspace.history_filter import HistoryFilter
from agentcompat.workspace.pool import PoolSlot
from agentcompat.workspace.setup import SetupRun, Stage
from agentcompat.workspace.shell import WorkspaceShell, setup_variables
from agentcompat.workspace.snapshot import (
    HOME,
    LATER,
    TREE,
    Snapshot,
    SnapshotNode,
    SnapshotStore,
    changed_paths,
)
from agentcompat.workspace.user_packages import UserPackages

_log = logging.getLogger("agentcompat")


@dataclass(frozen=True, kw_only=True)
class SnapshotBuilder:
    start: Start
    history_filter: HistoryFilter
    user_packages: UserPackages
    store: SnapshotStore
    slot: PoolSlot
    shell: WorkspaceShell
    key: str
    repair: bool

    def build(self, shared_key: str | None) -> Snapshot:
        """The commits with one `shared_key` share the dependencies of `install`, or else all of `setup`."""
        shared = self._with_shared(shared_key) if shared_key else None
        if shared and not self.shell.plans:
            snapshot = shared
        else:
            snapshot = shared or self._checked_out()
            if shared:
                installed = self._after("project", shared)
                snapshot = replace(installed, by_project=sorted(installed.nodes.keys() - shared.nodes.keys()))
            snapshot = self._after("setup", snapshot)
        snapshot = self._described(snapshot)
        self.store.save(self.key, snapshot)
        self.slot.adopt(self.key, snapshot)
        return snapshot

    @cached_property
    def _setup(self) -> SetupRun:
        logs = self.store.cached.folder / "logs" / self.key.partition("-")[0][-16:]
        return SetupRun(self.shell, logs, setup_variables(self.shell.task))

    def _checked_out(self) -> Snapshot:
        self.slot.wipe()
        check_out(self.start.tree, self.history_filter, self.store.cached, self.slot.folder / TREE)
        self.user_packages.lay_out(self.slot.folder, mounted=self.shell.sandbox.name != "none")
        return Snapshot(nodes=self.store.capture(self.slot.folder, repair=self.repair), made_at=time.time())

    def _after(self, stage: Stage, before: Snapshot) -> Snapshot:
        """Run one stage of the setup, and snapshot the result. The slot must match `before`."""
        if not self._setup.steps(stage):
            return before
        commit = f"commit {self.start.commit[:10]}"
        tools = "; ".join(plan.summary for plan in self.shell.plans)
        if stage != "project":
            doing = "Running `setup`" if stage == "setup" else f"Installing the dependencies ({tools})"
            _log.warning("%s for %s. Later runs reuse the result.", log_safe(doing), commit)
        self.slot.adopt(self.key, before)
        self._setup.require([stage], f"at {commit}")
        if set(self._setup.caveats).difference(before.caveats):
            _log.warning("It took more than one try; the output of each is in %s.", self._setup.evidence)
        if self.repair:
            nodes = self.store.capture(self.slot.folder, repair=True)
        else:
            stale = self.slot.stale(TREE, before) | self.slot.stale(HOME, before)
            nodes = self.store.capture_changes(self.slot.folder, before, stale)
        changed = changed_paths(before.nodes, nodes)
        return Snapshot(
            nodes=nodes,
            made_at=time.time(),
            by_setup=sorted({*before.by_setup, *changed}),
            by_project=before.by_project,
            caveats=list(dict.fromkeys([*before.caveats, *self._setup.caveats])),
        )

    def _with_shared(self, key: str) -> Snapshot | None:
        """This commit's checkout with the shared install added, built first if need be.

        The slot is left matching the result. None if `setup` edited a file that differs between the commits.
        """
        with locked(self.store.cached.folder / "locks" / key):
            first = None if self.repair else self.store.load(key)
            if first is None:
                before = self._checked_out()
                made = self._after("dependencies" if self.shell.plans else "setup", before)
                paths = self._shareable(made.by_setup)
                replaced = {path: before.nodes[path].content for path in paths if path in before.nodes}
                first = replace(made, by_setup=paths, replaced=replaced)
                self.store.save(key, first)
                self.slot.adopt(key, first)
                if not self.shell.plans:
                    return made
                return self._laid_over(first, before.nodes)
        if not self.shell.plans:  # sources must be newer than what was built from another commit's
            time.sleep(max(0, min(LATER, first.made_at + LATER - time.time())))
        aside = self.slot.folder / "scratch/checkout"
        for name in (TREE, HOME):
            (aside / name).mkdir(parents=True)
        check_out(self.start.tree, self.history_filter, self.store.cached, aside / TREE)
        nodes = self.store.capture(aside)
        remove(aside)
        return self._laid_over(first, nodes)

    def _shareable(self, paths: Iterable[str]) -> list[str]:
        """The paths that other commits may reuse.

        Anything else may be built from this commit's code, which an earlier commit must not see.
        """
        outside_git = [path for path in paths if "/.git/" not in f"{path}/"]
        if not self.shell.plans:
            return outside_git
        globs = [glob for plan in self.shell.plans for glob in plan.kept]
        inputs = {f"{TREE}/{path}" for plan in self.shell.plans for path in plan.inputs}
        names = {name for path in outside_git for name in path.split("/")}
        kept = {name for name in names if any(fnmatchcase(name, glob) for glob in globs)}
        return [
            path
            for path in outside_git
            if path.startswith(HOME) or path in inputs or not kept.isdisjoint(path.split("/"))
        ]

    def _laid_over(self, first: Snapshot, checkout: Mapping[str, SnapshotNode]) -> Snapshot | None:
        """Add what the setup made for another commit to this commit's checkout."""
        nodes = dict(checkout)
        for path in first.by_setup:
            here, made = checkout.get(path), first.nodes.get(path)
            if here and stat.S_ISDIR(here.mode) and made and stat.S_ISDIR(made.mode):
                continue
            if path in first.replaced and made and stat.S_ISDIR(made.mode) and not here:
                continue  # a folder of the other commit's own
            if (here and here.content) != first.replaced.get(path):
                if not self.shell.plans:
                    return None
            elif not made:
                nodes.pop(path, None)
            elif (parent := nodes.get(path.rpartition("/")[0])) and stat.S_ISDIR(parent.mode):
                nodes[path] = made
        nodes = _without_orphans(nodes)
        by_setup = [path for path in first.by_setup if nodes.get(path) != checkout.get(path)]
        snapshot = Snapshot(nodes=nodes, made_at=time.time(), by_setup=by_setup, caveats=first.caveats)
        self.slot.become(self.key, snapshot)
        return snapshot

    def _described(self, snapshot: Snapshot) -> Snapshot:
        """Add the versions of the tools and packages to a snapshot."""
        self.slot.adopt(self.key, snapshot)
        tools = inventory.tool_versions(self.shell, self.start.tree.paths())
        # Asking a tool for its version may leave files, such as a cache in the home.
        self.slot.restore(snapshot, self.slot.stale(TREE, snapshot) | self.slot.stale(HOME, snapshot))
        own = [
            self.slot.folder / path
            for path in snapshot.nodes
            if path.rpartition("/")[2] in inventory.ENVIRONMENT_MARKS
        ]
        environments = [*self.user_packages.environment_folders, *(path.parent for path in own)]
        packages = inventory.checked_packages(self.shell, environments, tools)
        return replace(
            snapshot,
            caveats=[*snapshot.caveats, *inventory.other_toolchains(self.shell, self.start.tree, tools)],
            tools=tools,
            packages=packages,
        )


def _without_orphans(nodes: Mapping[str, SnapshotNode]) -> dict[str, SnapshotNode]:
    kept: dict[str, SnapshotNode] = {}
    for path in sorted(nodes):
        if "/" not in path or path.rpartition("/")[0] in kept:
            kept[path] = nodes[path]
    return kept
