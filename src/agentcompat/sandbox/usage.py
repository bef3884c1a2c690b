"""Measure a tree of processes against its limits, through /proc, which takes no privilege."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from agentcompat.config.settings import Limits
from agentcompat.sandbox.command import LimitHit

# A file of each process, with its fields for private and for shared memory. The first is cheap
# to read, but counts the pages that a fork shares once for each process; the second decides.
_MEASURES = (
    ("status", (b"RssAnon", b"VmSwap"), b"RssShmem"),
    ("smaps_rollup", (b"Pss_Anon", b"SwapPss"), b"Pss_Shmem"),
)


def limit_hit(limits: Limits, keeper: int, memory_folders: Iterable[str] = ()) -> LimitHit | None:
    """`keeper` is our own process above the command. Files in `memory_folders` count as memory."""
    processes, tasks = [], 0
    for process, threads in _descendants(keeper):
        processes.append(process)
        tasks += threads
        if limits.processes and tasks > limits.processes:
            return "processes"
    if not limits.memory:
        return None
    stored = sum(map(_bytes_stored, memory_folders))
    for file, private, shared in _MEASURES:
        sizes = _sizes(processes, file)
        # A file in memory that is also mapped must not count twice.
        if sum(sizes[field] for field in private) + max(sizes[shared], stored) <= limits.memory:
            return None
    return "memory"


def _descendants(top: int) -> Iterator[tuple[int, int]]:
    """Each process, and how many threads it has."""
    waiting = [top]
    while waiting:
        process = waiting.pop()
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            threads = list(Path(f"/proc/{process}/task").iterdir())
            if process != top:
                yield process, len(threads)
            for thread in threads:
                waiting += map(int, (thread / "children").read_bytes().split())


def _sizes(processes: list[int], file: str) -> Counter[bytes]:
    sizes: Counter[bytes] = Counter()
    for process in processes:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            for field, kibibytes in re.findall(
                rb"(\w+):\s+(\d+) kB", Path(f"/proc/{process}/{file}").read_bytes()
            ):
                sizes[field] += int(kibibytes) * 1024
    return sizes


def _bytes_stored(folder: str) -> int:
    try:
        disk = os.statvfs(folder)
    except OSError:  # the sandbox has just ended
        return 0
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize
