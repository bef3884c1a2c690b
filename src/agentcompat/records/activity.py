"""What an agent did in one attempt, counted from its transcript. docs/reference/results.md defines the fields."""

from agentcompat.records.base import Record, Text


class CommandFailure(Record):
    command: Text
    """Its short form, such as `make lint`."""
    times: int
    message: Text = ""
    """The last line of its output, the first time that it failed."""


class Activity(Record):
    """What is unknown is None, never 0. A `command` agent, for one, reports no tool calls."""

    tool_calls: int | None = None
    reads: int | None = None
    searches: int | None = None
    edits: int | None = None
    commands: int | None = None
    failed_commands: int | None = None
    failures: tuple[CommandFailure, ...] | None = None
    ran_tests: bool | None = None
    tested_after_last_edit: bool | None = None
    """None too where nothing was edited."""
    claim: Text | None = None
    """The sentence of the final message that claims success."""
    claimed_success: bool | None = None
    claimed_success_but_failed: bool | None = None
    stray_files: tuple[Text, ...] | None = None
    skills: dict[Text, int] | None = None
    mcp_tools: dict[Text, int] | None = None
    """Calls, by `server/tool`."""
    subagents: dict[Text, int] | None = None
