"""See which files no process opens, in any language. Only Linux can tell."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_MOST_WATCHED = 1000  # each user has only so many watches, for all programs together


@contextmanager
def watching(root: Path, paths: Collection[str]) -> Iterator[set[str]]:
    """When the block ends, the set holds those that were not opened. Where that is unknown, it is empty."""
    unopened: set[str] = set()
    notifier, watches = None, {}
    if sys.platform == "linux" and 0 < len(paths) <= _MOST_WATCHED:
        from inotify_simple import INotify, flags  # type: ignore[import-untyped]

        with suppress(OSError):
            notifier = INotify()
            mask = flags.OPEN | flags.ONESHOT | flags.DONT_FOLLOW
            plain = (path for path in paths if not (root / path).is_symlink())
            watches = {notifier.add_watch(root / path, mask): path for path in plain}
    try:
        yield unopened
    finally:
        if notifier:
            opened = {event.wd for event in notifier.read(timeout=0)}
            unopened.update(path for watch, path in watches.items() if watch not in opened)
            notifier.close()
