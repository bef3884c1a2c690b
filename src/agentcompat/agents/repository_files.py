"""The files of a repository that are there for agents: instructions, skills and MCP settings."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping

from agentcompat.common.files import SYMLINK, File
from agentcompat.config.skills import SKILL_FILE
from agentcompat.git.start import Start
from agentcompat.git.tree import parents

INSTRUCTION_NAMES = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md"),
    *("copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules", ".goosehints"),
)
_RULE_FOLDERS = (".claude/rules", ".cursor/rules", ".github/instructions", ".kiro/steering", ".clinerules")
SKILL_FOLDERS = tuple(
    f".{tool}/skills"
    for tool in ("agents", "claude", "codex", "cursor", "gemini", "github", "kiro", "opencode")
)
MCP_SETTINGS = {
    ".mcp.json": "mcpServers",
    ".codex/config.toml": "mcp_servers",
    ".cursor/mcp.json": "mcpServers",
    ".gemini/settings.json": "mcpServers",
    ".github/mcp.json": "mcpServers",
    ".kiro/settings/mcp.json": "mcpServers",
    ".vscode/mcp.json": "servers",
    "opencode.json": "mcp",
    "opencode.jsonc": "mcp",
}
"""Each file, with the key that holds its servers."""

_FOLDERS = (*_RULE_FOLDERS, *SKILL_FOLDERS)
_PREFIXES = tuple(f"{folder}/" for folder in _FOLDERS)
# A folder is listed as a file only where it is a link, as in `.claude/skills -> ../.agents/skills`.
_PATHS = {*MCP_SETTINGS, *_FOLDERS, *(parent for folder in _FOLDERS for parent in parents(folder))}
_IMPORT = re.compile(rb"(?:^|\s)@([\w./-]*\w)")
_PROSE = (".md", ".mdc", ".mdx", ".rst")
_MOST_LINKS = 20

# By commit: listing a large tree for every trial would cost more than the rest of it.
_committed: dict[str, dict[str, File]] = {}


def is_instruction_file(path: str) -> bool:
    """Whether any agent that we know takes its instructions from this path."""
    name = path.rpartition("/")[2]
    return (
        name in INSTRUCTION_NAMES or path.startswith(_PREFIXES[: len(_RULE_FOLDERS)]) or path in _RULE_FOLDERS
    )


def is_agent_file(path: str) -> bool:
    """An instruction file, part of a skill, or MCP settings."""
    return path in _PATHS or path.startswith(_PREFIXES) or path.rpartition("/")[2] in INSTRUCTION_NAMES


def agent_files(start: Start) -> dict[str, File]:
    """The commit's instructions, skills and MCP settings, with the files that they link to or import."""
    if start.commit not in _committed:
        found: dict[str, File] = {}
        waiting = set(filter(is_agent_file, start.tree.paths()))
        while waiting:
            read = {path: file for path, file in start.tree.files(waiting).items() if file}
            found |= read
            waiting = {
                to for path, file in read.items() for to in _pointed_at(path, file, start)
            } - found.keys()
        _committed[start.commit] = found
    return _committed[start.commit]


def referred_paths(path: str, file: File, follows_imports: bool = True) -> list[str]:
    """A link's target, or the files that `@path` imports. Those outside the repository are left out."""
    imports = _IMPORT.findall(file.content) if follows_imports else []
    targets = [file.content] if file.mode == SYMLINK else imports
    paths = (posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(to))) for to in targets)
    return [path for path in paths if not path.startswith(("/", ".."))]


def real_path(path: str, files: Mapping[str, File]) -> str:
    """The path with each link among `files` followed."""
    for _ in range(_MOST_LINKS):
        links = [part for part in (path, *parents(path)) if part in files and files[part].mode == SYMLINK]
        if not links or not (targets := referred_paths(links[-1], files[links[-1]])):
            break
        path = posixpath.normpath(targets[0] + path.removeprefix(links[-1]))
    return path


def _pointed_at(path: str, file: File, start: Start) -> Iterator[str]:
    """The documents that a file links to or imports.

    Code is left out: at an old commit, today's code may hold the answer.
    """
    is_link, in_skill = file.mode == SYMLINK, "/skills/" in f"/{path}"
    if not is_link and (in_skill or not (is_instruction_file(path) or path.endswith(_PROSE))):
        return
    stands_in = is_link and (is_instruction_file(path) or path in MCP_SETTINGS or path.endswith(_PROSE))
    for target in referred_paths(path, file):
        if target in start.tree:
            if stands_in or target.endswith(_PROSE):
                yield target
        elif is_link:
            inside = [each for each in start.tree.paths() if each.startswith(f"{target}/")]
            skills = tuple(
                each.removesuffix(SKILL_FILE) for each in inside if each.endswith(f"/{SKILL_FILE}")
            )
            yield from (each for each in inside if each.startswith(skills) or each.endswith(_PROSE))
