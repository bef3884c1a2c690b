"""What runs on a Dask worker."""

import pickle
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from distributed import Status, Worker, get_worker

from agentcompat import __version__
from agentcompat.common.errors import AgentcompatError, CancelledError
from agentcompat.common.temporary import temporary_folder
from agentcompat.judge.judge import Judge
from agentcompat.runs.cluster.agents import receive_agent
from agentcompat.runs.cluster.cargo import MissingCargoError
from agentcompat.runs.cluster.starts import receive_start
from agentcompat.runs.cluster.wire import Message, pack, unpack
from agentcompat.sandbox.choose import choose_sandbox

_IDLE_SECONDS = 600


@dataclass(frozen=True)
class Ticket:
    """Stands for a `Judge`, a `Start`, an `Agent` or the sandbox."""

    kind: str
    pickled: bytes = b""


@dataclass(frozen=True)
class Answer:
    worker: str
    message: Message | None = None
    """The function's result, or the fault that it raised."""
    missing: str | None = None
    """The key of cargo that the worker needs first."""


class _Visit:
    """One coordinator's share of this worker: its sandbox, and the judges with their prepared trees."""

    def __init__(self, sandbox: str) -> None:
        self.sandbox = choose_sandbox(sandbox)
        self.calls: set[bytes] = set()
        self.last_call = time.monotonic()
        self._redeemed: dict[Ticket, object] = {Ticket("sandbox"): self.sandbox}
        self._held: list[object] = []
        self._lock = threading.RLock()

    def redeem(self, ticket: Ticket) -> Any:
        with self._lock:
            if ticket not in self._redeemed:
                self._redeemed[ticket] = self._build(ticket.kind, pickle.loads(ticket.pickled))
            return self._redeemed[ticket]

    def _build(self, kind: str, about: Any) -> object:
        if kind == "judge":
            task, start = about
            return Judge(task, self.redeem(start), self.sandbox)
        if kind == "start":
            return receive_start(about)
        agent, entry = receive_agent(about)
        self._held.append(entry)
        return agent


_visits: dict[str, _Visit] = {}
_ended: set[str] = set()
_lock = threading.Lock()


def version() -> str:
    return __version__


def perform(coordinator: str, sandbox: str, key: bytes, call: Message) -> Answer:
    worker = get_worker()
    visit = _visit(coordinator, sandbox, worker)
    visit.calls.add(key)
    try:
        with temporary_folder() as folder:
            return Answer(worker.address, _answer(visit, call, folder))
    except MissingCargoError as missing:
        return Answer(worker.address, missing=str(missing))
    finally:
        visit.last_call = time.monotonic()
        visit.calls.discard(key)


def end(coordinator: str) -> None:
    """Dask's own cancelling leaves a task's processes running."""
    with _lock:
        _ended.add(coordinator)
        visit = _visits.pop(coordinator, None)
    if visit:
        visit.sandbox.stop()


def _answer(visit: _Visit, call: Message, folder: Path) -> Message:
    outcome: tuple[object, Exception | None]
    try:
        function, *arguments = unpack(call, folder, visit.redeem)
        outcome = function(*arguments), None
    except (AgentcompatError, OSError) as error:
        outcome = None, error
    written = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    names = {str(file.relative_to(folder)) for file in written} - call.files.keys()
    return replace(pack(outcome, folder), files={name: (folder / name).read_bytes() for name in names})


def _visit(coordinator: str, sandbox: str, worker: Worker) -> _Visit:
    with _lock:
        if coordinator in _ended:
            raise CancelledError("the run was stopped")
        if coordinator not in _visits:
            _visits[coordinator] = _Visit(sandbox)
            threading.Thread(target=_watch, args=(coordinator, worker), daemon=True).start()
        _visits[coordinator].last_call = time.monotonic()
        return _visits[coordinator]


def _watch(coordinator: str, worker: Worker) -> None:
    """A coordinator that is killed cannot call `end`, but the scheduler then cancels all its tasks."""
    while visit := _visits.get(coordinator):
        tasks = [worker.state.tasks.get(key.decode()) for key in list(visit.calls)]
        abandoned = tasks and all(task and task.state == "cancelled" for task in tasks)
        if abandoned or worker.status in (Status.closing, Status.closed):  # as when its scheduler is lost
            end(coordinator)
        with _lock:
            if not visit.calls and time.monotonic() - visit.last_call > _IDLE_SECONDS:
                _visits.pop(coordinator, None)  # its cache entries may now be evicted
        time.sleep(1)
