"""As much of one trial's evidence as fits its share of a page. The ends of logs and transcripts matter most."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from agentcompat.common.text import shortened, without_colours
from agentcompat.git.patch_files import read_patch
from agentcompat.records.attempt import Step
from agentcompat.reports import html_patch

Item = TypeVar("Item")

_MOST_LOG_BYTES = 64 * 1024
_MOST_ITEMS = 500
_MOST_STEPS = 1000
_LONGEST_TEXT = 8000


class Excerpt(NamedTuple):
    text: str
    left_out: int
    """How many bytes were cut."""


class Patch(NamedTuple):
    files: list[html_patch.FileExcerpt]
    more_files: int


class ShownStep(NamedTuple):
    kind: str
    tool: str
    gist: str
    text: str


class Transcript(NamedTuple):
    steps: list[ShownStep]
    skipped: int
    """Steps left out after the first."""
    whole: bool


@dataclass(frozen=True)
class Excerpts:
    """Reads a trial's files. Methods return None for a missing file, since a run may be copied without its logs."""

    folder: Path
    """The folder of the HTML page, which links are relative to."""
    allowance: int
    """About how many bytes the trial may take."""

    def text(self, text: str) -> str:
        return _ends(without_colours(text), min(_LONGEST_TEXT, max(160, self.allowance // 30)))

    def some(self, items: Iterable[Item]) -> tuple[list[Item], int]:
        """The first few, and how many are left."""
        everything, most = list(items), min(_MOST_ITEMS, max(2, self.allowance // 2500))
        return everything[:most], max(0, len(everything) - most)

    def path(self, file: Path) -> str:
        return os.path.relpath(file, self.folder)

    def link(self, file: Path) -> str:
        return quote(os.fsencode(self.path(file)))

    def log(self, file: Path) -> Excerpt | None:
        """The end of a log, where test runners print their summary."""
        try:
            with file.open("rb") as stream:
                size = stream.seek(0, os.SEEK_END)
                skipped = stream.seek(max(0, size - min(_MOST_LOG_BYTES, self.allowance // 20)))
                text = stream.read().decode(errors="backslashreplace")
        except OSError:
            return None
        # An agent's CLI prints JSON, in which the colour codes of its tools are escaped.
        return Excerpt(without_colours(text.replace("\\u001b[", "\x1b[")).replace("\r\n", "\n"), skipped)

    def patch(self, file: Path) -> Patch | None:
        if (files := read_patch(file)) is None:
            return None
        shown = html_patch.in_reading_order(files)[: min(_MOST_ITEMS, max(3, self.allowance // 1500))]
        return Patch(html_patch.excerpts(shown, self.allowance // 4), len(files) - len(shown))

    def transcript(self, file: Path) -> Transcript | None:
        """The first step and the last ones, where the agent edits, tests and reports."""
        most = max(3, min(_MOST_STEPS, self.allowance // 900))
        try:
            lines = file.read_bytes().splitlines()
            skipped = max(0, len(lines) - most)
            steps = [_shown(Step.model_validate_json(line)) for line in (*lines[:1], *lines[1 + skipped :])]
        except (OSError, ValueError):
            return None
        sizes = [len(step.text) for step in steps]
        shares = html_patch.fair_shares([min(size, _LONGEST_TEXT) for size in sizes], self.allowance // 3)
        kept = [
            step._replace(text=_ends(step.text, share)) for step, share in zip(steps, shares, strict=True)
        ]
        return Transcript(kept, skipped, whole=not skipped and shares == sizes)


def _ends(text: str, most: int) -> str:
    """Shorten text by cutting out its middle, keeping more of the end."""
    if len(text) <= most:
        return text
    start = most // 3
    return f"{text[:start]} [...] {text[len(text) - most + start :]}"


def _shown(step: Step) -> ShownStep:
    values = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in (step.arguments or {}).items()
    }
    text = "\n".join(filter(None, (step.text, *(f"{name}: {value}" for name, value in values.items()))))
    gist = " ".join(without_colours(next(iter(values.values()), step.text)[:1000])[:200].split())
    text = without_colours(text).replace("\r\n", "\n")
    return ShownStep(step.kind, shortened(step.tool or "", 60), shortened(gist, 90), text)
