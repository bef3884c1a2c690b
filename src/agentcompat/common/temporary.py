"""Temporary folders that `clean` can find, and tell from those in use, after their process was killed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agentcompat.common.cache import remove
from agentcompat.common.files import cache_folder
from agentcompat.common.limits import PATCH_BYTES

_PREFIX = ".agentcompat-temporary-"


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Private, and removed afterwards. Give a `parent` for something that will be renamed into it."""
    with ExitStack() as stack:
        while True:  # `clean` may take a folder that is not locked yet
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent or _roomy_place())).resolve()
            if _lock(folder, fcntl.LOCK_SH, stack):
                break
        if parent:
            link = _in_cache(create=True) / folder.name
            link.symlink_to(folder)
            stack.callback(link.unlink, missing_ok=True)
        stack.callback(remove, folder)
        yield folder


def abandoned_folders() -> Iterator[Path]:
    """This user's temporary folders whose process has died. Each stays locked until the next is asked for."""
    noted = list(_in_cache().glob(f"{_PREFIX}*"))  # folders, and links to those that had a `parent`
    for folder in [*Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"), *map(Path.resolve, noted)]:
        with suppress(OSError), ExitStack() as stack:
            is_ours = folder.name.startswith(_PREFIX) and folder.lstat().st_uid == os.getuid()
            if is_ours and _lock(folder, fcntl.LOCK_EX, stack):
                yield folder
    for link in noted:
        if not link.exists():
            link.unlink(missing_ok=True)


def _in_cache(*, create: bool = False) -> Path:
    folder = cache_folder() / "temporary"
    if create:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _roomy_place() -> Path:
    """/tmp is often small, and a paid patch must not be lost for want of room there."""
    usual = Path(tempfile.gettempdir())
    if (free := shutil.disk_usage(usual).free) < 4 * PATCH_BYTES:
        with suppress(OSError):
            if shutil.disk_usage(_in_cache(create=True)).free > 2 * free:
                return _in_cache()
    return usual


def _lock(folder: Path, how: int, stack: ExitStack) -> bool:
    """False where the folder is gone, or someone else's lock is in the way."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError):
        return False
    return folder.exists()
