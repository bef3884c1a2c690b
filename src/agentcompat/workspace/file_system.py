"""Check whether file times can be trusted, and clear the folder attributes that a scan cannot see."""

import fcntl
import mmap
import os
import struct
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

_GET_FLAGS, _SET_FLAGS = 0x80086601, 0x40086602  # FS_IOC_GETFLAGS and FS_IOC_SETFLAGS
_OWNER_FLAGS = 0x300CF  # what `chattr` lets an owner set: s, u, c, S, d, A, D and T
_LONG_AGO = 1_000_000_000


@cache
def file_times_are_reliable(folder: Path) -> bool:
    """Whether every change moves a file's ctime for good.

    Some shared and foreign file systems have no ctime, and repeat the mtime, which anyone can set. On tmpfs,
    a page that is read and then written through `mmap` leaves the file's times as they were.
    """
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"0")
        os.utime(file.fileno(), (_LONG_AGO, _LONG_AGO))
        if os.fstat(file.fileno()).st_ctime == _LONG_AGO:
            return False
        try:
            with mmap.mmap(file.fileno(), 1) as page:
                page[0] += 1
        except OSError:  # where files cannot be mapped, nobody can write to them that way
            return True
        return os.fstat(file.fileno()).st_mtime != _LONG_AGO


def clear_attributes(folder: str) -> None:
    """Remove extended attributes, ACLs and flags. Files need none of this, since they are written anew."""
    if sys.platform != "linux":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # not every file system has them
            for name in os.listxattr(descriptor):
                if name.startswith(("user.", "system.posix_acl")):
                    os.removexattr(descriptor, name)
        with suppress(OSError):
            [flags] = struct.unpack("i", fcntl.ioctl(descriptor, _GET_FLAGS, bytes(4)))
            if flags & _OWNER_FLAGS:
                fcntl.ioctl(descriptor, _SET_FLAGS, struct.pack("i", flags & ~_OWNER_FLAGS))
    finally:
        os.close(descriptor)
