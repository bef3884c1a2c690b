"""The interface behind which every agent runs. Plug-ins subclass `Adapter` too."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from agentcompat.common.errors import InfraError
from agentcompat.config.agent import Agent

if TYPE_CHECKING:
    from agentcompat.agents.session import Session


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What an adapter needs for its program. The agent's own settings are laid over this."""

    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    home_files: Mapping[str, bytes] = field(default_factory=dict)
    """Written into the fresh home, by relative path."""
    hosts: tuple[str, ...] = ()
    """The provider's. They are not allowed where `base_url` takes their place."""
    base_url: str | None = None
    """A gateway that the machine's own settings name. It takes the place of `hosts` too."""
    unneeded_hosts: tuple[str, ...] = ()
    """Patterns for hosts that the program tries and works without, so that their refusal is no news."""
    secrets: tuple[str, ...] = ()
    subscription: bool = False
    reports_progress: bool = False
    """The account learns of the model's first words at once, so silence means that it has not answered."""


class Adapter(ABC):
    """One kind of agent, with one agent's settings."""

    program: str = ""
    """Looked for on PATH, unless `program` or `command` names another."""
    npm_package: str | None = None
    permissions: str
    """What the program is allowed to do without asking, as the result records it."""
    reports: Literal["cost", "tokens"] | None = None
    """What it says about its spending."""
    follows_imports: bool = False
    """Whether `@path` in an instruction file brings in that file."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.settings = agent.settings

    @abstractmethod
    def prepare(self) -> Launch:
        """Find the credential and build the arguments, starting nothing. Raise when it cannot work."""

    @abstractmethod
    def execute(self, session: "Session") -> None:
        """Call `session.run` once, and tell `session.account` what the program reported."""

    def instruction_globs(self, read: Callable[[str], bytes | None]) -> tuple[str, ...] | None:
        """The instruction files that it reads, given a way to read the workspace. None: we cannot know."""
        return None

    def variable(self, *names: str) -> str | None:
        """The first of these that is set, in the agent's `env` or else on the host."""
        found = (source.get(name, "").strip() for source in (self.settings.env, os.environ) for name in names)
        return next(filter(None, found), None)

    def is_given(self, *names: str) -> bool:
        """Whether the contract itself hands the agent any of these variables."""
        return any(
            name in self.settings.env or (name in self.settings.pass_env and name in os.environ)
            for name in names
        )

    def gateway(self, variable: str) -> str | None:
        """`base_url`, or else the URL in the variable. A key exported beside that is the gateway's own."""
        return self.settings.base_url or self.variable(variable)

    def versioned_base_url(self, url: str | None = None) -> str | None:
        """For a CLI that expects `/v1` in it. One `base_url` then serves every kind of agent."""
        url = (url or self.settings.base_url or "").rstrip("/")
        return (url if urlsplit(url).path else f"{url}/v1") if url else None

    def unversioned_base_url(self, url: str | None = None) -> str | None:
        """For a CLI that adds the API's version itself."""
        url = url or self.settings.base_url or ""
        return url.rstrip("/").removesuffix("/v1").removesuffix("/v1beta") or None

    def settings_as_variables(self) -> dict[str, str]:
        """For a program whose options we do not know."""
        chosen = {"AGENTCOMPAT_MODEL": self.settings.model, "AGENTCOMPAT_BASE_URL": self.settings.base_url}
        return {name: value for name, value in chosen.items() if value}

    def model_option(self) -> tuple[str, ...]:
        return ("--model", self.settings.model) if self.settings.model else ()

    def no_credential(self, cure: str) -> InfraError:
        keyless = (
            " If the gateway needs no key, set the variable to `none`." if self.settings.base_url else ""
        )
        return InfraError("auth", f"agent {self.agent.name!r} has no credential. {cure}{keyless}")
