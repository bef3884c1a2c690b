"""Make a snapshot: check out, borrow or set up, and store the outcome."""

import os
import stat
import time
from dataclasses import dataclass, replace
from pathlib import Path

from agentcompat.common.cache import locked, read_sealed, write_sealed
from agentcompat.common.errors import InfraError
from agentcompat.git.start import Start
from agentcompat.git.tree import CommitTree
from agentcompat.records.verdict import CommandResult
from agentcompat.workspace import inventory
from agentcompat.workspace.borrowing import Borrowed
from agentcompat.workspace.checkout import check_out
from agentcompat.workspace.pool import Slot
from agentcompat.workspace.shell import Shell, setup_variables
from agentcompat.workspace.snapshot import LATER, TREE, Node, Snapshot, Store
from agentcompat.workspace.withholding import Plan


@dataclass(frozen=True, kw_only=True)
class Builder:
    start: Start
    plan: Plan
    borrowed: Borrowed
    store: Store
    slot: Slot
    shell: Shell
    key: str
    repair: bool

    def build(self, shared_key: str | None) -> Snapshot:
        """With a `shared_key`, `setup` runs for the first commit that has it, and the others reuse that."""
        if not shared_key or self.repair:
            return self._kept(self._from_scratch())
        record = self.store.cached.folder / "setups" / shared_key
        with locked(record.with_suffix(".lock")):
            key, commit = read_sealed(record) or ("none", "")
            if (first := self.store.load(key)) is None:
                snapshot = self._kept(self._from_scratch())
                write_sealed(record, (self.key, self.start.commit))
                return snapshot
        return self._kept(self._with_setup_of(first, commit) or self._from_scratch())

    def _kept(self, snapshot: Snapshot) -> Snapshot:
        self.store.save(self.key, snapshot)
        self.slot.adopt(self.key, snapshot)
        return snapshot

    def _check_out(self) -> None:
        self.slot.wipe()
        check_out(self.start.tree, self.plan, self.store.cached, self.slot.folder / TREE)

    def _from_scratch(self) -> Snapshot:
        self._check_out()
        self.borrowed.lay_out(self.slot.folder, mounted=self.shell.sandbox.name != "none")
        before = self._set_up() if self.shell.task.setup else None
        tools = inventory.tool_versions(self.shell, self.start.tree.paths())
        nodes = self.store.take(self.slot.folder, repair=self.repair)
        own = [self.slot.folder / path for path in nodes if path.endswith("/pyvenv.cfg")]
        environments = [*self.borrowed.environment_folders, *(path.parent for path in own)]
        uses_hosts = not environments and self.shell.sandbox.name != "container" and "python" in tools
        sites = inventory.site_folders(environments, hosts=uses_hosts)
        inventory.refuse_installed_copy(self.shell, sites)
        paths = before.keys() | nodes.keys() if before else ()
        return Snapshot(
            nodes=nodes,
            made_at=time.time(),
            by_setup=sorted(path for path in paths if before and before.get(path) != nodes.get(path)),
            tools=tools,
            packages=inventory.package_versions(self.slot.folder / TREE, sites),
        )

    def _set_up(self) -> dict[str, Node]:
        """Gives the tree as it was beforehand."""
        before = self.store.take(self.slot.folder, repair=self.repair)
        logs = self.store.cached.folder / "logs" / self.key[:16]
        last = self.shell.run_setup(logs, setup_variables(self.shell.task))[-1]
        if last.exit_code != 0:
            raise InfraError("setup", _failure(last, self.start.commit))
        return before

    def _with_setup_of(self, first: Snapshot, commit: str) -> Snapshot | None:
        """None where `setup` changed a file that differs between the two commits."""
        there = CommitTree(self.start.repository, commit).listing
        touched = {
            path: path.removeprefix(f"{TREE}/") for path in first.by_setup if "/.git/" not in f"{path}/"
        }
        folders = {path for path in touched if path in first.children}
        made = [path for path, name in touched.items() if path not in folders or name not in there]
        if any(
            there.get(touched[path]) != self.start.tree.listing.get(touched[path])
            for path in touched.keys() - folders
        ):
            return None
        time.sleep(
            max(0, min(LATER, first.made_at + LATER - time.time()))
        )  # sources must be newer than outputs
        self._check_out()
        nodes = self.store.take(self.slot.folder)
        for path in made:
            parent = nodes.get(path.rpartition("/")[0])
            if path in nodes and stat.S_ISDIR(nodes[path].mode):
                if path not in folders:
                    return None
            elif path not in first.nodes:
                nodes.pop(path, None)
            elif parent and stat.S_ISDIR(parent.mode):
                nodes[path] = first.nodes[path]
        snapshot = replace(first, nodes=nodes, made_at=time.time(), identity=os.urandom(8).hex())
        self.slot.write(snapshot, made)
        return snapshot


def _failure(result: CommandResult, commit: str) -> str:
    said = "\n".join(filter(None, map(_last_lines, (result.stdout, result.stderr))))
    return (
        f"`setup` {result.ending} at commit {commit[:10]}: {result.command}\n{said}\n"
        f"Its whole output is in {result.stderr.parent}. "
        "It sees no variables of yours but those listed in `setup_pass_env`."
    )


def _last_lines(path: Path) -> str:
    return "\n".join(path.read_bytes()[-3000:].decode(errors="replace").splitlines()[-15:])
