"""A stored patch, file by file."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from agentcompat.git.patches import unquoted

_HEADER = b"diff --git "
_RENAME = re.compile(rb"^(?:rename|copy) from (.+)\n(?:rename|copy) to (.+)", re.MULTILINE)


class FilePatch(NamedTuple):
    header: bytes
    """From after `diff --git` up to the first hunk, without any binary content."""
    hunks: bytes
    binary: bool

    @property
    def added(self) -> int:
        return self.hunks.count(b"\n+")

    @property
    def removed(self) -> int:
        return self.hunks.count(b"\n-")

    @property
    def path(self) -> str:
        if renamed := _RENAME.search(self.header):
            return _name(renamed[2])
        # The line is `a/PATH b/PATH`, and a path may itself hold " b/", so only the middle divides them.
        line = self.header.partition(b"\n")[0]
        return _name(line[len(line) // 2 + 1 :]).removeprefix("b/")

    @property
    def old_path(self) -> str | None:
        """Where the file was renamed or copied from."""
        renamed = _RENAME.search(self.header)
        return _name(renamed[1]) if renamed else None


def read_patch(file: Path) -> list[FilePatch] | None:
    """None if it is gone, since a run may be copied without its patches."""
    try:
        return split_patch(file.read_bytes())
    except OSError:
        return None


def split_patch(patch: bytes) -> list[FilePatch]:
    """No line of a hunk or of binary content can begin like a file's header."""
    files = []
    for section in (b"\n" + patch.removesuffix(b"\n")).split(b"\n" + _HEADER)[1:]:
        header, marker, hunks = section.partition(b"\n@@ ")
        header, binary, _ = header.partition(b"\nGIT binary patch")
        files.append(FilePatch(header, marker[1:] + hunks, bool(binary) or b"\nBinary files " in header))
    return files


def _name(written: bytes) -> str:
    try:
        return unquoted(written)
    except ValueError:  # the stored file was edited
        return os.fsdecode(written)
