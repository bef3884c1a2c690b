"""Ctrl-C, SIGTERM and a closed terminal all mean the same: stop in good order."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentcompat.common.errors import CancelledError


@contextmanager
def on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """Off the main thread, where Python delivers no signals, this does nothing."""
    numbers = []
    if threading.current_thread() is threading.main_thread():
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, lambda *_: react()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn an interrupt into `CancelledError`."""
    try:
        with on_interrupt(_unwind):
            yield
    except KeyboardInterrupt:
        raise CancelledError("interrupted") from None


def _unwind() -> None:
    raise KeyboardInterrupt
