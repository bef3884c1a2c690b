"""What the workflow asked for, and the event that started it."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from agentcompat.common.errors import ConfigError
from agentcompat.forge.replies import User

_PREFIX = "AGENTCOMPAT_INPUT_"

Sha = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]


class Inputs(BaseModel):
    """The Action's inputs, as described in action.yml."""

    command: Literal["check", "run"]
    contract: Path
    sandbox: Literal["auto", "bubblewrap", "container", "none"]
    comment: Literal["true", "false"]
    cache: Literal["true", "false"]
    task: str | None = None
    label: str | None = None
    max_cost: Annotated[float, Field(gt=0)] | None = None
    token: str | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _all_apply(self) -> Self:
        if self.max_cost and self.command != "run":
            raise ValueError("max-cost applies only to `command: run`; remove it")
        return self


class _Repository(BaseModel):
    full_name: str


class _Side(BaseModel):
    sha: Sha
    repo: _Repository | None = None
    """None where a fork has been deleted."""


class _Label(BaseModel):
    name: str


class Pull(BaseModel):
    number: int
    user: User
    base: _Side
    head: _Side
    labels: tuple[_Label, ...] = ()

    @property
    def from_fork(self) -> bool:
        return self.head.repo is None or self.head.repo != self.base.repo


class WorkflowEvent(BaseModel):
    action: str | None = None
    label: _Label | None = None
    sender: User | None = None
    pull_request: Pull | None = None


def take_inputs() -> Inputs:
    """Read the Action's inputs and remove them from the environment, so that `pass_env` cannot leak the token."""
    names = [name for name in os.environ if name.startswith(_PREFIX)]
    given = {name.removeprefix(_PREFIX).lower(): os.environ.pop(name).strip() for name in names}
    try:
        return Inputs.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        name = "".join(f" `{part}`".replace("_", "-") for part in problem["loc"])
        raise ConfigError(
            f"the Action's input{name}: {problem['msg'].removeprefix('Value error, ')}"
        ) from None


def read_event(inputs: Inputs) -> WorkflowEvent:
    """Read the workflow's event. Refuses events that would give a fork's code the repository's secrets."""
    name = os.environ["GITHUB_EVENT_NAME"]
    try:
        event = WorkflowEvent.model_validate_json(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    except ValidationError:
        raise ConfigError(f"the {name} event is not as GitHub describes it; see GITHUB_EVENT_PATH") from None
    if name == "pull_request_target":
        raise ConfigError("pull_request_target gives secrets to forks; use `on: pull_request`")
    if inputs.command == "check" and (name != "pull_request" or event.pull_request is None):
        raise ConfigError(
            f"`command: check` judges a pull request, and this event is {name}; use `on: pull_request`"
        )
    if inputs.command == "run" and event.pull_request and event.pull_request.from_fork:
        raise ConfigError(
            "agents need keys, which a fork must not get; use `command: check` for pull requests"
        )
    return event
