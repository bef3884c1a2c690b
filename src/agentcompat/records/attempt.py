"""What an agent did."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from agentcompat.common.errors import Cause
from agentcompat.records.activity import Activity
from agentcompat.records.base import Evidence, Record, Text

MachineFault = Literal["full_disk", "suspended", "stopped"]


class Usage(Record):
    """What is unknown is None, never 0."""

    input_tokens: int | None = None
    """Includes the cached and the cache-write tokens."""
    cached_input_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    """Includes reasoning."""
    cost_usd: float | None = None
    cost_source: Literal["agent", "contract", "genai-prices"] | None = None
    subscription: bool = False
    """The agent ran on a login, so the cost is the API's equivalent."""
    unmetered_tries: int = 0
    """Tries that were cut short before their cost was known. The figures above leave them out."""


class Execution(Record):
    argv: tuple[Text, ...]
    started_at: datetime
    finished_at: datetime
    exit_code: int | None
    stdout: Evidence
    stderr: Evidence
    output_cut: bool = False
    refused_hosts: tuple[Text, ...] = ()
    limit_hit: Literal["memory", "processes"] | None = None

    @property
    def seconds(self) -> float:
        return (self.finished_at - self.started_at).total_seconds()


class Environment(Record):
    """All else that could explain a difference between two trials."""

    sandbox: Literal["bubblewrap", "container", "none"]
    launched: bool = True
    """False for work done elsewhere (a check, a webhook, an MCP client): we did not sandbox its author."""
    instructions: dict[Text, str] = {}
    extensions: dict[Text, str] | None = None
    """A digest of each skill and MCP server that the agent had, as `skill:NAME` or `mcp:NAME`."""
    under_test: tuple[Text, ...] = ()
    """The skills and servers that the agent's own settings add, change or take away."""
    permissions: Text | None = None
    tools: dict[Text, Text] = {}
    packages: dict[Text, Text] = {}
    image: str | None = None
    withheld: tuple[Text, ...] = ()
    """Committed paths that were taken out of the history that the agent saw."""


class Step(Record):
    """One line of a transcript, in the form common to all agents."""

    kind: Literal["prompt", "message", "reasoning", "tool_call", "tool_result", "error"]
    text: Text = ""
    tool: Text | None = None
    call_id: Text | None = None
    arguments: dict[str, JsonValue] | None = None
    failed: bool | None = None
    """Whether the tool call failed, where the CLI says. A command failed if its exit status was not 0."""


class Work(Record):
    """The fields that an attempt and its trial have in common."""

    patch: Evidence | None = None
    masked_files: tuple[Text, ...] = ()
    """Where the patch has [masked] in place of a secret that the agent wrote."""
    final_message: Text | None = None
    transcript: Evidence | None = None
    """JSON Lines of `Step`."""
    environment: Environment
    execution: Execution | None = None
    agent_version: Text | None = None
    program_digest: str | None = None
    """Changes when the agent's program is upgraded or edited."""
    model: Text | None = None
    usage: Usage = Usage()
    activity: Activity = Activity()
    cause: Cause | None = None
    message: Text | None = None
    """Why the work did not reach a verdict."""


class Attempt(Work):
    failure: Literal["AGENT_ERROR", "TIMEOUT", "INFRA_ERROR"] | None = None
    ignored_files: tuple[Text, ...] = ()
    quota_exhausted: bool = False
    """A rate limit that will not end with a short wait."""
    machine_fault: MachineFault | None = None
    """What went wrong around the agent. Its patch may still pass, but a failure is not its own."""

    def lost(self, message: str) -> "Attempt":
        """The same attempt, as one that the machine spoiled. What it cost stays on the record."""
        unmetered = self.usage.unmetered_tries + (self.usage.cost_usd is None)
        usage = self.usage.model_copy(update={"unmetered_tries": unmetered})
        return self.model_copy(
            update={"failure": "INFRA_ERROR", "cause": "sandbox", "message": message, "usage": usage}
        )
