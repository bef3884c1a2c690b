"""See that each of an agent's MCP servers answers. Most CLIs would carry on without one, and say nothing."""

import json
from typing import IO

from agentcompat import __version__
from agentcompat.agents.launch import ResolvedMcpServer
from agentcompat.agents.mcp_servers import START_SECONDS
from agentcompat.agents.session import Session
from agentcompat.common.errors import InfraError
from agentcompat.common.limits import MIB
from agentcompat.common.logs import tail
from agentcompat.common.loose_json import LooseJson
from agentcompat.common.temporary import temporary_folder
from agentcompat.sandbox.command import Allowlist

_HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "agentcompat", "version": __version__},
    },
}


def probe_servers(session: Session) -> None:
    for server in session.servers:
        if problem := _ask_remote(server.url, server) if server.url else _ask_local(server, session):
            raise InfraError("setup", session.secrets.mask(f"the MCP server {server.name} {problem}"))


def _ask_local(server: ResolvedMcpServer, session: Session) -> str | None:
    """Start a local server and return its problem, if any.

    A server that downloads itself does so now, before the CLI's shorter timeout applies.
    """
    replies: list[LooseJson] = []

    def converse(stdin: IO[bytes], stdout: IO[bytes]) -> None:
        stdin.write(json.dumps(_HELLO).encode() + b"\n")
        stdin.flush()
        while not replies and (line := stdout.readline(MIB)):
            replies.extend(reply for reply in [LooseJson.parse(line)] if reply["id"].count == 1)

    settings = session.settings
    with temporary_folder() as folder:
        finished = session.workspace.run(
            server.argv,
            stdout=folder / "stdout",
            stderr=folder / "stderr",
            timeout=min(START_SECONDS, settings.timeout),
            env={**session.passed, **settings.env, **server.env},
            programs=server.program.programs,
            mounts=session.mounts,
            services=True,
            network=Allowlist(settings.allow_hosts) if settings.allow_hosts else "none",
            secrets=session.secrets.values,
            converse=converse,
        )
        said = replies[0]["error"]["message"].text if replies else tail(folder / "stderr", 400)
    if replies and replies[0]["result"]:
        return None
    if finished.refused_hosts:
        return f"did not start: it was refused {', '.join(finished.refused_hosts)}; add that to `allow_hosts`"
    what = "did not answer in time" if finished.timed_out else "did not start"
    return f"{what}: {said or 'it printed nothing'}. Check its `command`, and list the files it needs in `mounts`"


def _ask_remote(url: str, server: ResolvedMcpServer) -> str | None:
    import httpx

    headers = {"Accept": "application/json, text/event-stream", **server.headers}
    try:
        # Streamed, since a server may hold its reply open.
        with httpx.stream("POST", url, json=_HELLO, headers=headers, timeout=30) as reply:
            if reply.is_success:
                return None
            return f"answered HTTP {reply.status_code}; check its `url` and `headers`"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return f"cannot be reached ({error}); check its `url`"
