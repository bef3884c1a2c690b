"""Files as values, and the few ways in which we write them."""

import errno
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

REGULAR = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000


@dataclass(frozen=True)
class File:
    """A file as git sees it. A symlink's content is its target."""

    content: bytes
    mode: int = REGULAR


Files = Mapping[str, File | None]
"""Files to write, by their path in the workspace. None deletes."""


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Readers see the old file or the whole new one, whenever the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(content)
        if durable:
            flush_to_disk(partial)
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        raise


def write_durably(path: Path, content: bytes) -> None:
    """`write_atomically`, and on return a power cut cannot undo it."""
    make_folder_durably(path.parent)
    write_atomically(path, content, durable=True)
    flush_to_disk(path.parent)


def make_folder_durably(folder: Path) -> None:
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for each in missing:
        flush_to_disk(each.parent)


def flush_to_disk(path: Path) -> None:
    """fsync a file's content, or a folder's entries."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems cannot flush a folder
            raise
    finally:
        os.close(descriptor)


def cache_folder() -> Path:
    """Where everything that can be rebuilt is kept."""
    if chosen := os.environ.get("AGENTCOMPAT_CACHE_DIR"):
        return Path(chosen).resolve()
    import platformdirs

    return platformdirs.user_cache_path("agentcompat").resolve()
