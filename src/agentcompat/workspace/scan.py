"""Find what was touched in a slot. A change moves a file's ctime, and no program can set that back."""

import os
import stat
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from agentcompat.git.tree import parents
from agentcompat.workspace.snapshot import Snapshot, hash_of, readable

_FEW = 5_000
_PER_PROCESS = 5_000
_FOLDERS_PER_COMMAND = 1_000


def stale_paths(
    folder: Path, top: str, snapshot: Snapshot, inodes: Mapping[str, int], stamp: Path
) -> set[str]:
    """The snapshot's paths that may have changed, and the topmost of any new paths."""
    touched, complete = _touched(folder, top, snapshot, stamp)
    stale: set[str] = set()
    replaced: set[str] = set()
    for path in sorted({top, *touched}):
        if replaced.isdisjoint(parents(path)):
            stale.add(path)
            if path in snapshot.children and _is_same_folder(f"{folder}/{path}", inodes.get(path)):
                odd = set(os.listdir(f"{folder}/{path}")).symmetric_difference(snapshot.children[path])
                unknown = [f"{path}/{name}" for name in odd]
            else:
                unknown = [path]
            for top_path in unknown:
                stale.update(all_under(folder, top_path, snapshot))
                if top_path in snapshot.children:
                    replaced.add(top_path)
    # `find` is expected to fail on a folder that was replaced or made unreadable. After any other failure, trust
    # nothing.
    return stale if complete or replaced else set(all_under(folder, top, snapshot))


def rewritten_files(folder: Path, top: str, snapshot: Snapshot, known: set[str]) -> set[str]:
    """The files outside `known` whose content changed. It reads them all, for file systems with unreliable times."""
    return {
        path
        for path, node in snapshot.nodes.items()
        if path.startswith(top) and stat.S_ISREG(node.mode) and path not in known
        if hash_of(f"{folder}/{path}") != node.content
    }


def _is_same_folder(path: str, inode: int | None) -> bool:
    """Compares inodes, since moving a folder into place does not change its files' times."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_ino == inode and status.st_mode & 0o500 == 0o500


def all_under(folder: Path, top: str, snapshot: Snapshot) -> Iterator[str]:
    pending = [(top, True)]
    while pending:
        path, reachable = pending.pop()
        yield path
        if path in snapshot.children:
            names, full = set(snapshot.children[path]), f"{folder}/{path}"
            reachable = reachable and not os.path.islink(full) and os.path.isdir(full)
            if reachable:
                readable(full, os.lstat(full))
                names.update(os.listdir(full))
            pending += [(f"{path}/{name}", reachable) for name in names]


def _touched(folder: Path, top: str, snapshot: Snapshot, stamp: Path) -> tuple[list[str], bool]:
    folders = [path for path in snapshot.children if path.startswith(top)]
    count = sum(len(snapshot.children[path]) for path in folders)
    if count <= _FEW:
        since = stamp.stat().st_mtime_ns
        return [each for path in folders for each in _newer_in(folder, path, snapshot, since)], True

    # `find` is quicker than Python at this, and does not hold up the run's other threads.
    def find(share: list[str]) -> subprocess.CompletedProcess[bytes]:
        argv = ["find", *share, "-mindepth", "1", "-maxdepth", "1", "-cnewer", str(stamp), "-print0"]
        return subprocess.run(argv, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)

    processes = min(os.cpu_count() or 1, 8, 1 + count // _PER_PROCESS)
    commands = processes * (1 + len(folders) // (processes * _FOLDERS_PER_COMMAND))
    with ThreadPoolExecutor(processes) as pool:
        done = list(
            pool.map(find, [folders[first::commands] for first in range(min(commands, len(folders)))])
        )
    found = os.fsdecode(b"".join(each.stdout for each in done)).split("\0")[:-1]
    if any(each.returncode not in (0, 1) for each in done):
        raise OSError(f"`find` was ended while it read {folder}")
    return found, not any(each.returncode for each in done)


def _newer_in(folder: Path, path: str, snapshot: Snapshot, since: int) -> list[str]:
    names = snapshot.children[path]
    with suppress(OSError):  # if any is missing or unreadable, report them all
        descriptor = os.open(f"{folder}/{path}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            names = [name for name in names if os.lstat(name, dir_fd=descriptor).st_ctime_ns > since]
        finally:
            os.close(descriptor)
    return [f"{path}/{name}" for name in names]
