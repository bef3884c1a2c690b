"""What the MCP tools answer. Only what is named here can reach a client."""

from typing import Literal

from pydantic import BaseModel, Field

from agentcompat.records.base import Text
from agentcompat.records.trial import Outcome
from agentcompat.records.verdict import Check, FailedTest, SetAside


class ListedTask(BaseModel):
    name: str
    kind: Literal["task", "scenario"]
    prompt: str


class Tasks(BaseModel):
    tasks: list[ListedTask]


class Started(BaseModel):
    attempt_id: str
    task: str
    workspace: Text = Field(description="A git checkout on the server's machine. Make the change there.")
    prompt: str


class Listing(BaseModel):
    files: list[Text]
    next_offset: int | None = Field(description="Where to go on from, if there are more.")


class Content(BaseModel):
    path: str
    content: str
    encoding: Literal["utf-8", "base64"]
    next_offset: int | None = Field(description="Where to go on from, if there is more.")


class Checked(BaseModel):
    passed: bool = Field(description="By the visible rules and tests. Submitting may apply more.")
    checks: list[Check]
    changed_files: list[str]
    failed_tests: list[FailedTest]
    set_aside: list[SetAside] = Field(description="Failures that do not count against the change.")
    unopened: list[str] = Field(description="Changed source files that no build or test opened.")
    needs_review: bool = Field(description="It fails only because it changes what existing tests check.")


class RubricScore(BaseModel):
    score: float
    passed: bool


class Submitted(BaseModel):
    outcome: Outcome
    checks: list[Check]
    rubric: RubricScore | None
    changed_files: list[str]
    run_id: str


class Abandoned(BaseModel):
    attempt_id: str
