"""Find what would stop an agent, before anything is spent."""

import os
import shutil
from pathlib import Path
from typing import Literal

from agentcompat.agents.adapter import Adapter
from agentcompat.agents.instructions import Variant, refuse_ignored_variant
from agentcompat.agents.program import find_program, mounted_paths
from agentcompat.agents.registry import adapter_class, adapter_for
from agentcompat.common.credentials import is_named_like_a_key
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.config.agent import BUILT_IN_AGENTS, Agent, plugin_agents
from agentcompat.config.task import Task
from agentcompat.git.start import Start


def preflight(agent: Agent, task: Task, start: Start, files: Variant) -> None:
    """Raises `InfraError` for what this machine lacks and `ConfigError` for what the contract gets wrong."""
    refuse_ignored_variant(adapter_for(agent), task, start, files)
    if (
        agent.adapter == "command"
        and task.rubric
        and any(each.reads_transcript for each in task.rubric.criteria)
    ):
        raise ConfigError(
            f"agent {agent.name!r} is a `command`, which reports no tool calls, and the rubric of task"
            f" {task.name!r} scores them; use a built-in or ACP agent, or drop those criteria"
        )
    if start.checkout and start.checkout.resolve() in map(Path.resolve, mounted_paths(agent)):
        raise ConfigError(
            f"agent {agent.name!r}: mounting {start.checkout} would cover the workspace;"
            " list only the folders that the agent needs in `mounts`"
        )
    check_machine(agent)


def check_machine(agent: Agent) -> None:
    """The checks that need no task: the program, its credential, its mounts and its variables."""
    adapter = adapter_for(agent)
    find_program(adapter)
    mounted_paths(agent)
    adapter.prepare()
    _require_passed_variables(adapter)


def installed_agents() -> list[str]:
    """The built-in and plug-in agents whose programs are on PATH."""
    return [
        name for name in (*BUILT_IN_AGENTS, *plugin_agents()) if shutil.which(adapter_class(name).program)
    ]


def reports(agent: Agent) -> Literal["cost", "tokens"] | None:
    """Whether the agent always reports its cost, only its tokens, or neither."""
    return adapter_class(agent.adapter).reports


def _require_passed_variables(adapter: Adapter) -> None:
    for name in adapter.settings.pass_env:
        if is_named_like_a_key(name) and not os.environ.get(name):
            raise InfraError(
                "auth",
                f"agent {adapter.agent.name!r} needs {name}, which is not set;"
                " export it, or take it out of `pass_env`",
            )
