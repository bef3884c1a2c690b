"""Read a stored transcript."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentcompat.records.attempt import Step

CUT_NOTICE = "The transcript reached its size limit and ends here."


def mcp_tool_name(server: str, tool: str) -> str:
    """How a transcript names an MCP server's tool, whichever CLI called it."""
    return f"mcp__{server}__{tool}"


def read_steps(transcript: Path) -> Iterator[Step]:
    """Skips a damaged line, such as the last one of a run that was killed."""
    with transcript.open("rb") as lines:
        for line in lines:
            with suppress(ValueError):
                yield Step.model_validate_json(line)


def is_cut(steps: list[Step]) -> bool:
    return bool(steps) and (steps[-1].kind, steps[-1].text) == ("error", CUT_NOTICE)
