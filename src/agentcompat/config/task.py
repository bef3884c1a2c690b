"""Tasks, as users write them and as they are run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from agentcompat.common.files import File
from agentcompat.config.globs import Glob, WorkspacePath
from agentcompat.config.install import Install, Installs
from agentcompat.config.model import Filled, Model, Name, Several
from agentcompat.config.rules import Rules
from agentcompat.config.settings import Limits, Service, Verification

if TYPE_CHECKING:
    from agentcompat.config.rubric import Rubric


class Acceptance(Model):
    files: dict[WorkspacePath, Filled] = Field(
        {}, description="Hidden tests, as `workspace path: source file or folder`."
    )
    links: dict[WorkspacePath, Filled] = Field(
        {}, description="Symbolic links among them, as `workspace path: target`."
    )
    inline: Several[WorkspacePath] = Field(
        (), description="Those of `files` that replace only a Rust file's `#[cfg(test)]` items."
    )
    command: Several[Filled] = Field((), description="Runs the hidden tests. Default: the test command.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.files and not self.command:
            raise ValueError("needs `files`, a `command` or both")
        if missing := [path for path in self.inline if path not in self.files]:
            raise ValueError(f"`inline` names {missing[0]}; give its tests under `files`")
        return self


class TaskSection(Model):
    """A task's keys, as a scenario may hold them."""

    name: Name | None = Field(None, description="Default: the scenario's name.")
    prompt: Filled = Field(description="What the agent is asked to do.")
    repo: Filled | None = Field(None, description="Replaces the contract's.")
    commit: Filled | None = Field(None, description="The start commit. Default: `HEAD`, read once a run.")
    start_patch: Filled | None = Field(
        None,
        description="Applied to `commit` first. Agents then get no history, and `check` takes only `--patch`.",
    )
    install: Installs | None = Field(
        None, description="Changes the keys that it sets in the contract's entries. `[]` drops them all."
    )
    setup: Several[Filled] | None = Field(None, description="Replaces the contract's.")
    image: Filled | None = Field(None, description="Replaces the contract's.")
    instructions: Filled | None = Field(
        None, description="Give agents the instructions, skills and MCP settings of this git ref."
    )
    verification: Verification = Field(
        default_factory=Verification,
        description="Replaces the contract's key by key, except that `env` and the lists of tests and paths add up.",
    )
    acceptance: Acceptance | None = Field(None, description="Tests that are hidden from the agent.")
    editable_tests: Several[Glob] = Field((), description="Added to the contract's.")
    solution: Filled | None = Field(
        None, description="A reference patch. It shows which tests the task is to fix, and `audit` tries it."
    )
    probes: Several[Filled] = Field((), description="Commands whose output is compared with the baseline's.")
    rubric: Filled | None = Field(None, description="A rubric file.")
    tags: Several[Name] = Field((), description="Words to split the results by.")
    metadata: dict[str, Any] = Field({}, description="Free-form. Agents never see it.")
    rules: Rules = Field(
        default_factory=Rules,
        description="These only tighten the contract's: lists add up, and the lower maximum wins.",
    )


class TaskFile(TaskSection):
    name: Name = Field(description="Shown in reports, and taken by `--task`.")


@dataclass(frozen=True, kw_only=True)
class Task:
    """A task merged with its contract. It holds its files' content, so nothing is read twice."""

    name: str
    prompt: str = ""
    """As the agent gets it. Empty for a `check` with no task."""
    repo: str
    """A git URL, or the absolute path of a folder or scenario file."""
    commit: str | None = None
    start_patch: bytes | None = None
    install: tuple[Install, ...] = ()
    setup: tuple[str, ...] = ()
    setup_pass_env: tuple[str, ...] = ()
    setup_allow_hosts: tuple[str, ...] = ()
    services: tuple[Service, ...] = ()
    image: str | None = None
    limits: Limits | None = None
    instructions: str | None = None
    verification: Verification = field(default_factory=Verification)
    hidden_tests: Mapping[str, File] = field(default_factory=dict)
    inline_tests: tuple[str, ...] = ()
    """The hidden files that hold only tests, to be put into the source file of that path."""
    acceptance_commands: tuple[str, ...] = ()
    editable_tests: tuple[str, ...] = ()
    solution: bytes | None = None
    probes: tuple[str, ...] = ()
    rubric: "Rubric | None" = None
    tags: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    file: Path | None = None
    withheld: tuple[Path, ...] = ()
    """Host files and folders that no agent may see: every task's file, hidden tests, solution and rubric."""

    @property
    def sets_up(self) -> bool:
        """Whether it installs its own environment. If not, it uses the packages that the user has installed."""
        return bool(self.install or self.setup)
