"""Receive a forge's deliveries: verify, store, and only then acknowledge."""

import asyncio
import hmac
import logging
import os
import re
import sys
from tempfile import SpooledTemporaryFile

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agentcompat.common.errors import ConfigError
from agentcompat.common.limits import MIB, WEBHOOK_BODY_BYTES
from agentcompat.config.contract import Contract
from agentcompat.forge.events import PayloadError
from agentcompat.runs.store import StoreError
from agentcompat.servers.listening import authority, listen, serve
from agentcompat.servers.webhook.worker import Arrival, WebhookWorker, arrival

SECRET_VARIABLE = "AGENTCOMPAT_WEBHOOK_SECRET"
_SMALL = 256 * 1024  # past this a body waits on disk for its signature, and is parsed off the event loop
_BODY_SECONDS = 60
_log = logging.getLogger("agentcompat")


def webhook_secret() -> bytes:
    secret = os.environ.get(SECRET_VARIABLE, "")
    if not secret.strip():
        raise ConfigError(
            f"{SECRET_VARIABLE} is not set; set it to the hook's secret, such as the output of "
            "`openssl rand -hex 32`"
        )
    return os.fsencode(secret)


def receive_events(contract: Contract, secret: bytes, host: str, port: int, sandbox: str) -> None:
    sys.setswitchinterval(0.0005)  # or each step of an acknowledgement waits 5 ms for the judging thread
    with listen(host, port) as listener, WebhookWorker(contract, sandbox) as worker:
        _log.info("listening on http://%s/webhook", authority(listener))
        serve(application(worker, secret), listener, worker.stop)


def application(worker: WebhookWorker, secret: bytes) -> Starlette:
    writer = _BatchWriter(worker)

    async def receive(request: Request) -> Response:
        body = await _verified_body(request, secret)
        delivery = (
            request.headers.get("x-github-event", ""),
            request.headers.get("x-github-delivery", ""),
            body,
        )
        try:
            arrived = (
                arrival(*delivery) if len(body) < _SMALL else await asyncio.to_thread(arrival, *delivery)
            )
            if worker.is_own(arrived[1]):
                return JSONResponse({"status": "ignored"})
            return JSONResponse({"status": "recorded" if await writer.keep(arrived) else "duplicate"})
        except PayloadError as error:
            raise HTTPException(400, str(error)) from None
        except StoreError as error:
            _log.error("error: %s", error)
            raise HTTPException(503, "the event could not be stored; deliver it again") from None

    return Starlette(routes=[Route("/webhook", receive, methods=["POST"])])


async def _verified_body(request: Request, secret: bytes) -> bytes:
    too_large = HTTPException(413, f"the body is larger than {WEBHOOK_BODY_BYTES // MIB} MiB")
    if int(request.headers.get("content-length", 0)) > WEBHOOK_BODY_BYTES:
        raise too_large
    unsigned = HTTPException(401, f"X-Hub-Signature-256 does not match; give the hook {SECRET_VARIABLE}")
    claimed = re.fullmatch("sha256=([0-9a-f]{64})", request.headers.get("x-hub-signature-256", ""))
    if not claimed:
        raise unsigned
    signature = hmac.new(secret, digestmod="sha256")
    with SpooledTemporaryFile(_SMALL) as body:
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    if body.tell() + len(chunk) > WEBHOOK_BODY_BYTES:
                        raise too_large
                    signature.update(chunk)
                    body.write(chunk)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "the body did not arrive") from None
        if not hmac.compare_digest(signature.hexdigest(), claimed[1]):
            raise unsigned
        body.seek(0)
        return body.read()


class _BatchWriter:
    """Deliveries that arrive during one flush are written together, so a slow disk does not limit the rate."""

    def __init__(self, worker: WebhookWorker) -> None:
        self._worker = worker
        self._turn = asyncio.Lock()
        self._batch: list[Arrival] = []
        self._flush: asyncio.Task[list[bool]] | None = None

    async def keep(self, arrived: Arrival) -> bool:
        if self._flush is None:
            self._flush = asyncio.create_task(self._write())
        place = len(self._batch)
        self._batch.append(arrived)
        return (await asyncio.shield(self._flush))[place]

    async def _write(self) -> list[bool]:
        async with self._turn:
            batch, self._batch, self._flush = self._batch, [], None
            return await asyncio.to_thread(self._worker.keep, batch)
