"""Delete what a trial left without holding up its result. On some disks 100,000 files take minutes."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from agentcompat.common.cache import remove

# Long enough for all usual work, so that the next trial has the space.
WAIT_SECONDS = 5


class Trash:
    """One slot's. Things are first moved to `staging`, which only the slot's holder touches."""

    def __init__(self, staging: Path, shared: Path) -> None:
        self._staging, self._shared = staging, shared

    def add(self, path: str) -> None:
        try:
            self._staging.mkdir(exist_ok=True)
            os.rename(path, self._staging / os.urandom(8).hex())
        except OSError:  # a read-only folder cannot be moved, and a full disk takes no new name
            remove(Path(path))

    def empty(self) -> None:
        """What is not gone in time is deleted in the background, or else by `resume_emptying` in a later run."""
        if not self._staging.exists():
            return
        try:
            self._shared.mkdir(exist_ok=True)
            batch = self._staging.rename(self._shared / os.urandom(8).hex())
        except OSError:
            remove(self._staging)
        else:
            _start_removing([batch]).join(WAIT_SECONDS)


def resume_emptying(shared: Path) -> None:
    if batches := list(shared.glob("*")):
        _start_removing(batches)


def _start_removing(batches: list[Path]) -> threading.Thread:
    def work() -> None:
        for batch in batches:
            with suppress(OSError):  # another process may be at it too
                remove(batch)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
