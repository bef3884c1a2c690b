"""A prepared tree and home, as a list of nodes whose content is stored once for a whole repository."""

import hashlib
import os
import shutil
import stat
import threading
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agentcompat.common.cache import CacheEntry, read_sealed, write_sealed
from agentcompat.common.errors import InfraError

TREE, HOME = "tree", "home"
# Build tools compare times to the second, and some file systems keep them to two.
LATER = 2.0
_REMEMBERED = 6
_CHUNK = 1 << 18
_BLOCK = 4096


class DamagedError(InfraError):
    """Stored content is missing, or is not what its name says."""


class SnapshotNode(NamedTuple):
    mode: int
    mtime_ns: int
    content: str
    """A file's SHA-256, or a link's target."""


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    nodes: dict[str, SnapshotNode]
    """By path, which starts with `TREE` or `HOME`."""
    made_at: float
    by_setup: list[str] = field(default_factory=list)
    """The paths that `setup` made, changed or deleted."""
    by_project: list[str] = field(default_factory=list)
    """Those of `by_setup` that were made by installing the project itself."""
    replaced: dict[str, str] = field(default_factory=dict)
    """For a snapshot that other commits share: the content that each path of `by_setup` had in the checkout."""
    caveats: list[str] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    identity: str = field(default_factory=lambda: os.urandom(8).hex())

    @cached_property
    def children(self) -> dict[str, list[str]]:
        """The names in each folder."""
        folders: dict[str, list[str]] = {
            path: [] for path, node in self.nodes.items() if stat.S_ISDIR(node.mode)
        }
        for path in self.nodes:
            folder, _, name = path.rpartition("/")
            if folder:
                folders[folder].append(name)
        return folders


class SnapshotStore:
    def __init__(self, cached: CacheEntry) -> None:
        self.cached = cached
        self._content = f"{cached.folder}/content"
        self._recent: dict[str, Snapshot] = {}
        self._remembering = threading.Lock()

    def load(self, key: str) -> Snapshot | None:
        snapshot = self._recent.get(key)
        if snapshot is None and (stored := read_sealed(self._file(key))):
            nodes = {path: SnapshotNode(*node) for path, node in stored["nodes"].items()}
            snapshot = Snapshot(**stored | {"nodes": nodes})
        if snapshot:
            self._remember(key, snapshot)
        return snapshot

    def save(self, key: str, snapshot: Snapshot) -> None:
        write_sealed(self._file(key), {each.name: getattr(snapshot, each.name) for each in fields(snapshot)})
        self.cached.grew(self._file(key).stat().st_size)
        self._remember(key, snapshot)

    def _remember(self, key: str, snapshot: Snapshot) -> None:
        """Keep a few snapshots in memory. A run may have hundreds of tasks."""
        with self._remembering:
            self._recent.pop(key, None)
            self._recent[key] = snapshot
            if len(self._recent) > _REMEMBERED:
                del self._recent[next(iter(self._recent))]

    def _file(self, key: str) -> Path:
        return self.cached.folder / "snapshots" / key

    def capture(self, folder: Path, *, repair: bool = False) -> dict[str, SnapshotNode]:
        """Store the tree and home in the folder. Pipes and sockets are left out."""
        return self._capture(folder, [TREE, HOME], {}, repair)

    def capture_changes(self, folder: Path, snapshot: Snapshot, stale: set[str]) -> dict[str, SnapshotNode]:
        """Like `capture`, for a folder that differs from the snapshot only at these paths."""
        nodes = {path: node for path, node in snapshot.nodes.items() if path not in stale}
        return self._capture(folder, sorted(stale, reverse=True), nodes, False, listed=snapshot.children)

    def _capture(
        self,
        folder: Path,
        pending: list[str],
        nodes: dict[str, SnapshotNode],
        repair: bool,
        listed: Container[str] = (),
    ) -> dict[str, SnapshotNode]:
        os.makedirs(self._content, exist_ok=True)
        grown = 0
        while pending:
            path = pending.pop()
            full, parent = f"{folder}/{path}", path.rpartition("/")[0]
            if parent and not (parent in nodes and stat.S_ISDIR(nodes[parent].mode)):
                continue
            try:
                status = os.lstat(full)
            except FileNotFoundError:
                continue
            if stat.S_ISLNK(status.st_mode):
                nodes[path] = SnapshotNode(status.st_mode, status.st_mtime_ns, os.readlink(full))
            elif stat.S_ISDIR(status.st_mode):
                nodes[path] = SnapshotNode(readable(full, status), status.st_mtime_ns, "")
                pending += [] if path in listed else [f"{path}/{name}" for name in os.listdir(full)]
            elif stat.S_ISREG(status.st_mode):
                nodes[path] = SnapshotNode(readable(full, status), status.st_mtime_ns, hash_of(full))
                grown += self._keep(full, nodes[path], status.st_size, repair)
        self.cached.grew(grown)
        return nodes

    def _keep(self, source: str, node: SnapshotNode, size: int, repair: bool) -> int:
        stored = f"{self._content}/{node.content}"
        if os.path.exists(stored) and not (repair and hash_of(stored) != node.content):
            return 0
        partial = f"{self._content}/{os.getpid()}-{threading.get_ident()}"
        shutil.copyfile(source, partial)
        os.replace(partial, stored)
        return size + _BLOCK

    def size(self, node: SnapshotNode) -> int:
        return os.path.getsize(f"{self._content}/{node.content}")

    def read(self, node: SnapshotNode) -> bytes:
        content = Path(self._content, node.content).read_bytes()
        if hashlib.sha256(content).hexdigest() != node.content:
            raise self._damaged()
        return content

    def _damaged(self) -> DamagedError:
        return DamagedError("setup", f"{self._content} is damaged; run `agentcompat clean`")

    def copy(self, node: SnapshotNode, target: str) -> None:
        hashed = hashlib.sha256()
        try:
            with (
                open(f"{self._content}/{node.content}", "rb", buffering=0) as source,
                open(target, "xb") as copy,
            ):
                while chunk := source.read(_CHUNK):
                    hashed.update(chunk)
                    copy.write(chunk)
        except FileNotFoundError:
            raise self._damaged() from None
        if hashed.hexdigest() != node.content:
            raise self._damaged()


def hash_of(path: str) -> str:
    hashed = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            hashed.update(chunk)
    return hashed.hexdigest()


def readable(path: str, status: os.stat_result) -> int:
    """Let the owner read a file or list a folder. Gives its mode from now on."""
    needed = 0o500 if stat.S_ISDIR(status.st_mode) else 0o400 if stat.S_ISREG(status.st_mode) else 0
    if status.st_mode & needed != needed:
        os.chmod(path, stat.S_IMODE(status.st_mode) | needed)
    return status.st_mode | needed


def changed_paths(before: Mapping[str, SnapshotNode], after: Mapping[str, SnapshotNode]) -> list[str]:
    return [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
