"""A run: what was planned, and the trials that came of it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from agentcompat.records.base import FORMAT_VERSION, Record, Text
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.trial import Trial


class Plan(Record):
    """Written once, before the first trial."""

    format_version: int = FORMAT_VERSION
    run_id: str
    kind: Literal["run", "check", "regrade", "webhook", "mcp", "import"]
    started_at: datetime
    agentcompat_version: str
    project: Text | None = None
    gate: Literal["all", "regression"] = "all"
    baseline: Text | None = None
    candidates: tuple[Text, ...] = ()
    tasks: tuple[Text, ...] = ()
    trials: int = 1
    stop_when_decided: bool = False
    notices: tuple[Text, ...] = ()


@dataclass(frozen=True)
class Run:
    folder: Path
    plan: Plan
    trials: tuple[Trial, ...]
    behaviour: tuple[Behaviour, ...] = ()
