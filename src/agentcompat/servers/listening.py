"""Serve an ASGI application on one address until a signal says to stop."""

import logging
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import log_safe
from agentcompat.runs.signals import on_interrupt


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket. Port 0 picks any free port."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(
            f"cannot listen on {host}:{port} ({error}); choose another --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms
    return listener


def authority(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def serve(application: ASGIApp, listener: socket.socket, stopping: Callable[[], None]) -> None:
    """`stopping` is called from a signal handler, and must make long requests end."""

    class Server(uvicorn.Server):
        def handle_exit(self, *_: object) -> None:
            self.should_exit = True
            stopping()

    settings = uvicorn.Config(
        application, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=3
    )
    server = Server(settings)
    with on_interrupt(server.handle_exit):
        server.run([listener])


class _SafeLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return log_safe(super().format(record))


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_SafeLines("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("agentcompat").setLevel(logging.INFO)
