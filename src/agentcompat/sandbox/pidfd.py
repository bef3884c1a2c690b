"""A handle on a process that is not our child. Python as conda and uv build it lacks `os.pidfd_open`."""

import ctypes
import os
import select
import signal

# The same on every architecture.
PIDFD_SEND_SIGNAL = 424
PIDFD_OPEN = 434

_libc = ctypes.CDLL(None, use_errno=True)


def open_handle(pid: int) -> int:
    handle: int = _libc.syscall(PIDFD_OPEN, pid, 0)
    if handle < 0:
        raise OSError(ctypes.get_errno(), f"pidfd_open: {os.strerror(ctypes.get_errno())}")
    return handle


def kill_and_wait(handle: int) -> None:
    _libc.syscall(PIDFD_SEND_SIGNAL, handle, signal.SIGKILL.value, None, 0)  # fails only if it has gone
    gone = select.poll()
    gone.register(handle, select.POLLIN)
    gone.poll()
