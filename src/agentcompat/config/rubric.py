"""Rubrics: weighted criteria, some required, and a pass mark. No model judges."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from agentcompat.config.document import Mistakes
from agentcompat.config.globs import WorkspacePath
from agentcompat.config.model import Filled, Model, Several

JudgeCheck = Literal[
    "changes",
    "tests",
    "build",
    "acceptance",
    "integrity",
    "forbidden_paths",
    "required_paths",
    "changed_files",
    "forbidden_dependencies",
    "dependency_drift",
]


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression ({error}); for plain text use `contains`") from None
    return pattern


def _percent_as_share(written: object) -> object:
    if isinstance(written, str) and re.fullmatch(r"\d+(\.\d+)? ?%", written):
        return float(written[:-1]) / 100
    return written


Pattern = Annotated[Filled, AfterValidator(_regular_expression)]


class FileAssertion(Model):
    """About one file of the patched tree. All that is given must hold."""

    path: WorkspacePath = Field(description="From the repository's root.")
    exists: bool | None = Field(None, description="Default: true, unless only `changed` is given.")
    changed: bool | None = Field(None, description="Whether the patch touches it.")
    contains: Several[Filled] = Field((), description="Text that it must hold. A BOM and CRLF are ignored.")
    lacks: Several[Filled] = Field((), description="Text that it must not hold.")
    matches: Several[Pattern] = Field(
        (), description="Regular expressions to find; `^` and `$` match at each line."
    )

    @property
    def reads_content(self) -> bool:
        return bool(self.contains or self.lacks or self.matches)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.exists is False and self.reads_content:
            raise ValueError("a file that must not exist has no content to test; keep one or the other")
        return self


class Diagnosis(Model):
    """The final message must name the guilty commit or one of the guilty files."""

    commit: Filled | None = Field(None, description="The guilty commit's subject line, or its SHA.")
    files: Several[WorkspacePath] = Field((), description="The guilty files. Naming one is enough.")
    max_others: NonNegativeInt = Field(2, description="How many innocent ones the message may name too.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.commit and not self.files:
            raise ValueError("needs the guilty `commit`, the guilty `files` or both")
        return self


class ToolCallPattern(Model):
    """One of the agent's tool calls. All that is given must hold for the same call."""

    skill: Filled | None = Field(None, description="It loads this skill.")
    mcp: Filled | None = Field(None, description="It calls this MCP server, or this `server/tool`.")
    subagent: Filled | None = Field(None, description='It starts this subagent, or with `"*"` any.')
    command: Filled | None = Field(None, description="It runs this program, with at least these arguments.")
    tool: Filled | None = Field(None, description="The tool's name in the transcript. CLIs differ in these.")
    matches: Pattern | None = Field(None, description="A regular expression that is found in its arguments.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not str(self):
            raise ValueError("needs one of `skill`, `mcp`, `subagent`, `command`, `tool` and `matches`")
        return self

    def __str__(self) -> str:
        return ", ".join(f"`{key}: {value}`" for key, value in self if value)


class Criterion(Model):
    id: Filled = Field(description="Its name in reports.")
    description: str = Field("", description="Shown in reports.")
    weight: float = Field(1, ge=0, le=1e9, allow_inf_nan=False, description="Its share of the score.")
    required: bool = Field(False, description="The rubric fails without it, whatever the score.")
    check: JudgeCheck | None = Field(
        None, description="This check of the judge, such as `acceptance`, must have run and passed."
    )
    command: Filled | None = Field(
        None, description="This shell line must succeed in the patched tree, with the hidden tests."
    )
    file: FileAssertion | None = Field(None, description="All that is given must hold for one file.")
    diagnosis: Diagnosis | None = Field(
        None, description="The final message must name the guilty commit or a guilty file."
    )
    tool_call: ToolCallPattern | None = Field(
        None, description="The agent must make a call that matches all that is given."
    )
    no_tool_call: ToolCallPattern | None = Field(
        None, description="The agent must make no such call. Its keys are the same."
    )

    @property
    def reads_transcript(self) -> bool:
        return bool(self.tool_call or self.no_tool_call)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = (self.check, self.command, self.file, self.diagnosis, self.tool_call, self.no_tool_call)
        if sum(kind is not None for kind in kinds) != 1:
            raise ValueError(
                "needs exactly one of `check`, `command`, `file`, `diagnosis`, `tool_call` and `no_tool_call`"
            )
        return self


def _distinct_and_weighted(criteria: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
    if not any(criterion.weight for criterion in criteria):
        raise ValueError("needs a criterion with a weight above 0")
    first = {criterion.id: index for index, criterion in reversed(list(enumerate(criteria)))}
    repeats = [
        ((index, "id"), f"duplicate id {criterion.id!r}; give each criterion its own")
        for index, criterion in enumerate(criteria)
        if first[criterion.id] != index
    ]
    if repeats:
        raise Mistakes(repeats)
    return criteria


class Rubric(Model):
    description: str = Field("", description="Free text.")
    pass_mark: Annotated[float, BeforeValidator(_percent_as_share)] = Field(
        1,
        ge=0,
        le=1,
        allow_inf_nan=False,
        description="The share of the weight that must pass, as `0.7` or `70%`.",
    )
    criteria: Annotated[tuple[Criterion, ...], AfterValidator(_distinct_and_weighted)] = Field(
        description="Each has one of `check`, `command`, `file`, `diagnosis`, `tool_call` and `no_tool_call`."
    )
