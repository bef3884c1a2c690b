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
from agentcompat.runs.cluster.bundles import MissingBundleError
from agentcompat.runs.cluster.starts import receive_start
from agentcompat.runs.cluster.wire import Message, pack, unpack
from agentcompat.sandbox.choose import choose_sandbox

_IDLE_SECONDS = 600


@dataclass(frozen=True)
class Reference:
    """Stands for a `Judge`, a `Start`, an `Agent` or the sandbox."""

    kind: str
    pickled: bytes = b""


@dataclass(frozen=True)
class WorkerReply:
    worker: str
    message: Message | None = None
    """The function's result, or the fault that it raised."""
    missing: str | None = None
    """The key of a bundle that the worker needs first."""


class _ClientState:
    """One coordinator's share of this worker: its sandbox, and the judges with their prepared trees."""

    def __init__(self, sandbox: str) -> None:
        self.sandbox = choose_sandbox(sandbox)
        self.calls: set[bytes] = set()
        self.last_call = time.monotonic()
        self._resolved: dict[Reference, object] = {Reference("sandbox"): self.sandbox}
        self._held: list[object] = []
        self._lock = threading.RLock()

    def resolve(self, reference: Reference) -> Any:
        with self._lock:
            if reference not in self._resolved:
                self._resolved[reference] = self._build(reference.kind, pickle.loads(reference.pickled))
            return self._resolved[reference]

    def _build(self, kind: str, about: Any) -> object:
        if kind == "judge":
            task, start = about
            return Judge(task, self.resolve(start), self.sandbox)
        if kind == "start":
            return receive_start(about)
        agent, entry = receive_agent(about)
        self._held.append(entry)
        return agent


_clients: dict[str, _ClientState] = {}
_ended: set[str] = set()
_lock = threading.Lock()


def version() -> str:
    return __version__


def perform(coordinator: str, sandbox: str, key: bytes, call: Message) -> WorkerReply:
    worker = get_worker()
    state = _client_state(coordinator, sandbox, worker)
    state.calls.add(key)
    try:
        with temporary_folder() as folder:
            return WorkerReply(worker.address, _answer(state, call, folder))
    except MissingBundleError as missing:
        return WorkerReply(worker.address, missing=str(missing))
    finally:
        state.last_call = time.monotonic()
        state.calls.discard(key)


def end(coordinator: str) -> None:
    """Stop a coordinator's commands. Dask's own cancelling would leave their processes running."""
    with _lock:
        _ended.add(coordinator)
        state = _clients.pop(coordinator, None)
    if state:
        state.sandbox.stop()


def _answer(state: _ClientState, call: Message, folder: Path) -> Message:
    outcome: tuple[object, Exception | None]
    try:
        function, *arguments = unpack(call, folder, state.resolve)
        outcome = function(*arguments), None
    except (AgentcompatError, OSError) as error:
        outcome = None, error
    written = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    names = {str(file.relative_to(folder)) for file in written} - call.files.keys()
    return replace(pack(outcome, folder), files={name: (folder / name).read_bytes() for name in names})


def _client_state(coordinator: str, sandbox: str, worker: Worker) -> _ClientState:
    with _lock:
        if coordinator in _ended:
            raise CancelledError("the run was stopped")
        if coordinator not in _clients:
            _clients[coordinator] = _ClientState(sandbox)
            threading.Thread(target=_watch, args=(coordinator, worker), daemon=True).start()
        _clients[coordinator].last_call = time.monotonic()
        return _clients[coordinator]


def _watch(coordinator: str, worker: Worker) -> None:
    """A coordinator that is killed cannot call `end`, but the scheduler then cancels all its tasks."""
    while state := _clients.get(coordinator):
        tasks = [worker.state.tasks.get(key.decode()) for key in list(state.calls)]
        abandoned = tasks and all(task and task.state == "cancelled" for task in tasks)
        if abandoned or worker.status in (Status.closing, Status.closed):  # as when its scheduler is lost
            end(coordinator)
        with _lock:
            if not state.calls and time.monotonic() - state.last_call > _IDLE_SECONDS:
                _clients.pop(coordinator, None)  # its cache entries may now be evicted
        time.sleep(1)
