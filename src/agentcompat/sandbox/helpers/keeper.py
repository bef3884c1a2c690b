"""keeper.py LIFELINE ARGV...: run a command, and end all that it started when it exits or the pipe closes."""

# Paths are strings here, because importing pathlib would double the start-up time.
# ruff: noqa: PTH123, SIM105

import ctypes
import os
import select
import signal
import sys

PR_SET_CHILD_SUBREAPER = 36


def kill(target: int) -> None:
    try:
        os.kill(target, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass


def end_orphans() -> None:
    """We are a subreaper, so each killed process's children become ours, whatever their session."""
    while True:
        with open(f"/proc/self/task/{os.getpid()}/children") as listing:
            children = [int(child) for child in listing.read().split()]
        if not children:
            return
        for child in children:
            kill(child)
        for child in children:
            os.waitpid(child, 0)


def wait_for(command: int, lifeline: int, signals: int) -> int:
    while lifeline not in select.select([lifeline, signals], [], [])[0]:
        os.read(signals, 4096)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                status = os.waitstatus_to_exitcode(ended[1])
                return status if status >= 0 else 128 - status
    return 128 + signal.SIGKILL


def main(inherited: int, argv: list[str]) -> int:
    lifeline = os.dup(inherited)  # a low number for `select`, and one that the command does not inherit
    os.close(inherited)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, signalled = os.pipe()
    os.set_blocking(signalled, False)
    signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    command = os.posix_spawn(argv[0], argv, {}, setpgroup=0, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
    os.close(0)
    os.close(1)
    status = wait_for(command, lifeline, signals)
    kill(-command)
    if sys.platform == "linux":
        end_orphans()
    return status


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2:]))
