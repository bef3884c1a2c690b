"""Measure a tree of processes against its limits, through /proc, which takes no privilege."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from agentcompat.config.settings import Limits
from agentcompat.sandbox.command import LimitHit

_RESIDENT = re.compile(rb"^(?:RssAnon|VmSwap):\s*(\d+)", re.MULTILINE)
_PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|SwapPss):\s*(\d+)", re.MULTILINE)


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
    room = limits.memory - sum(map(_bytes_stored, memory_folders))
    # The first figure is cheap, but counts pages that a fork shares once for each process.
    if (
        _bytes(processes, "status", _RESIDENT) > room
        and _bytes(processes, "smaps_rollup", _PROPORTIONAL) > room
    ):
        return "memory"
    return None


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


def _bytes(processes: list[int], file: str, fields: re.Pattern[bytes]) -> int:
    kibibytes = 0
    for process in processes:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            kibibytes += sum(map(int, fields.findall(Path(f"/proc/{process}/{file}").read_bytes())))
    return kibibytes * 1024


def _bytes_stored(folder: str) -> int:
    try:
        disk = os.statvfs(folder)
    except OSError:  # the sandbox has just ended
        return 0
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize
