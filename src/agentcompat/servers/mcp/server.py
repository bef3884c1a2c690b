"""Serve the MCP tools over standard input and output, or over streamable HTTP."""

import hmac
import logging
import os

from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agentcompat.common.errors import ConfigError
from agentcompat.common.limits import MCP_REQUEST_BYTES
from agentcompat.common.machine import is_loopback
from agentcompat.runs.signals import on_interrupt
from agentcompat.servers.listening import authority, listen, serve
from agentcompat.servers.mcp.attempts import Attempts
from agentcompat.servers.mcp.tools import mcp_server

TOKEN_VARIABLE = "AGENTCOMPAT_MCP_TOKEN"


def serve_stdio(attempts: Attempts, agent: str | None) -> None:
    def leave() -> None:
        attempts.close()
        os._exit(0)  # the SDK's thread that reads standard input cannot be interrupted

    with on_interrupt(leave):
        mcp_server(attempts, agent).run()


def serve_http(attempts: Attempts, agent: str | None, host: str, port: int) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token and not is_loopback(host):
        raise ConfigError(
            f"--host {host} lets other machines run code in the sandbox; set {TOKEN_VARIABLE} to a long "
            "random token, which clients then send as `Authorization: Bearer TOKEN`"
        )
    with listen(host, port) as listener:
        # Without a token, only the Host header tells a web page's request from a local client's.
        names = [authority(listener), "localhost:*", "127.0.0.1:*", "[::1]:*"]
        local_only = TransportSecuritySettings(
            enable_dns_rebinding_protection=not token,
            allowed_hosts=names,
            allowed_origins=[f"http://{name}" for name in names],
        )
        application = mcp_server(attempts, agent).streamable_http_app(
            transport_security=local_only, max_request_body_size=MCP_REQUEST_BYTES
        )
        logging.getLogger("agentcompat").info("listening on http://%s/mcp", authority(listener))
        serve(_with_token(application, token) if token else application, listener, attempts.close)


def _with_token(application: ASGIApp, token: str) -> ASGIApp:
    refusal = PlainTextResponse(
        "send the server's token as `Authorization: Bearer TOKEN`\n", 401, {"WWW-Authenticate": "Bearer"}
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                given.encode("latin-1"), os.fsencode(token)
            ):
                return await refusal(scope, receive, send)
        return await application(scope, receive, send)

    return guarded
