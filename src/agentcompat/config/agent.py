"""Agents, as a contract declares them and as they are run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from agentcompat.common.files import File
from agentcompat.config.addresses import HttpUrl
from agentcompat.config.document import Mistakes
from agentcompat.config.globs import WorkspacePath
from agentcompat.config.mcp_server import McpServers
from agentcompat.config.model import Filled, Model, Seconds, Several, Variable

# Each is the module `agentcompat.agents.<name>`.
BUILT_IN_AGENTS = ("claude", "codex", "copilot", "gemini", "kiro", "opencode")
ENTRY_POINT_GROUP = "agentcompat.agents"


def plugin_agents() -> tuple[str, ...]:
    from importlib.metadata import entry_points

    return tuple(sorted(entry_points(group=ENTRY_POINT_GROUP).names))


def is_adapter(name: str) -> bool:
    return name in BUILT_IN_AGENTS or name in plugin_agents()


def _adapter(name: str) -> str:
    if name != "acp" and not is_adapter(name):
        known = ", ".join((*BUILT_IN_AGENTS, "acp", *plugin_agents()))
        raise ValueError(f"{name!r} is not a known agent; use one of {known}, or give a `command`")
    return name


def _host(host: str) -> str:
    if "/" in host or " " in host or "*" in host.removeprefix("*."):
        raise ValueError(f"{host!r} is not a host; write api.example.com, *.example.com or example.com:8443")
    return host.lower()


Host = Annotated[Filled, AfterValidator(_host)]


class AgentSettings(Model):
    use: Annotated[str, AfterValidator(_adapter)] | None = Field(
        None, description="A built-in agent, a plug-in, or `acp`."
    )
    command: tuple[str, ...] = Field((), description="Any other program, as a list of arguments.")
    model: Filled | None = Field(None, description="Default: the CLI's own. OpenCode takes `provider/model`.")
    base_url: HttpUrl | None = Field(
        None,
        description="A gateway or local model, in place of the provider. OpenCode and Copilot then need a `model`.",
    )
    program: Filled | None = Field(
        None, description="The CLI's path, for comparing versions. Default: found on `PATH`."
    )
    args: tuple[str, ...] = Field((), description="Added to the program's arguments.")
    instructions: Filled | None = Field(
        None,
        description="Use this git ref's instruction files, skills and MCP settings, with the documents they link to.",
    )
    files: dict[WorkspacePath, Filled] = Field(
        {}, description="Files to put in the workspace, as `workspace path: source`."
    )
    skills: Several[Filled] = Field(
        (), description="Skills to install: folders with a `SKILL.md`, or folders of such."
    )
    mcp_servers: McpServers = Field(
        {},
        description="By name: a command, a URL, or a `.mcp.json` entry. `${NAME}` reads a variable in `pass_env`.",
    )
    without: Several[Filled] = Field(
        (),
        description="Remove `instructions`, `skills`, `mcp_servers`, one file, `skill:NAME` or `mcp:NAME`.",
    )
    env: dict[Variable, str] = Field({}, description="Variables to set.")
    pass_env: Several[Variable] = Field((), description="Host variables to let in. Secrets are masked.")
    allow_hosts: Several[Host] = Field((), description="More hosts that it may reach.")
    mounts: Several[Filled] = Field((), description="Host paths to let in, read-only.")
    timeout: Seconds = Field(900, description="Seconds for one attempt.")

    @model_validator(mode="after")
    def _one_program(self) -> Self:
        if self.use == "acp" and not self.command:
            raise ValueError("`use: acp` needs a `command`, such as [gemini, --acp]")
        if self.command and self.use not in (None, "acp"):
            raise ValueError("has both `use` and `command`; keep one, or name the CLI's path with `program`")
        if self.command and self.program:
            raise ValueError("has both `command` and `program`; put the program first in `command`")
        return self

    @model_validator(mode="after")
    def _servers_have_their_variables(self) -> Self:
        if mistakes := [
            (("mcp_servers", name), f"uses ${{{variable}}}; add {variable} to this agent's `pass_env`")
            for name, server in self.mcp_servers.items()
            for variable in server.variables
            if variable not in self.pass_env and variable not in self.env
        ]:
            raise Mistakes(mistakes)
        return self


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str
    adapter: str
    """A built-in agent's name, a plug-in's, "acp" or "command"."""
    settings: AgentSettings
    folder: Path
    """What the paths in `settings` are relative to."""
    files: Mapping[str, File] = field(default_factory=dict)
    skills: Mapping[str, Mapping[str, File]] = field(default_factory=dict)
    """Each skill's files, by the skill's name."""

    @property
    def reports_tool_calls(self) -> bool:
        """Whether a transcript with no tool call means that there was none. Some of Kiro's releases list none."""
        return self.adapter in (*BUILT_IN_AGENTS, "acp") and self.adapter != "kiro"


def built_in_agent(name: str) -> Agent:
    return Agent(name=name, adapter=name, settings=AgentSettings(), folder=Path.cwd())
