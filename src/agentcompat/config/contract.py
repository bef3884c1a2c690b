"""Contracts, as users write them and as they are run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from agentcompat.config.agent import Agent, AgentSettings, Host
from agentcompat.config.globs import Glob
from agentcompat.config.increases import MaxIncrease
from agentcompat.config.install import Installs
from agentcompat.config.model import Filled, Model, Name, Several, Variable
from agentcompat.config.rules import Rules
from agentcompat.config.settings import Limits, Service, Verification
from agentcompat.config.task import Task
from agentcompat.config.watch import WatchOrName

DEFAULT_CONTRACT = "agent-contract.yaml"
STORE_FOLDER = ".agentcompat"

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _known_version(version: int) -> int:
    if version != 1:
        raise ValueError(f"this release reads version 1, not {version}; write `version: 1`, or upgrade")
    return version


def _agent_by_name(written: object) -> object:
    return {"agent": written} if isinstance(written, str) else written


class ProjectSettings(Model):
    name: Filled = Field(description="Shown in reports.")


class Baseline(Model):
    agent: Name = Field(description="What candidates are compared with. `baseline: NAME` works too.")


class Price(Model):
    """US dollars for a million tokens."""

    input: Dollars = Field(description="For input tokens.")
    output: Dollars = Field(description="For output tokens.")
    cached_input: Dollars | None = Field(None, description="For cache reads. Default: `input`.")
    cache_write: Dollars | None = Field(None, description="For cache writes. Default: `input`.")


class ContractFile(Model):
    version: Annotated[int, AfterValidator(_known_version)] = Field(1, description="The format's version.")
    project: ProjectSettings | None = None
    repo: Filled | None = Field(
        None,
        description="A folder, git URL, `host:path` or scenario file. Default: the repository that holds this file.",
    )
    baseline: Annotated[Baseline, BeforeValidator(_agent_by_name)] | None = None
    candidates: Several[Name] = Field(
        (), description="The agents to run: built-in ones, or names under `agents`."
    )
    agents: dict[Name, AgentSettings] = Field({}, description="Agents' settings, by name.")
    install: Installs = Field((), description="Projects to install, such as `python` or `node`.")
    setup: Several[Filled] = Field(
        (), description="Shell lines to run after `install`, with network. The result is cached."
    )
    setup_pass_env: Several[Variable] = Field((), description="Host variables for `setup`.")
    setup_allow_hosts: Several[Host] = Field(
        (), description="More hosts that `setup` may reach when it runs again for a patch."
    )
    services: tuple[Service, ...] = Field((), description="Started beside the agent and each test run.")
    image: Filled | None = Field(None, description="The image for `--sandbox container`.")
    limits: Limits | None = None
    verification: Verification = Field(
        default_factory=Verification, description="The commands that judge a patch."
    )
    show_rules: bool = Field(False, description="Append the visible rules to every prompt.")
    editable_tests: Several[Glob] = Field((), description="Existing tests that a patch may change.")
    trials: int = Field(1, ge=1, le=100_000, description="Attempts by each agent at each task.")
    gate: Literal["all", "regression"] = Field(
        "all",
        description="`all`: every candidate's trial must pass. `regression`: none may be worse than the baseline.",
    )
    max_increase: MaxIncrease = Field(
        default_factory=MaxIncrease,
        description="How far above the baseline a candidate may be, under the regression gate.",
    )
    prices: dict[Filled, Price] = Field({}, description="By model, in US dollars for a million tokens.")
    rules: Rules = Field(default_factory=Rules, description="What any patch must satisfy.")
    tasks: Several[Filled] = Field(
        (), description="Task files, scenario files, globs, folders of `*/task.yaml`, or `builtin:NAME`."
    )
    watch: Several[WatchOrName] = Field((), description="More repositories for `webhook` to judge.")

    @field_validator("max_increase")
    @classmethod
    def _needs_its_gate(cls, limits: MaxIncrease, info: ValidationInfo) -> MaxIncrease:
        if limits.by_metric() and info.data.get("gate") == "all":
            raise ValueError("is read only by the regression gate; add `gate: regression`")
        return limits


@dataclass(frozen=True, kw_only=True)
class Contract:
    """A contract with its agents and tasks loaded."""

    file: Path | None
    folder: Path
    settings: ContractFile
    agents: Mapping[str, Agent]
    """The baseline, the candidates, and all others that `agents` declares."""
    tasks: tuple[Task, ...]
    defaults: Task
    """The contract's own rules and commands, for judging a change that has no task."""

    @property
    def store(self) -> Path:
        return self.folder / STORE_FOLDER

    @property
    def project_name(self) -> str | None:
        return self.settings.project.name if self.settings.project else None

    @property
    def baseline(self) -> str | None:
        return self.settings.baseline.agent if self.settings.baseline else None

    @property
    def candidates(self) -> tuple[str, ...]:
        return self.settings.candidates
