"""Lines for a terminal or a log. All text is escaped here, so that it cannot control a terminal or a CI runner."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from agentcompat.common.text import inert, log_safe, shortened

Style = Literal["plain", "bold", "dim", "red", "green", "yellow"]

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "1;32", "yellow": "1;33"}
SCREEN_LINES = 24
_SCREEN_COLUMNS = 80
_LONGEST_LINE = 2000
_LONGEST_CLIP = 300
_NARROWEST = 20


class Page:
    def __init__(self) -> None:
        terminal = sys.stdout.isatty()
        self._coloured = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        # Lines in a pipe stay whole, for grep.
        self._width = max(_NARROWEST, shutil.get_terminal_size().columns) if terminal else None
        self._lines: list[str] = []

    @property
    def height(self) -> int:
        """The height in lines. Piped text is measured as an 80-column screen would wrap it."""
        return (
            len(self._lines) if self._width else sum(len(line) // _SCREEN_COLUMNS + 1 for line in self._lines)
        )

    @contextmanager
    def within(self, lines: int) -> Iterator[None]:
        """What the block adds is dropped if it makes the page taller than this."""
        before = len(self._lines)
        yield
        if self.height > lines:
            del self._lines[before:]

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def clip(self, text: str, style: Style = "plain") -> None:
        """One line, cut where the screen ends."""
        line, most = _one_line(text), self._width or _LONGEST_CLIP
        self._add(line if len(line) <= most else line[: most - 3] + "...", style)

    def say(self, text: str, depth: int = 0, style: Style = "plain", *, wrap: bool = True) -> None:
        """One paragraph. A line break in it is spelt out, so that a name cannot forge a line of ours."""
        indent, text = "  " * depth, _one_line(text)
        lines = [indent + text]
        if self._width and wrap:
            lines = textwrap.wrap(
                text,
                self._width,
                initial_indent=indent,
                subsequent_indent=indent + "  ",
                break_long_words=False,  # paths stay whole, to be copied
                break_on_hyphens=False,
            )
        for line in lines:
            self._add(line, style)

    def quote(self, lines: Sequence[str], depth: int) -> None:
        """Add a program's output, marked as a quotation."""
        for line in lines:
            self._add(f"{'  ' * depth}| {_one_line(line, _LONGEST_CLIP)}".rstrip(), "dim")

    def table(self, headings: Sequence[str], rows: Sequence[Sequence[str]], depth: int = 0) -> None:
        """Columns where they fit, else a paragraph for each row."""
        cells = [[_one_line(cell) for cell in row] for row in (headings, *rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [("  " * depth + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]
        if self._width and max(map(len, lines)) > self._width:
            for row in rows:
                facts = [f"{heading} {cell}" for heading, cell in zip(headings, row, strict=True) if cell]
                self.say(f"{row[0]}: {', '.join(facts[1:])}", depth)
            return
        for number, line in enumerate(lines):
            self._add(line, "plain" if number else "dim")

    def titled_table(
        self, title: str, note: str, headings: Sequence[str], rows: Sequence[Sequence[str]]
    ) -> None:
        self.gap()
        self.say(f"{title} ({note})", style="bold")
        self.table(headings, rows)

    def print(self) -> None:
        text, encoding = "\n".join(self._lines), sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)

    def _add(self, line: str, style: Style) -> None:
        line = log_safe(line)  # after wrapping, which can bring `::` to the start of a line
        self._lines.append(
            f"\x1b[{_CODES[style]}m{line}\x1b[0m" if self._coloured and style != "plain" else line
        )


def _one_line(text: str, most: int = _LONGEST_LINE) -> str:
    return inert(shortened(text, most)).replace("\n", "\\n").expandtabs(4)
