"""One agent's one try at one task, with its verdict."""

from datetime import datetime
from typing import Literal, NamedTuple

from agentcompat.records.attempt import Attempt, Work
from agentcompat.records.base import FORMAT_VERSION, Record, Text
from agentcompat.records.verdict import Findings

Outcome = Literal["PASS", "CONTRACT_FAIL", "AGENT_ERROR", "TIMEOUT", "INFRA_ERROR", "NOT_RUN"]
Role = Literal["baseline", "candidate"]
Stop = Literal["cancelled", "budget", "decided", "agent_unavailable", "no_prediction"]


class Slot(NamedTuple):
    """A trial's place in the matrix."""

    task: str
    agent: str | None
    attempt: int


class StoredAttempt(Record):
    """An attempt, stored from the moment it ends until its trial is, so that it is never paid for twice."""

    attempt: Attempt
    retries: int = 0
    reused_from: str | None = None


class Trial(Findings, Work):
    format_version: int = FORMAT_VERSION
    task: Text
    agent: Text | None
    role: Role
    attempt: int
    outcome: Outcome
    retries: int = 0
    finished_at: datetime
    agent_digest: str | None = None
    """A digest of the agent's whole configuration and the prompt."""
    reused_from: str | None = None
    """The run that paid for this attempt, where that is another."""
    stopped: Stop | None = None
    """Why it is NOT_RUN."""

    @property
    def slot(self) -> Slot:
        return Slot(self.task, self.agent, self.attempt)

    @property
    def needless(self) -> bool:
        """It did not run, and the run is complete without it."""
        return self.stopped in ("decided", "no_prediction")

    @property
    def valid(self) -> bool:
        """Whether it had a fair chance, and so is final."""
        return self.outcome not in ("INFRA_ERROR", "NOT_RUN")

    @property
    def has_verdict(self) -> bool:
        return self.outcome in ("PASS", "CONTRACT_FAIL")

    @property
    def unjudged(self) -> bool:
        """An agent finished its patch, and judging it gave no verdict. The patch itself may be why."""
        finished = self.patch is not None and (self.execution is None or self.execution.exit_code == 0)
        by_judge = self.fault is not None or self.cause in ("setup", "sandbox")
        return self.outcome == "INFRA_ERROR" and by_judge and finished and self.agent is not None

    @property
    def rated(self) -> bool:
        """Whether it enters rates. An unjudged patch does, or an agent would gain by breaking the judge."""
        return self.valid or self.unjudged
