"""Where work runs: on threads here, or on a cluster.

Work is an ordinary module-level function. Its arguments may hold a `Judge`, a `Start`, an `Agent`, the
sandbox, and paths under the `folder` given to `submit`; a cluster's worker gets its own copy of each.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

from agentcompat.common.errors import ConfigError
from agentcompat.common.extras import require_extra
from agentcompat.sandbox.command import Sandbox

DEFAULT_JOBS = 4

Result = TypeVar("Result")


class Machines(Protocol):
    @property
    def slots(self) -> int:
        """How much work to keep under way."""

    def submit(
        self, function: Callable[..., Result], *args: Any, folder: Path | None = None
    ) -> Future[Result]:
        """Files under `folder` that the arguments name go along, and those written under it come back."""

    def on_each(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """Call it once on every machine, and wait."""

    def stop(self) -> None:
        """End every running command. Work under way then ends soon, with a result or an exception."""

    def close(self) -> None: ...


class Threads:
    def __init__(self, sandbox: Sandbox, jobs: int | None) -> None:
        self.slots = jobs or DEFAULT_JOBS
        self._sandbox = sandbox
        self._pool = ThreadPoolExecutor(self.slots, thread_name_prefix="job")

    def submit(
        self, function: Callable[..., Result], *args: Any, folder: Path | None = None
    ) -> Future[Result]:
        return self._pool.submit(function, *args)

    def on_each(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return [self.submit(function, *args).result()]

    def stop(self) -> None:
        self._sandbox.stop()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


@contextmanager
def open_machines(
    sandbox: Sandbox, jobs: int | None = None, scheduler: str | None = None
) -> Iterator[Machines]:
    """On exit the sandbox is stopped, so that nothing outlives an error or an interrupt."""
    if jobs is not None and jobs < 1:
        raise ConfigError("--jobs must be at least 1")
    machines = Threads(sandbox, jobs) if scheduler is None else _cluster(scheduler, sandbox, jobs)
    try:
        yield machines
    finally:
        machines.stop()
        machines.close()


def map_in_order(
    machines: Machines,
    function: Callable[..., Result],
    calls: Iterable[tuple[Any, ...]],
    folder: Path | None = None,
) -> Generator[Result, None, None]:
    """`function(*call)` for each call, reading only a little ahead, so that the caller can stop early."""
    calls = iter(calls)
    ahead: deque[Future[Result]] = deque()
    while True:
        for call in islice(calls, max(0, machines.slots - len(ahead))):
            ahead.append(machines.submit(function, *call, folder=folder))
        if not ahead:
            return
        yield ahead.popleft().result()


def _cluster(address: str, sandbox: Sandbox, jobs: int | None) -> Machines:
    require_extra("--scheduler", "cluster", "distributed")
    from agentcompat.runs.cluster.client import Cluster

    return Cluster(address, sandbox, jobs)
