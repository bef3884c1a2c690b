"""Real directories that are kept between trials and runs, and put back by restoring what was touched.

A slot's `state` names the snapshot that it equalled when its `stamp` was last touched. That stays true
wherever a process dies, so nobody has to trust that the last user tidied up.
"""

import fcntl
import os
import stat
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path

from agentcompat.common.cache import CacheEntry, disk_usage, open_locked, read_sealed, write_sealed
from agentcompat.common.machine import uptime
from agentcompat.workspace.file_system import clear_attributes, file_times_are_reliable
from agentcompat.workspace.scan import all_under, rewritten_files, stale_paths
from agentcompat.workspace.snapshot import HOME, TREE, DamagedError, Snapshot, SnapshotStore
from agentcompat.workspace.trash import Trash, resume_emptying

# Up to this many slots, a new tree gets one of its own. Beyond, it takes over an idle one, which costs time but
# no disk.
_SPARE_SLOTS = 4
SHARED_PREFIX = 16
"""Trees that share their dependencies have keys with a common prefix of this length."""
_TRASH = "trash"
_CLOCK_JITTER_MS = 50  # two clocks cannot be read at the same moment


class PoolSlot:
    def __init__(self, folder: Path, store: SnapshotStore) -> None:
        self.folder = folder
        self._store = store
        self._stamp = folder / "stamp"
        self._trash = Trash(folder / "stale", store.cached.folder / _TRASH)
        self._lock = -1
        self._token = b""
        self._inodes: dict[str, int] = {}
        self._key = self._identity = ""
        self.untouched = False
        """The slot is known to match its snapshot, so the next lease need not scan it."""

    def acquire(self) -> bool:
        if (lock := open_locked(self.folder / "lock", fcntl.LOCK_EX | fcntl.LOCK_NB)) is None:
            return False
        self._lock = lock
        if not self._token or os.pread(lock, 16, 0) != self._token:  # another process has been here
            state = read_sealed(self.folder / "state") if self._is_stamped() else None
            self._key, self._identity, self._inodes = state or ("", "", {})
            self.untouched = False
        self._token = os.urandom(16)
        os.pwrite(lock, self._token, 0)
        return True

    def release(self) -> None:
        lock = self._lock  # once it is unlocked, another thread may take the slot and put its own here
        fcntl.flock(lock, fcntl.LOCK_UN)  # a child between fork and exec shares the descriptor
        os.close(lock)

    def holds(self, key: str) -> bool:
        return self._key.partition("-")[0] == key

    def holds_dependencies_of(self, key: str) -> bool:
        return self._key[:SHARED_PREFIX] == key[:SHARED_PREFIX]

    def wipe(self) -> None:
        self._forget()
        for name in (TREE, HOME):
            if os.path.lexists(self.folder / name):
                self._trash.add(f"{self.folder}/{name}")
            (self.folder / name).mkdir()
        self._trash.empty()

    def _forget(self) -> None:
        self._key = self._identity = ""
        self.untouched = False
        (self.folder / "state").unlink(missing_ok=True)

    def adopt(self, key: str, snapshot: Snapshot) -> None:
        """Record that the slot is just what the snapshot says."""
        self._inodes = {path: os.lstat(f"{self.folder}/{path}").st_ino for path in snapshot.children}
        self._key, self._identity = key, snapshot.identity
        if not self._stamp.exists():
            self._store.cached.grew(disk_usage(self.folder))
        self._save()
        self._touch()

    def become(self, key: str, snapshot: Snapshot) -> None:
        """Make the slot match a snapshot, rewriting only what differs."""
        if self._identity == snapshot.identity:
            if not self.untouched:
                self.restore(snapshot, self.stale(TREE, snapshot) | self.stale(HOME, snapshot))
            return
        former = self._store.load(self._key) if self._key else None
        if former and former.identity == self._identity:
            self.become(self._key, former)  # or a stray folder could pass for one of the new snapshot's
            self._forget()
            stale = former.nodes.keys() ^ snapshot.nodes.keys()
            for path in former.nodes.keys() - stale:
                old, new = former.nodes[path], snapshot.nodes[path]
                if (old.mode, old.content) != (new.mode, new.content):
                    stale.add(path)
                elif old != new:
                    os.utime(f"{self.folder}/{path}", ns=(new.mtime_ns, new.mtime_ns), follow_symlinks=False)
        else:
            self.wipe()
            stale = set(snapshot.nodes)
        self.write(snapshot, stale)
        self.adopt(key, snapshot)

    def stale(self, top: str, snapshot: Snapshot) -> set[str]:
        """The paths under `top` that may differ from the snapshot."""
        if not self._is_stamped():
            return set(all_under(self.folder, top, snapshot))
        stale = stale_paths(self.folder, top, snapshot, self._inodes, self._stamp)
        if not file_times_are_reliable(self._store.cached.folder):
            stale |= rewritten_files(self.folder, top, snapshot, stale)
        return stale

    def restore(self, snapshot: Snapshot, stale: set[str]) -> None:
        try:
            self.write(snapshot, stale)
        except DamagedError:
            self.wipe()
            raise
        inodes = {
            path: os.lstat(f"{self.folder}/{path}").st_ino for path in stale if path in snapshot.children
        }
        if not inodes.items() <= self._inodes.items():
            self._inodes |= inodes
            self._save()
        self._touch()

    def write(self, snapshot: Snapshot, stale: Iterable[str]) -> None:
        """Make these paths as the snapshot has them. Parents come first, so no link is followed."""
        paths = {path for path in stale if "/" not in path or path.rpartition("/")[0] in snapshot.children}
        paths |= {path.rpartition("/")[0] for path in paths if "/" in path}
        ordered = sorted(paths)
        cleared = [path for path in ordered if self._clear(snapshot, path)]
        self._trash.empty()  # first, since the disk may be full
        for path in cleared:
            self._write_node(snapshot, path)
        for path in reversed(ordered):
            if node := snapshot.nodes.get(path):
                full = f"{self.folder}/{path}"
                if not stat.S_ISLNK(node.mode):
                    os.chmod(full, stat.S_IMODE(node.mode))
                os.utime(full, ns=(node.mtime_ns, node.mtime_ns), follow_symlinks=False)

    def _clear(self, snapshot: Snapshot, path: str) -> bool:
        """False for a folder that can stay."""
        full = f"{self.folder}/{path}"
        if path in snapshot.children and os.path.isdir(full) and not os.path.islink(full):
            os.chmod(full, 0o700)
            clear_attributes(full)
            return False
        if os.path.lexists(full):
            self._trash.add(full)
        return True

    def _write_node(self, snapshot: Snapshot, path: str) -> None:
        node, full = snapshot.nodes.get(path), f"{self.folder}/{path}"
        if node is None:
            return
        if stat.S_ISDIR(node.mode):
            os.mkdir(full)
        elif stat.S_ISLNK(node.mode):
            os.symlink(node.content, full)
        else:
            self._store.copy(node, full)

    def _save(self) -> None:
        write_sealed(self.folder / "state", (self._key, self._identity, self._inodes))

    def _is_stamped(self) -> bool:
        """Whether the stamp can be trusted. It holds its own time, so one that was touched or copied is rejected.

        So is one from before a reboot, since a power cut may have emptied files without moving their times, and
        one from before the clock was set, since later changes may then look older than it.
        """
        try:
            stamped, booted = map(int, self._stamp.read_bytes().split())
        except (FileNotFoundError, ValueError):
            return False
        return stamped == self._stamp.stat().st_mtime_ns and abs(booted - _boot_time_ms()) <= _CLOCK_JITTER_MS

    def _touch(self) -> None:
        """Renew the stamp. File times move in ticks, so wait until any later change will be newer than it."""
        os.utime(self._lock)
        stamped = os.fstat(self._lock).st_ctime_ns
        self._stamp.write_text(f"{stamped} {_boot_time_ms()}")
        os.utime(self._stamp, ns=(stamped, stamped))
        os.utime(self._lock)
        while os.fstat(self._lock).st_ctime_ns == stamped:
            time.sleep(0.001)
            os.utime(self._lock)
        self.untouched = True


