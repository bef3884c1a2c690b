"""As much of one trial's evidence as fits its share of a page."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from agentcompat.records.attempt import Step
from agentcompat.reports.wording import shortened

Item = TypeVar("Item")

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_MOST_LOG_BYTES = 64 * 1024
_MOST_ITEMS = 500


class Excerpt(NamedTuple):
    text: str
    left_out: int
    """In bytes."""


class Said(NamedTuple):
    """A step of a transcript."""

    kind: str
    tool: str
    gist: str
    text: str


@dataclass(frozen=True)
class Excerpts:
    """Each reader gives None for a file that is gone, since a run may be copied without its logs."""

    folder: Path
    """The page's own."""
    allowance: int
    """About how many bytes the trial may take."""

    def text(self, text: str) -> str:
        return shortened(text, min(8000, max(160, self.allowance // 30)))

    def some(self, items: Iterable[Item]) -> tuple[list[Item], int]:
        """The first few, and how many are left."""
        everything, most = list(items), min(_MOST_ITEMS, max(2, self.allowance // 2500))
        return everything[:most], max(0, len(everything) - most)

    def path(self, file: Path) -> str:
        return os.path.relpath(file, self.folder)

    def link(self, file: Path) -> str:
        return quote(os.fsencode(self.path(file)))

    def log(self, file: Path) -> Excerpt | None:
        """Its end, where test runners sum up."""
        try:
            with file.open("rb") as stream:
                size = stream.seek(0, os.SEEK_END)
                skipped = stream.seek(max(0, size - min(_MOST_LOG_BYTES, self.allowance // 12)))
                return Excerpt(_COLOURS.sub("", _decoded(stream.read())), skipped)
        except OSError:
            return None

    def patch(self, file: Path) -> Excerpt | None:
        try:
            with file.open("rb") as stream:
                head, size = stream.read(self.allowance // 4), stream.seek(0, os.SEEK_END)
        except OSError:
            return None
        whole_lines = head if len(head) == size else head[: head.rfind(b"\n") + 1]
        return Excerpt(_decoded(whole_lines), size - len(whole_lines))

    def transcript(self, file: Path) -> tuple[list[Said], bool] | None:
        """The steps, and whether they are all of it."""
        most = max(2, min(1000, self.allowance // 1500))
        try:
            with file.open("rb") as stream:
                lines = list(islice(stream, most + 1))
            steps = [Step.model_validate_json(line) for line in lines[:most]]
        except (OSError, ValueError):
            return None
        longest = min(8000, self.allowance // 4 // max(1, len(steps)))
        said = [_said(step) for step in steps]
        whole = len(lines) <= most and all(len(each.text) <= longest for each in said)
        return [each._replace(text=shortened(each.text, longest)) for each in said], whole


def _said(step: Step) -> Said:
    values = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in (step.arguments or {}).items()
    }
    text = "\n".join(filter(None, (step.text, *(f"{name}: {value}" for name, value in values.items()))))
    gist = " ".join(next(iter(values.values()), step.text)[:200].split())
    return Said(step.kind, shortened(step.tool or "", 60), shortened(gist, 90), _COLOURS.sub("", text))


def _decoded(content: bytes) -> str:
    return content.decode(errors="backslashreplace").replace("\r\n", "\n")
