"""`Machines` on a Dask cluster."""

import logging
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from distributed import Client, KilledWorker, Security
from distributed.client import ClosedClientError

from agentcompat import __version__
from agentcompat.common.errors import CancelledError, ConfigError, InfraError
from agentcompat.common.limits import MIB
from agentcompat.runs.cluster import bundles, worker
from agentcompat.runs.cluster.address import TLS_SETTINGS, checked_address
from agentcompat.runs.cluster.outbox import Outbox
from agentcompat.runs.cluster.wire import Message, unpack
from agentcompat.sandbox.command import Sandbox

WAIT_SECONDS = 20
"""Seconds to wait for the scheduler to answer, for a first worker, and for workers to stop."""

MOST_CALLS = 4096
"""Each call under way has a thread here."""

_CHUNK = 8 * MIB
_RECOUNT_SECONDS = 5

Result = TypeVar("Result")


class Cluster:
    def __init__(self, address: str, sandbox: Sandbox, jobs: int | None) -> None:
        self._client = _connect(checked_address(address))
        self._name = secrets.token_hex(8)
        self._sandbox, self._jobs = sandbox.name, jobs
        self._outbox = Outbox(sandbox)
        self._calls: set[Future[Any]] = set()
        self._stopped = False
        self._threads: dict[str, int] = self._client.nthreads()
        self._counted_at = time.monotonic()
        self._deliveries: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)
        self._delivered_at: dict[tuple[str, str], float] = {}

    @property
    def slots(self) -> int:
        """How many calls to keep under way. It follows the cluster as workers come and go."""
        if not self._jobs and not self._stopped and time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._counted_at = time.monotonic()
            _in_background(self._recount)
        return min(MOST_CALLS, self._jobs or max(1, sum(self._threads.values())))

    def submit(
        self, function: Callable[..., Result], *args: Any, folder: Path | None = None
    ) -> Future[Result]:
        return self._begin((function, *args), folder, None)

    def on_each(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        calls = [self._begin((function, *args), None, address) for address in self._threads]
        return [call.result() for call in calls]

    def stop(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        if self._client.status == "running":
            told = _in_background(lambda: self._client.run(worker.end, self._name, on_error="ignore"))
            futures.wait([told, *self._calls.copy()], timeout=WAIT_SECONDS if self._threads else 0)
        for call in self._calls.copy():
            with suppress(InvalidStateError):
                call.set_exception(CancelledError("the run was stopped"))

    def close(self) -> None:
        with suppress(OSError):  # the scheduler may be gone
            self._client.close(timeout=WAIT_SECONDS)
        self._outbox.close()

    def _recount(self) -> None:
        self._threads = self._client.nthreads()

    def _begin(self, call: tuple[Any, ...], folder: Path | None, address: str | None) -> Future[Any]:
        future = _in_background(lambda: self._call(call, folder, address))
        self._calls.add(future)
        future.add_done_callback(self._calls.discard)
        return future

    def _call(self, call: tuple[Any, ...], folder: Path | None, address: str | None) -> Any:
        message = self._outbox.message(call, folder)
        deliveries: Counter[tuple[str, str]] = Counter()
        while True:
            asked_at = time.monotonic()
            answer = self._ask(message, address)
            if answer.message:
                break
            need = answer.worker, answer.missing or ""
            deliveries[need] += 1
            if deliveries[need] > 3:
                raise InfraError(
                    "setup", f"worker {answer.worker} cannot keep what it is sent; check its cache"
                )
            self._deliver(*need, asked_at)
            address = answer.worker
        result, error = unpack(answer.message, folder)
        if isinstance(error, InfraError):
            raise InfraError(error.cause, f"on worker {answer.worker}: {error}")
        if error:
            raise error
        return result

    def _ask(self, message: Message, address: str | None) -> worker.WorkerReply:
        """Run one call on a worker. If the worker dies, Dask runs it again elsewhere and we get one result."""
        key = f"agentcompat-{secrets.token_hex(12)}"
        where = {"workers": [address], "allow_other_workers": True} if address else {}
        if self._stopped:
            raise CancelledError("the run was stopped")
        ended = threading.Event()
        try:
            # The key goes as bytes, since Dask takes a string that equals a key for that task's result.
            call = self._client.submit(
                worker.perform, self._name, self._sandbox, key.encode(), message, key=key, **where
            )
            call.add_done_callback(lambda _: ended.set())
            # Dask never answers a call that was made while it was trying to reconnect.
            while self._client.status == "running":
                if ended.wait(1):
                    return call.result()
        except KilledWorker:
            raise InfraError("sandbox", "every worker that took this on died; check their memory") from None
        except (futures.CancelledError, ClosedClientError, OSError) as error:
            raise InfraError("sandbox", f"the cluster was lost: {error}") from None
        raise InfraError("sandbox", "the cluster was lost: its scheduler does not answer")

    def _deliver(self, address: str, key: str, asked_at: float) -> None:
        with self._deliveries[address, key]:
            if self._delivered_at.get((address, key), 0) > asked_at:
                return  # another call has delivered it meanwhile
            delivery, chunk = secrets.token_hex(8), b"first"
            # If the worker has died, the call goes to another, which asks for itself.
            with self._outbox.archive(key).open("rb") as file, suppress(OSError):
                while chunk and not self._stopped:
                    chunk = file.read(_CHUNK)
                    self._client.run(bundles.receive, key, delivery, chunk, workers=[address])
            self._delivered_at[address, key] = time.monotonic()


def _in_background(work: Callable[[], Result]) -> Future[Result]:
    """Run on a daemon thread, unlike an executor's, so that a machine that hangs cannot keep us from exiting."""
    future: Future[Result] = Future()

    def relay() -> None:
        with suppress(InvalidStateError):  # `stop` gave up on it first
            try:
                result = work()
            except BaseException as error:  # noqa: BLE001 (raised again by whoever reads the future)
                future.set_exception(error)
            else:
                future.set_result(result)

    threading.Thread(target=relay, daemon=True).start()
    return future


def _connect(address: str) -> Client:
    for name in ("distributed", "distributed.client"):  # they log, with tracebacks, faults that we report
        logging.getLogger(name).setLevel(logging.CRITICAL)
    security = Security(require_encryption=address.startswith("tls:"))
    if security.require_encryption and not all(
        security.get_tls_config_for_role("client")[part] for part in ("ca_file", "cert")
    ):
        raise ConfigError(f"{address} needs a certificate; {TLS_SETTINGS}")
    try:
        client = Client(address, security=security, timeout=WAIT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConfigError(f"cannot reach the scheduler at {address}: {error.__cause__ or error}") from None
    try:
        _check_workers(client, address)
    except BaseException:
        client.close()
        raise
    return client


def _check_workers(client: Client, scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise ConfigError(f"the cluster has no worker; start one with `dask worker {scheduler}`") from None
    for address in client.nthreads():
        checked_address(address)
    for address, found in client.run(worker.version, on_error="return").items():
        if found != __version__:
            raise ConfigError(
                f"worker {address} needs agentcompat {__version__}, and has: {found}; install it there"
            )
