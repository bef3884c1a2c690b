"""The faults that reach users as a message. Any other exception is a bug."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Cause = Literal["auth", "rate_limit", "provider", "not_installed", "setup", "sandbox"]


class AgentcompatError(Exception):
    """An error whose text says what is wrong and how to fix it."""


@dataclass(frozen=True)
class Problem:
    """One mistake in a file that a user wrote."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}" if self.line else f"{self.file}: {self.message}"


class ConfigError(AgentcompatError):
    """What the user wrote or asked for cannot work."""

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        self.problems = () if isinstance(problems, str) else tuple(problems)
        super().__init__(problems if isinstance(problems, str) else "\n".join(map(str, self.problems)))


class ScenarioError(ConfigError):
    """A scenario is invalid, or cannot be seeded."""


class PatchError(AgentcompatError):
    """A patch is malformed, too large, or does not apply to the start commit."""


class InfraError(AgentcompatError):
    """Something other than the agent's work failed, so a trial had no fair chance."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)  # both in `args`, so that it survives pickling
        self.cause = cause
        self.message = message

    def __str__(self) -> str:
        return self.message


class NoVerdictError(InfraError):
    """The same fails with the patch and without it, so the patch cannot be judged."""

    def __init__(self, fault: Literal["task", "machine"], message: str) -> None:
        super().__init__("setup", message)
        self.args = (fault, message)
        self.fault = fault


class CancelledError(AgentcompatError):
    """The run was stopped while this work was under way."""


def cause_of(error: BaseException) -> Cause:
    return error.cause if isinstance(error, InfraError) else "sandbox"


def infra_failure(error: BaseException) -> dict[str, str]:
    """The fields of an attempt that this error spoiled."""
    return {"failure": "INFRA_ERROR", "cause": cause_of(error), "message": str(error)}
