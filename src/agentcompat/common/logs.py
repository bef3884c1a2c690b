"""Read the logs that programs leave."""

from pathlib import Path

from agentcompat.common.text import without_colours


def tail(output: Path, size: int = 64 * 1024) -> str:
    """The end of what a program printed, without its colours."""
    with output.open("rb") as stream:
        stream.seek(max(0, output.stat().st_size - size))
        return without_colours(stream.read().decode(errors="replace")).strip()


def last_lines(text: str, count: int = 8) -> str:
    """Blank lines are left out."""
    return "\n".join([line for line in text.strip().splitlines() if line.strip()][-count:])
