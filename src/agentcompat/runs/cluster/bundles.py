"""Folders that a worker receives once and keeps in its cache, named by a digest of their content."""

import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agentcompat.common.cache import CacheEntry, disk_usage, hold, locked, remove

_ARCHIVE = "bundle.tar"
_CONTENT = "content"


@dataclass(frozen=True)
class Bundle:
    key: str
    fill: Callable[[tarfile.TarFile], None]
    """Writes the content. Called only when some worker lacks it."""


class MissingBundleError(Exception):
    """Raised on a worker, with the key, to ask the coordinator for it."""


def archive(bundle: Bundle, file: Path) -> None:
    with tarfile.open(file, "w") as tar:
        bundle.fill(tar)


def receive(key: str, delivery: str, chunk: bytes) -> None:
    """Store one piece of an archive on the worker. An empty piece ends the delivery."""
    entry = hold("bundles", key)
    partial = entry.folder / f"{delivery}.partial"
    with partial.open("ab") as file:
        file.write(chunk)
    if not chunk:
        partial.rename(entry.folder / _ARCHIVE)


def unpacked(key: str, is_sound: Callable[[Path], bool]) -> tuple[CacheEntry, Path]:
    """The bundle's folder, unpacked if need be. It stays in the cache while the returned entry is referenced."""
    entry = hold("bundles", key)
    content, arrived = entry.folder / _CONTENT, entry.folder / _ARCHIVE
    with locked(entry.folder / "lock"):
        if content.exists() and not is_sound(content):
            remove(content)
        if not content.exists():
            if not arrived.exists():
                raise MissingBundleError(key)
            _extract(arrived, content)
            entry.grew(disk_usage(content))
    return entry, content


def _extract(arrived: Path, content: Path) -> None:
    partial = content.with_suffix(".unpacking")
    remove(partial)
    try:
        with tarfile.open(arrived) as tar:
            # It comes from the coordinator, whose code the worker runs anyway. Only the owner is dropped.
            tar.extraction_filter = lambda member, _: member
            tar.chown = lambda *_, **__: None  # type: ignore[method-assign]
            tar.extractall(partial)
    finally:
        arrived.unlink()
    partial.rename(content)
