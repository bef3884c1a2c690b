"""The cache's entries: each is kept while any process uses it, and the oldest go when it is full."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, get_args

from agentcompat.common.errors import ConfigError
from agentcompat.common.files import cache_folder, write_atomically

Kind = Literal["workspaces", "mirrors", "scenarios", "bundles"]
DEFAULT_LIMIT_GIB = 20


class CacheEntry:
    """A folder that nothing removes for as long as this object lives."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        while True:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if (hold := open_locked(folder / "hold", fcntl.LOCK_SH)) is not None:
                break
        weakref.finalize(self, os.close, hold)
        os.utime(hold)

    def grew(self, size: int) -> None:
        """Record growth as it happens, since measuring the cache would cost each run seconds."""
        with (self.folder / "sizes").open("a") as sizes:
            sizes.write(f"{size}\n")


_held: weakref.WeakValueDictionary[Path, CacheEntry] = weakref.WeakValueDictionary()
_holding = threading.Lock()


def hold(kind: Kind, name: str) -> CacheEntry:
    folder = cache_folder() / kind / name[:24]
    with _holding:
        if (entry := _held.get(folder)) is None:
            _trim()
            entry = _held[folder] = CacheEntry(folder)
        return entry


def entries() -> list[Path]:
    return [folder for kind in get_args(Kind) for folder in sorted(cache_folder().glob(f"{kind}/*/"))]


def limit() -> int:
    written = os.environ.get("AGENTCOMPAT_CACHE_GIB") or DEFAULT_LIMIT_GIB
    try:
        return int(float(written) * 2**30)
    except (ValueError, OverflowError):
        raise ConfigError(f"AGENTCOMPAT_CACHE_GIB is {written!r}; set it to a number, such as 50") from None


@contextmanager
def unless_held(folder: Path) -> Iterator[bool]:
    """Yields whether the entry is unused. If so, it stays locked until the block ends."""
    lock = open_locked(folder / "hold", fcntl.LOCK_EX | fcntl.LOCK_NB)
    try:
        yield lock is not None
    finally:
        if lock is not None:
            os.close(lock)


def evict(folder: Path) -> bool:
    with unless_held(folder) as free:
        if free:
            # Under another name, an entry that is half removed is never taken for a whole one.
            remove(folder.rename(folder.with_name(f"removed-{os.urandom(8).hex()}")))
        return free


def _trim() -> None:
    accounts = []
    for folder in entries():
        with suppress(FileNotFoundError):
            size = sum(int(line) for line in (folder / "sizes").read_bytes().split() if line.isdigit())
            accounts.append(((folder / "hold").stat().st_mtime, size, folder))
    excess = sum(size for _, size, _ in accounts) - limit()
    for _, size, folder in sorted(accounts):
        if excess > 0 and evict(folder):
            excess -= size


def disk_usage(folder: Path) -> int:
    measured = subprocess.run(["du", "-sk", folder], capture_output=True).stdout.split()
    return int(measured[0]) * 1024 if measured else 0


def open_locked(path: Path, how: int) -> int | None:
    """A descriptor that holds the lock, or None where it is taken or its folder was removed."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except (FileNotFoundError, NotADirectoryError):
        return None
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, how)
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return descriptor
    os.close(descriptor)
    return None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep out other threads and processes. The kernel lets go when a process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write_sealed(path: Path, value: object) -> None:
    content = json.dumps(value, separators=(",", ":")).encode()
    write_atomically(path, hashlib.sha256(content).hexdigest().encode() + b"\n" + content)


def read_sealed(path: Path) -> Any:
    """What `write_sealed` stored, or None where it is missing or damaged."""
    try:
        seal, _, content = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return json.loads(content) if seal == hashlib.sha256(content).hexdigest().encode() else None


def remove(path: Path) -> None:
    """Delete whatever is there, however deep or unreadable, and never what a link points to."""
    try:
        path.unlink()
    except (FileNotFoundError, NotADirectoryError):
        return
    except (IsADirectoryError, PermissionError):
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):
            subprocess.run(["chmod", "-R", "u+rwX", path], capture_output=True)
            if complaint := subprocess.run(["rm", "-rf", path], capture_output=True).stderr:
                raise OSError(f"cannot remove {path}: {os.fsdecode(complaint[:300])}") from None
