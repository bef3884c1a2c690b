"""Detect a full disk or a suspension while a command runs, so that the command is not blamed."""

import time
from collections.abc import Iterable
from pathlib import Path

from agentcompat.common.machine import is_full, uptime
from agentcompat.records.attempt import MachineFault

# Often, since a compiler that runs out of space deletes its output at once.
CHECK_SECONDS = 0.1
_NOTICEABLE_SECONDS = 1
_DISRUPTIVE_SECONDS = 5  # less than this is an ordinary hiccup on a busy machine

EXPLANATIONS: dict[MachineFault, str] = {
    "full_disk": "The disk was full. Free some disk space; `agentcompat clean` empties the cache.",
    "suspended": "agentcompat was suspended meanwhile, as by Ctrl-Z or the machine's sleep.",
    "stopped": "The run was stopped.",
}


class Health:
    """The machine's health while one command runs."""

    def __init__(self, written_folders: Iterable[Path]) -> None:
        self._folders = tuple(written_folders)
        self._checked_at, self._cpu = uptime(), time.process_time()
        self._suspended_seconds = 0.0
        self.disk_was_full = False
        self.was_suspended = False

    def check(self) -> None:
        """Call this at least every `CHECK_SECONDS`, for a longer gap counts as a suspension."""
        self.disk_was_full = self.disk_was_full or any(map(is_full, self._folders))
        self.clock()

    def clock(self) -> float:
        """Seconds from some fixed moment, leaving out those in which we were suspended."""
        now, cpu = uptime(), time.process_time()
        gap = (now - self._checked_at) - (cpu - self._cpu)  # another thread of ours may just have been busy
        self._checked_at, self._cpu = now, cpu
        if gap > _NOTICEABLE_SECONDS:
            self._suspended_seconds += gap
            self.was_suspended |= gap > _DISRUPTIVE_SECONDS
        return now - self._suspended_seconds

    @property
    def fault(self) -> MachineFault | None:
        return "full_disk" if self.disk_was_full else "suspended" if self.was_suspended else None
