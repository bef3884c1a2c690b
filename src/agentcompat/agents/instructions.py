"""Instruction files: which ones an agent reads, and variants of them that a contract asks for."""

import hashlib
import os
import posixpath
import re
from collections.abc import Mapping

from agentcompat.agents.adapter import Adapter
from agentcompat.common.errors import ConfigError
from agentcompat.common.files import SYMLINK, File
from agentcompat.common.text import listed
from agentcompat.config.agent import Agent
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.git.start import Start, capture

Variant = Mapping[str, File | None]

_NAMES = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md"),
    *("copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules", ".goosehints"),
)
_FOLDERS = (".claude/rules/", ".cursor/rules/", ".github/instructions/", ".kiro/steering/", ".clinerules/")
_IMPORT = re.compile(rb"(?:^|\s)@([\w./-]*\w)")

# By commit: listing a large tree for every trial would cost more than the rest of it.
_committed: dict[str, dict[str, File]] = {}


def is_instruction_file(path: str) -> bool:
    """Whether any agent that we know takes its instructions from this path."""
    return path.rpartition("/")[2] in _NAMES or path.startswith(_FOLDERS)


def variant_files(agent: Agent, task: Task, start: Start) -> Variant:
    """What to write, or with None delete, before the agent starts."""
    if not (ref := agent.settings.instructions or task.instructions):
        return agent.files
    wanted, present = _instruction_files(_at_ref(task.repo, ref, agent.name)), _instruction_files(start)
    differing = {path: wanted.get(path) for path in present | wanted if wanted.get(path) != present.get(path)}
    return differing | dict(agent.files)


def instructions_read(adapter: Adapter, start: Start, variant: Variant) -> dict[str, str]:
    """The SHA-256 of each instruction file that the agent reads, by path."""
    committed = _instruction_files(start)

    def file_at(path: str) -> File | None:
        return variant[path] if path in variant else committed.get(path) or start.tree.get(path)

    def read(path: str) -> bytes | None:
        file = file_at(path)
        return file.content if file else None

    globs = adapter.instruction_globs(read)
    known = [*committed, *variant]
    if globs is None:
        waiting = [path for path in known if is_instruction_file(path)]
    else:
        waiting = [path for path in known if matches(path, globs)] + [g for g in globs if "*" not in g]
    found: dict[str, str] = {}
    while waiting:
        path = waiting.pop()
        if path not in found and (file := file_at(path)):
            found[path] = hashlib.sha256(file.content).hexdigest()
            waiting += _brought_in(path, file, adapter.follows_imports)
    return dict(sorted(found.items()))


def refuse_ignored_variant(adapter: Adapter, task: Task, start: Start, variant: Variant) -> None:
    """A variant that the agent never reads would make a comparison of two identical agents."""
    agent = adapter.agent
    globs = adapter.instruction_globs(lambda path: None)
    if globs is None or not variant:
        return
    read = instructions_read(adapter, start, variant)
    reads = f"it reads {listed(read or [glob.removeprefix('**/') for glob in globs])}"
    misspelt = {name.lower() for name in _NAMES}
    for path in agent.files:
        if path not in read and (is_instruction_file(path) or path.lower() in misspelt):
            raise ConfigError(
                f"agent {agent.name!r}: {agent.adapter} would ignore {path} in `files`; {reads}"
            )
    from_ref = sorted(set(variant) - set(agent.files))
    unmoved = read == instructions_read(adapter, start, agent.files)
    # At an older commit the ref only keeps instructions current, and the ones read may be current already.
    if agent.settings.instructions and from_ref and unmoved and not (task.commit and read):
        raise ConfigError(
            f"agent {agent.name!r}: {agent.adapter} would ignore its `instructions` ref,"
            f" which changes only {listed(from_ref)}; {reads}. Change such a file on that ref"
        )


def _at_ref(repo: str, ref: str, agent: str) -> Start:
    try:
        return capture(repo, ref)
    except ConfigError as error:
        raise ConfigError(f"agent {agent!r}, `instructions: {ref}`: {error}") from None


def _instruction_files(start: Start) -> dict[str, File]:
    if start.commit not in _committed:
        files = start.tree.files(filter(is_instruction_file, start.tree.paths()))
        _committed[start.commit] = {path: file for path, file in files.items() if file}
    return _committed[start.commit]


def _brought_in(path: str, file: File, follows_imports: bool) -> list[str]:
    imports = _IMPORT.findall(file.content) if follows_imports else []
    targets = [file.content] if file.mode == SYMLINK else imports
    paths = (posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(to))) for to in targets)
    return [path for path in paths if not path.startswith(("/", ".."))]
