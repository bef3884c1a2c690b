"""The interface behind which every agent runs. Plug-ins subclass `Adapter` too."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal
from urllib.parse import urlsplit

from agentcompat.agents.launch import Launch
from agentcompat.agents.session import Session
from agentcompat.common.errors import InfraError
from agentcompat.config.agent import Agent

__all__ = ["Adapter", "Launch"]


class Adapter(ABC):
    """One kind of agent, with one agent's settings."""

    program: str = ""
    """Looked for on PATH, unless `program` or `command` names another."""
    npm_package: str | None = None
    permissions: str
    """What the program is allowed to do without asking, as the result records it."""
    reports: Literal["cost", "tokens"] | None = None
    """Whether the program reports its cost, only its tokens, or neither."""
    follows_imports: bool = False
    """Whether `@path` in an instruction file brings in that file."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.settings = agent.settings

    @abstractmethod
    def prepare(self) -> Launch:
        """Find the credential and build the arguments, starting nothing. Raise when it cannot work."""

    @abstractmethod
    def execute(self, session: Session) -> None:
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
        """The gateway's URL: `base_url`, or else this variable.

        A key exported with that variable is meant for the gateway.
        """
        return self.settings.base_url or self.variable(variable)

    def versioned_base_url(self, url: str | None = None) -> str | None:
        """The base URL with `/v1`, for a CLI that expects it. One `base_url` then serves every kind of agent."""
        url = (url or self.settings.base_url or "").rstrip("/")
        return (url if urlsplit(url).path else f"{url}/v1") if url else None

    def unversioned_base_url(self, url: str | None = None) -> str | None:
        """The base URL without its version, for a CLI that adds that itself."""
        url = url or self.settings.base_url or ""
        return url.rstrip("/").removesuffix("/v1").removesuffix("/v1beta") or None

    def settings_as_variables(self) -> dict[str, str]:
        """The model and base URL as variables, for a program whose options we do not know."""
        chosen = {"AGENTCOMPAT_MODEL": self.settings.model, "AGENTCOMPAT_BASE_URL": self.settings.base_url}
        return {name: value for name, value in chosen.items() if value}

    def model_option(self) -> tuple[str, ...]:
        return ("--model", self.settings.model) if self.settings.model else ()

    def no_credential(self, advice: str) -> InfraError:
        keyless = (
            " If the gateway needs no key, set the variable to `none`." if self.settings.base_url else ""
        )
        return InfraError("auth", f"agent {self.agent.name!r} has no credential. {advice}{keyless}")
