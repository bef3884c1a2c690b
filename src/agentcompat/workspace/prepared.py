"""Pay once for what every trial of a task has in common: the checkout and the project's `setup`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from agentcompat import __version__
from agentcompat.common.cache import hold, locked, remove
from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.files import cache_folder
from agentcompat.config.task import Task
from agentcompat.git.start import Start
from agentcompat.records.attempt import Environment
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.checkout import check_out
from agentcompat.workspace.history import history_key, open_history
from agentcompat.workspace.pool import Slot, pool_in
from agentcompat.workspace.shell import Shell, setup_variables
from agentcompat.workspace.snapshot import TREE, Snapshot
from agentcompat.workspace.workspace import Workspace


class PreparedTree:
    def __init__(self, task: Task, start: Start, sandbox: Sandbox, share_setup: str | None) -> None:
        self.task, self.start, self.sandbox = task, start, sandbox
        self._image = sandbox.probe(task.image)
        self._cached = hold("workspaces", digest(__version__, start.repository.common_dir))
        self._pool = pool_in(self._cached)
        with open_history(start.repository, start.commit, self._cached) as history:
            shared = history.shared_objects()
        self._shown = (shared,) if shared else ()
        self.key = digest(history_key(start.repository, start.commit), task.setup, sandbox.name, self._image)
        self._snapshots: dict[str, Snapshot] = {}

    def environment(self) -> Environment:
        return Environment(sandbox=self.sandbox.name, image=self._image)

    @contextmanager
    def lease(self) -> Iterator[Workspace]:
        slot = self._pool.take(self.key)
        try:
            remove(slot.folder / "scratch")
            (slot.folder / "scratch").mkdir()
            shell = Shell(
                task=self.task,
                sandbox=self.sandbox,
                folder=slot.folder,
                checkout=self.start.checkout,
                shown=self._shown,
                hidden=(*self.task.withheld, cache_folder()),
            )
            snapshot = self._snapshot(slot, shell)
            slot.untouched = False
            workspace = Workspace(self.start, shell, slot, snapshot, self._pool.store)
            try:
                yield workspace
            finally:
                workspace.restore()
        finally:
            slot.release()

    def _snapshot(self, slot: Slot, shell: Shell) -> Snapshot:
        store = self._pool.store
        key = digest(self.key, slot.folder) if self.sandbox.name == "none" and self.task.setup else self.key
        with locked(self._cached.folder / "locks" / key):
            snapshot = self._snapshots.get(key) or store.load(key)
            if not snapshot:
                slot.wipe()
                with open_history(self.start.repository, self.start.commit, self._cached) as history:
                    check_out(self.start.tree, history, slot.folder / TREE)
                before = store.take(slot.folder)
                for result in shell.run_setup(self._cached.folder / "logs" / key, setup_variables(self.task)):
                    if result.exit_code != 0:
                        raise InfraError(
                            "setup", f"`setup` failed: {result.command}\n{result.stderr.read_text()}"
                        )
                nodes = store.take(slot.folder) if self.task.setup else before
                changed = [
                    path for path in nodes.keys() | before.keys() if nodes.get(path) != before.get(path)
                ]
                snapshot = Snapshot(nodes=nodes, made_at=time.time(), by_setup=changed)
                store.save(key, snapshot)
                slot.adopt(key, snapshot)
            self._snapshots[key] = snapshot
        slot.become(key, snapshot)
        return snapshot


def prepare(task: Task, start: Start, sandbox: Sandbox, *, share_setup: str | None = None) -> PreparedTree:
    tree = PreparedTree(task, start, sandbox, share_setup)
    with tree.lease():
        return tree
