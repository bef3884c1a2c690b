"""An agent's `skills` and `without`, as changes to its workspace; and what the agent then has."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import rtoml

from agentcompat.agents.repository_files import MCP_SETTINGS, SKILL_FOLDERS, is_instruction_file, real_path
from agentcompat.common.digest import digest
from agentcompat.common.files import File
from agentcompat.common.loose_json import LooseJson
from agentcompat.config.agent import Agent
from agentcompat.config.skills import SKILL_FILE

AgentFiles = Mapping[str, File]
"""A workspace's instructions, skills and MCP settings."""


class _ExtensionPaths(NamedTuple):
    skills: tuple[str, ...]
    """The folders whose skills a CLI offers to its model. We install into the first."""
    mcp_settings: tuple[str, ...]
    merges_settings: bool = True
    """False where the CLI reads only the first settings file that exists."""


_PLACES = {
    "claude": _ExtensionPaths((".claude/skills",), (".mcp.json",)),
    "codex": _ExtensionPaths((".agents/skills", ".codex/skills"), (".codex/config.toml",)),
    "copilot": _ExtensionPaths(
        (".agents/skills", ".github/skills", ".claude/skills"),
        (".mcp.json", ".github/mcp.json"),
        merges_settings=False,
    ),
    "gemini": _ExtensionPaths((".agents/skills", ".gemini/skills"), (".gemini/settings.json",)),
    "kiro": _ExtensionPaths((".kiro/skills",), (".kiro/settings/mcp.json",)),
    "opencode": _ExtensionPaths(
        (".agents/skills", ".opencode/skills", ".claude/skills"), ("opencode.json", "opencode.jsonc")
    ),
}
_ANYWHERE = _ExtensionPaths(SKILL_FOLDERS, tuple(MCP_SETTINGS))


def with_experiment(agent: Agent, files: AgentFiles) -> dict[str, File]:
    """The agent's files with its `skills` and `without` applied.

    Ours replace the repository's of the same name, since CLIs differ in which would win.
    """
    replaced = (
        *(f"skill:{name}" for name in agent.skills),
        *(f"mcp:{name}" for name in agent.settings.mcp_servers),
    )
    kept = without((*agent.settings.without, *replaced), files)
    folder = real_path(_places(agent).skills[0], kept)
    return kept | {
        f"{folder}/{name}/{path}": file
        for name, skill in agent.skills.items()
        for path, file in skill.items()
    }


def without(removals: Iterable[str], files: AgentFiles) -> dict[str, File]:
    """The files without these instructions, skills and servers, wherever any CLI would look for them."""
    removals = set(removals)
    gone = {
        path
        for path in files
        if is_instruction_file(path) and not removals.isdisjoint(("instructions", path))
    }
    for name, path in _skill_paths(files, SKILL_FOLDERS):
        if not removals.isdisjoint(("skills", f"skill:{name}", name)):
            gone |= {each for each in files if each == path or each.startswith(f"{path}/")}
    kept = {path: file for path, file in files.items() if path not in gone}
    for path, key in MCP_SETTINGS.items():
        settings = _settings(path, kept)
        servers = settings[key].fields
        left = {
            name: servers[name]
            for name in servers
            if removals.isdisjoint(("mcp_servers", f"mcp:{name}", name))
        }
        if left != servers:
            kept[real_path(path, kept)] = _settings_file(path, settings.fields | {key: left})
    return kept


def extensions(agent: Agent, files: AgentFiles) -> dict[str, str]:
    """A digest of each skill and server that the agent finds in the workspace, as `skill:NAME` or `mcp:NAME`."""
    found = {}
    for name, path in _skill_paths(files, _places(agent).skills):
        folder = f"{real_path(path, files)}/"
        skill = {each.removeprefix(folder): file for each, file in files.items() if each.startswith(folder)}
        found[f"skill:{name}"] = digest(skill)[:16]
    present = [path for path in _places(agent).mcp_settings if real_path(path, files) in files]
    for path in present if _places(agent).merges_settings else present[:1]:
        servers = _settings(path, files)[MCP_SETTINGS[path]].fields
        found |= {f"mcp:{name}": digest(server)[:16] for name, server in servers.items()}
    return dict(sorted(found.items()))


def _places(agent: Agent) -> _ExtensionPaths:
    return _PLACES.get(agent.adapter, _ANYWHERE)


def _settings(path: str, files: AgentFiles) -> LooseJson:
    file = files.get(real_path(path, files))
    if file and path.endswith(".toml"):
        with suppress(ValueError):
            return LooseJson(rtoml.loads(file.content.decode("utf-8-sig")))
    return LooseJson.parse_file(file.content) if file else LooseJson()


def _settings_file(path: str, settings: dict[str, object]) -> File:
    return File(
        (rtoml.dumps(settings) if path.endswith(".toml") else json.dumps(settings, indent=2) + "\n").encode()
    )


def _skill_paths(files: AgentFiles, folders: Iterable[str]) -> list[tuple[str, str]]:
    """Each skill's name, with the path of its folder or of the link to that."""
    roots = dict.fromkeys(f"{real_path(folder, files)}/" for folder in folders)
    entries = dict.fromkeys(
        (root, path.removeprefix(root).partition("/")[0])
        for root in roots
        for path in files
        if path.startswith(root)
    )
    return [
        (name, root + name)
        for root, name in entries
        if real_path(f"{root}{name}/{SKILL_FILE}", files) in files
    ]
