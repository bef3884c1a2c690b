"""An agent's `mcp_servers`: find their programs, and write them down as its CLI expects."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import rtoml

from agentcompat.agents.launch import Launch, ResolvedMcpServer
from agentcompat.agents.program import find_program
from agentcompat.agents.registry import adapter_for
from agentcompat.common.credentials import secret_values
from agentcompat.common.errors import InfraError
from agentcompat.config.agent import Agent, AgentSettings
from agentcompat.config.mcp_server import VARIABLE_REFERENCE, McpServer

_CONFIG_VARIABLE = "AGENTCOMPAT_MCP_SERVERS"
START_SECONDS = 120


def servers_of(agent: Agent) -> list[ResolvedMcpServer]:
    return [_server(name, server, agent) for name, server in agent.settings.mcp_servers.items()]


def with_servers(launch: Launch, adapter: str, servers: Sequence[ResolvedMcpServer]) -> Launch:
    if not servers:
        return launch
    written = (secret for each in servers for secret in secret_values({}, {**each.env, **each.headers}))
    launch = replace(launch, secrets=(*launch.secrets, *written))
    return _WRITERS.get(adapter, _for_any_program)(launch, servers)


def acp_entry(server: ResolvedMcpServer) -> dict[str, Any]:
    """The Agent Client Protocol lists variables and headers as pairs."""
    return {"name": server.name} | {
        key: [{"name": name, "value": value[name]} for name in value] if isinstance(value, dict) else value
        for key, value in _entry(server).items()
    }


def _server(name: str, server: McpServer, agent: Agent) -> ResolvedMcpServer:
    def filled(text: str) -> str:
        return VARIABLE_REFERENCE.sub(lambda found: _variable(found[1], name, agent), text)

    if server.url:
        headers = {header: filled(value) for header, value in server.headers.items()}
        return ResolvedMcpServer(name=name, url=filled(server.url), headers=headers)
    argv = tuple(map(filled, (*server.command, *server.args)))
    env = {variable: filled(value) for variable, value in server.env.items()}
    try:
        found = find_program(
            adapter_for(replace(agent, adapter="command", settings=AgentSettings(command=argv)))
        )
    except InfraError:  # `setup` may install it. If not, starting it will tell.
        return ResolvedMcpServer(name=name, argv=argv, env=env)
    if "/" not in argv[0]:  # the sandbox's PATH decides, so that the project's own environment is used
        found = replace(found, argv=(argv[0], *found.argv[1:]), programs=())
    return ResolvedMcpServer(name=name, argv=found.argv, env=env, program=found)


def _variable(name: str, server: str, agent: Agent) -> str:
    value = agent.settings.env.get(name, os.environ.get(name))
    if value is None:
        raise InfraError("auth", f"agent {agent.name!r}: the MCP server {server} needs {name}; export it")
    return value


def _entry(server: ResolvedMcpServer) -> dict[str, Any]:
    """As in Claude Code's `.mcp.json`, which most others follow."""
    if server.url:
        return {"type": "http", "url": server.url, "headers": dict(server.headers)}
    return {"command": server.argv[0], "args": list(server.argv[1:]), "env": dict(server.env)}


def _entries(servers: Iterable[ResolvedMcpServer], **more: object) -> dict[str, Any]:
    return {"mcpServers": {server.name: _entry(server) | more for server in servers}}


def _in_home(launch: Launch, path: str, settings: Mapping[str, Any]) -> Launch:
    """Merge settings into a JSON file in the agent's home, keeping what the adapter has put there."""
    merged = json.loads(launch.home_files.get(path, b"{}")) | settings
    return replace(launch, home_files={**launch.home_files, path: json.dumps(merged).encode()})


def _for_codex(launch: Launch, servers: Sequence[ResolvedMcpServer]) -> Launch:
    tables = {
        server.name: (
            {"url": server.url, "http_headers": dict(server.headers)} if server.url else _entry(server)
        )
        # By default Codex goes ahead without a server that is slow to start.
        | {"required": True, "startup_timeout_sec": START_SECONDS}
        for server in servers
    }
    path = ".codex/config.toml"
    config = rtoml.loads(launch.home_files[path].decode()) | {"mcp_servers": tables}
    return replace(launch, home_files={**launch.home_files, path: rtoml.dumps(config).encode()})


def _for_opencode(launch: Launch, servers: Sequence[ResolvedMcpServer]) -> Launch:
    entries = {
        server.name: _entry(server) | {"type": "remote"}
        if server.url
        else {"type": "local", "command": server.argv, "environment": dict(server.env)}
        for server in servers
    }
    return _in_home(launch, ".config/opencode/opencode.json", {"mcp": entries})


def _for_any_program(launch: Launch, servers: Sequence[ResolvedMcpServer]) -> Launch:
    return replace(launch, env={**launch.env, _CONFIG_VARIABLE: json.dumps(_entries(servers))})


_WRITERS: dict[str, Callable[[Launch, Sequence[ResolvedMcpServer]], Launch]] = {
    "acp": lambda launch, _: launch,  # they are named in the protocol's `session/new`
    "claude": lambda launch, servers: _in_home(launch, ".claude.json", _entries(servers)),
    "codex": _for_codex,
    "copilot": lambda launch, servers: _in_home(
        launch, ".copilot/mcp-config.json", _entries(servers, tools=["*"])
    ),
    "gemini": lambda launch, servers: _in_home(launch, ".gemini/settings.json", _entries(servers)),
    "kiro": lambda launch, servers: _in_home(launch, ".kiro/settings/mcp.json", _entries(servers)),
    "opencode": _for_opencode,
}
