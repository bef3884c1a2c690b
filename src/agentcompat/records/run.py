"""A run: what was planned, and the trials that came of it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from agentcompat.records.base import FORMAT_VERSION, Record, Text
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.trial import Role, Trial

Kind = Literal["run", "check", "regrade", "webhook", "mcp", "import", "audit"]
GENERATED = "generated"
"""The tag of the tasks that `mine --generate` makes. Reports keep them apart from real work."""


class Selection(Record):
    """How the command line narrowed the contract. Paths are relative to the contract's folder."""

    repo: Text | None = None
    tasks: tuple[Text, ...] = ()
    baseline: Text | None = None
    candidates: tuple[Text, ...] = ()
    trials: int | None = None


class PlannedTask(Record):
    commit: str
    policy: str


class Plan(Record):
    """Written once, before the first trial."""

    format_version: int = FORMAT_VERSION
    run_id: str
    kind: Kind
    started_at: datetime
    agentcompat_version: str
    project: Text | None = None
    gate: Literal["all", "regression"] = "all"
    max_increase: dict[str, float] = {}
    """By metric, how much more than the baseline a candidate may use: 0.2 is 20%."""
    baseline: Text | None = None
    candidates: tuple[Text, ...] = ()
    tasks: tuple[Text, ...] = ()
    tags: dict[Text, tuple[Text, ...]] = {}
    """The tags of each task that has any."""
    trials: int = 1
    stop_when_decided: bool = False
    notices: tuple[Text, ...] = ()
    sandbox: Literal["bubblewrap", "container", "none"] = "none"
    selection: Selection = Selection()
    planned: dict[Text, PlannedTask] = {}
    """By task. Empty where the trials are whatever was handed in, as for a check."""
    meaning: dict[Text, str] = {}
    """A digest of each thing that must stay the same for trials to belong to this run."""
    shard: tuple[int, int] | None = None
    """This folder holds only part I of N of the matrix."""
    ci_run: str | None = None
    """The CI run that a shard was part of, by which the others are found."""
    regrade_of: str | None = None

    @property
    def agents(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.baseline, *self.candidates) if self.baseline else self.candidates))

    def role(self, agent: str | None) -> Role:
        return "baseline" if agent is not None and agent == self.baseline else "candidate"


@dataclass(frozen=True)
class Run:
    folder: Path
    plan: Plan
    trials: tuple[Trial, ...]
    behaviour: tuple[Behaviour, ...] = ()