def _boot_time_ms() -> int:
    return round((time.time() - uptime()) * 1000)


class Pool:
    """One repository's slots. Locks on files share them out among threads and processes alike."""

    def __init__(self, cached: CacheEntry) -> None:
        self.store = SnapshotStore(cached)
        self._folder = cached.folder / "slots"
        self._slots: dict[str, PoolSlot] = {}
        self._choosing = threading.Lock()
        resume_emptying(cached.folder / _TRASH)

    def acquire(self, key: str) -> PoolSlot:
        with self._choosing:
            self._folder.mkdir(parents=True, exist_ok=True)
            names = sorted(os.listdir(self._folder))
            self._slots = {
                name: self._slots.get(name) or PoolSlot(self._folder / name, self.store) for name in names
            }
            other = self._idle(key)
            while other is None:
                slot = PoolSlot(self._folder / os.urandom(4).hex(), self.store)
                slot.folder.mkdir()
                self._slots[slot.folder.name] = slot
                other = slot if slot.acquire() else None
            return other

    def _idle(self, key: str) -> PoolSlot | None:
        """An idle slot: preferably one with this tree, then one with its dependencies, which are most of its size."""
        is_full = len(self._slots) >= _SPARE_SLOTS
        preferences: list[Callable[[PoolSlot], bool]] = [
            lambda slot: slot.holds(key),
            lambda slot: slot.holds_dependencies_of(key),
            lambda slot: slot.holds("") or is_full,
        ]
        for suits in preferences:
            # What a slot holds is known only once it is taken, so the likely ones come first.
            for slot in sorted(self._slots.values(), key=lambda slot: not suits(slot)):
                if slot.acquire():
                    if suits(slot):
                        return slot
                    slot.release()
        return None


_pools: weakref.WeakValueDictionary[Path, Pool] = weakref.WeakValueDictionary()


def pool_in(cached: CacheEntry) -> Pool:
    return _pools.get(cached.folder) or _pools.setdefault(cached.folder, Pool(cached))
