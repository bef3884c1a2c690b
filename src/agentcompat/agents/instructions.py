"""Which instructions, skills and MCP servers an agent has, and the variants of them that a contract asks for."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.agents.adapter import Adapter
from agentcompat.agents.experiments import AgentFiles, extensions, with_experiment, without
from agentcompat.agents.repository_files import (
    INSTRUCTION_NAMES,
    agent_files,
    is_agent_file,
    is_instruction_file,
    referred_paths,
)
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError
from agentcompat.common.files import File
from agentcompat.common.text import listed
from agentcompat.config.agent import Agent
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.git.start import Start, capture

if TYPE_CHECKING:
    from agentcompat.workspace.workspace import Workspace

Variant = Mapping[str, File | None]


def variant_files(agent: Agent, task: Task, start: Start) -> Variant:
    """What to write, or with None delete, before the agent starts."""
    settings = agent.settings
    if not (
        settings.instructions or task.instructions or settings.without or agent.skills or settings.mcp_servers
    ):
        return agent.files
    wanted = with_experiment(agent, _from_ref(settings.instructions or task.instructions, agent, task, start))
    return _difference(agent_files(start), wanted) | dict(agent.files)


def hide_from_git(workspace: "Workspace", start: Start, variant: Variant) -> None:
    """Hide the variant from git: `git status` would reveal removed instructions, and `git stash` restore them."""
    if paths := [path for path in variant if is_agent_file(path) and path in start.tree]:
        nowhere = Path(os.devnull)
        hide = ("git", "update-index", "--skip-worktree", "-z", "--stdin")
        workspace.run(hide, stdin=os.fsencode("\0".join(paths)), stdout=nowhere, stderr=nowhere, timeout=60)


def instructions_read(adapter: Adapter, start: Start, variant: Variant) -> dict[str, str]:
    """The SHA-256 of each instruction file that the agent reads, by path."""
    committed = agent_files(start)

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
            waiting += referred_paths(path, file, adapter.follows_imports)
    return dict(sorted(found.items()))


def extensions_given(agent: Agent, start: Start, variant: Variant) -> dict[str, str]:
    """A digest of each skill and MCP server that the agent has, as `skill:NAME` or `mcp:NAME`."""
    own = {f"mcp:{name}": digest(server)[:16] for name, server in agent.settings.mcp_servers.items()}
    return extensions(agent, _applied(start, variant)) | own


def extensions_under_test(agent: Agent, task: Task, start: Start, variant: Variant) -> tuple[str, ...]:
    """The skills and servers that the agent's own settings add, change or take away."""
    settings = agent.settings
    names = {*(f"skill:{name}" for name in agent.skills), *(f"mcp:{name}" for name in settings.mcp_servers)}
    if settings.without or settings.instructions or agent.files:
        usual = extensions(agent, _from_ref(task.instructions, agent, task, start))
        names |= {name for name, _ in usual.items() ^ extensions(agent, _applied(start, variant)).items()}
    return tuple(sorted(names))


def refuse_ignored_variant(adapter: Adapter, task: Task, start: Start, variant: Variant) -> None:
    """A variant that the agent never reads would make a comparison of two identical agents."""
    agent, settings = adapter.agent, adapter.settings
    if settings.without:
        _refuse_idle_removals(adapter, task, start)
    globs = adapter.instruction_globs(lambda path: None)
    if globs is None or not variant:
        return
    read = instructions_read(adapter, start, variant)
    reads = f"it reads {listed(read or [glob.removeprefix('**/') for glob in globs])}"
    misspelt = {name.lower() for name in INSTRUCTION_NAMES}
    for path in agent.files:
        if path not in read and (is_instruction_file(path) or path.lower() in misspelt):
            raise ConfigError(
                f"agent {agent.name!r}: {agent.adapter} would ignore {path} in `files`; {reads}"
            )
    if not settings.instructions:
        return
    by_ref = _difference(agent_files(start), _from_ref(settings.instructions, agent, task, start))
    from_ref = sorted(set(by_ref) - set(agent.files))
    unmoved = _seen(adapter, start, by_ref | dict(agent.files)) == _seen(adapter, start, agent.files)
    # At an older commit the ref only brings instructions up to date, and those that are read may be so already.
    if from_ref and unmoved and not (task.commit and read):
        raise ConfigError(
            f"agent {agent.name!r}: {agent.adapter} would ignore its `instructions` ref,"
            f" which changes only {listed(from_ref)}; {reads}. Change such a file on that ref"
        )


def _refuse_idle_removals(adapter: Adapter, task: Task, start: Start) -> None:
    agent = adapter.agent
    files = _from_ref(agent.settings.instructions or task.instructions, agent, task, start)

    def seen_without(*removals: str) -> dict[str, str]:
        return _seen(adapter, start, _difference(agent_files(start), without(removals, files)))

    everything = seen_without()
    for removal in agent.settings.without:
        # Removing one file may make the CLI fall back on another, which the next entry then removes.
        others = [other for other in agent.settings.without if other != removal]
        if seen_without(removal) == everything and seen_without(*others, removal) == seen_without(*others):
            has = (
                f"choose among {listed(everything, 12)}"
                if everything
                else "it has no instructions, skills or servers"
            )
            raise ConfigError(
                f"agent {agent.name!r}: `without: {removal}` takes nothing away from {agent.adapter}"
                f" in task {task.name!r}; {has}"
            )


def _seen(adapter: Adapter, start: Start, variant: Variant) -> dict[str, str]:
    return instructions_read(adapter, start, variant) | extensions(adapter.agent, _applied(start, variant))


def _from_ref(ref: str | None, agent: Agent, task: Task, start: Start) -> AgentFiles:
    if not ref:
        return agent_files(start)
    try:
        theirs = agent_files(capture(task.repo, ref))
    except ConfigError as error:
        raise ConfigError(f"agent {agent.name!r}, `instructions: {ref}`: {error}") from None
    # Keep the documents that the start commit's instructions only link to: they belong to the project.
    return {path: file for path, file in agent_files(start).items() if not is_agent_file(path)} | theirs


def _difference(present: AgentFiles, wanted: AgentFiles) -> dict[str, File | None]:
    return {path: wanted.get(path) for path in (*present, *wanted) if wanted.get(path) != present.get(path)}


def _applied(start: Start, variant: Variant) -> AgentFiles:
    return {path: file for path, file in {**agent_files(start), **variant}.items() if file}
