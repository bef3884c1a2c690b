"""Show and free the cache."""

import gc
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from agentcompat.common import cache
from agentcompat.common.files import cache_folder
from agentcompat.common.temporary import abandoned_folders
from agentcompat.workspace.standalone import abandoned_workspaces

# Nothing locks these folders while using them, so they are removed only when no command is running.
_UNHELD = ("containers", "history", "live", "cargo")  # the last is 0.1.0's name for "bundles"


@dataclass(frozen=True)
class CachedFolder:
    folder: Path
    size: int
    in_use: bool

    @property
    def kind(self) -> str:
        cache = cache_folder()
        return self.folder.relative_to(cache).parts[0] if self.folder.is_relative_to(cache) else "temporary"


def clean(*, dry_run: bool = False) -> list[CachedFolder]:
    """Remove everything in the cache that no running command uses. Returns what was there."""
    gc.collect()  # this process may still hold entries for trees that nothing refers to
    found = []
    for folder in cache.entries():
        size = cache.disk_usage(folder)
        if dry_run:
            with cache.unless_held(folder) as free:
                found.append(CachedFolder(folder, size, not free))
        else:
            found.append(CachedFolder(folder, size, not cache.evict(folder)))
    running = any(each.in_use for each in found)
    for folder in (cache_folder() / name for name in _UNHELD):
        if folder.is_dir():
            found.append(CachedFolder(folder, cache.disk_usage(folder), running))
            if not (dry_run or running):
                cache.remove(folder)
    for folder in chain(abandoned_folders(), abandoned_workspaces()):  # what killed commands left
        found.append(CachedFolder(folder, cache.disk_usage(folder), False))
        if not dry_run:
            cache.remove(folder)
    return found
