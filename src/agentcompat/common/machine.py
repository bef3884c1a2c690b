"""This machine's disks, clocks and addresses."""

import errno
import ipaddress
import os
import time
from pathlib import Path

from agentcompat.common.limits import MIB

_FEWEST_INODES = 16
_ROOT_MARGIN = 32 * MIB  # ext4 keeps back part of what it reports as free, even from root


def is_full(folder: Path) -> bool:
    try:
        disk = os.statvfs(folder)
    except FileNotFoundError:
        return False
    # A file system that has no fixed number of blocks or inodes reports none.
    no_inodes = disk.f_files > 0 and disk.f_favail < _FEWEST_INODES
    no_blocks = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < MIB
    has_reserve = os.getuid() == 0 and disk.f_bfree * disk.f_frsize > _ROOT_MARGIN
    return no_inodes or (no_blocks and not has_reserve)


def is_out_of_space(error: BaseException | None) -> bool:
    """Whether the error is a full disk, also where it only quotes a program such as git."""
    return any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))


def uptime() -> float:
    """Seconds since boot, including sleep. Setting the clock does not change it."""
    # macOS has no CLOCK_BOOTTIME, and its CLOCK_MONOTONIC includes sleep.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
