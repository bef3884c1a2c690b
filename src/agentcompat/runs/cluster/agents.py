"""Take an agent's own scripts to the workers. Programs on PATH and absolute paths must be there already."""

import hashlib
import os
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from agentcompat.common.cache import CacheEntry
from agentcompat.common.digest import digest
from agentcompat.config.agent import Agent
from agentcompat.runs.cluster.bundles import Bundle, unpacked


@dataclass(frozen=True)
class AgentReference:
    agent: Agent
    paths: tuple[str, ...]
    key: str


def send_agent(agent: Agent) -> tuple[AgentReference, Bundle]:
    settings = agent.settings
    commands = (
        settings.command,
        *((*server.command, *server.args) for server in settings.mcp_servers.values()),
    )
    named = [
        word
        for word in (settings.program, *(word for command in commands for word in command[:2]))
        if word and os.path.isfile(agent.folder / word)  # noqa: PTH113 (a word may be too long for a name)
    ]
    relative = {os.path.normpath(written) for written in (*named, *settings.mounts)}
    paths = tuple(
        path
        for path in sorted(relative)
        if path.split("/")[0] not in ("", ".", "..", "~") and (agent.folder / path).exists()
    )

    def fill(tar: tarfile.TarFile) -> None:
        for path in paths:
            if not any(path.startswith(f"{other}/") for other in paths):
                tar.add((agent.folder / path).resolve(), path)

    key = _content_key(agent.folder, paths)
    return AgentReference(agent, paths, key), Bundle(key, fill)


def receive_agent(reference: AgentReference) -> tuple[Agent, CacheEntry | None]:
    """Where the worker has the very same files at the same place, those are used."""

    def is_sound(folder: Path) -> bool:
        return _content_key(folder, reference.paths) == reference.key

    if is_sound(reference.agent.folder):
        return reference.agent, None
    entry, folder = unpacked(reference.key, is_sound)
    return replace(reference.agent, folder=folder), entry


def _content_key(folder: Path, paths: tuple[str, ...]) -> str:
    return digest("agent", [list(_contents(folder / path, path)) for path in paths])


def _contents(path: Path, name: str) -> Iterator[tuple[str, str]]:
    if not os.access(path, os.R_OK):
        return
    if path.is_file():
        with path.open("rb") as file:
            yield name, f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.stat().st_mode & 0o100}"
    for inner in sorted(path.iterdir()) if path.is_dir() else ():
        if inner.is_symlink():
            yield f"{name}/{inner.name}", str(inner.readlink())
        else:
            yield from _contents(inner, f"{name}/{inner.name}")
