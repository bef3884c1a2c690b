"""A patch as the page shows it: source first, and each file with its true size however much is cut."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from agentcompat.git.patch_files import FilePatch
from agentcompat.judge.dependencies.formats import format_of

_BUILT = re.compile(r"\.(min\.(js|css)|map|svg|snap|lock)$")
_MODE = re.compile(rb"^old mode (\d+)\nnew mode (\d+)", re.MULTILINE)
_MOST_GENERATED_BYTES = 4096


class FileExcerpt(NamedTuple):
    path: str
    added: int
    removed: int
    notes: Sequence[str]
    """Facts that the diff lines don't show, such as a rename or a mode change."""
    generated: bool
    hunks: str
    cut_lines: int


def in_reading_order(files: Sequence[FilePatch]) -> list[FilePatch]:
    return sorted(files, key=lambda file: (file.binary, _is_generated(file.path)))


def excerpts(files: Sequence[FilePatch], room: int) -> list[FileExcerpt]:
    """Source files share `room` bytes, and generated ones get what is left."""
    generated = [_is_generated(file.path) for file in files]
    source = fair_shares(
        [0 if skip else len(file.hunks) for file, skip in zip(files, generated, strict=True)], room
    )
    spare = min(_MOST_GENERATED_BYTES, (room - sum(source)) // max(1, sum(generated)))
    return [
        _excerpt(file, is_generated, spare if is_generated else share)
        for file, is_generated, share in zip(files, generated, source, strict=True)
    ]


def fair_shares(sizes: Sequence[int], room: int) -> list[int]:
    """Small items stay whole, and the large ones divide the rest equally."""
    shares = [0] * len(sizes)
    for done, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[index] = min(sizes[index], room // (len(sizes) - done))
        room -= shares[index]
    return shares


@lru_cache(maxsize=4096)
def _is_generated(path: str) -> bool:
    known = format_of(path)
    return bool(_BUILT.search(path)) or (known is not None and known.kind == "lockfile")


def _excerpt(file: FilePatch, generated: bool, room: int) -> FileExcerpt:
    kept = file.hunks if len(file.hunks) <= room else file.hunks[:room].rpartition(b"\n")[0]
    cut_lines = file.hunks.count(b"\n", len(kept)) + (bool(file.hunks) and not kept)
    endings = _line_endings(file.hunks)
    # Where the endings change, two lines would otherwise look the same.
    text = (kept.decode(errors="backslashreplace") + "\n").replace("\r\n", "^M\n" if endings else "\n")
    notes = [note for note in (*_header_notes(file), endings) if note]
    return FileExcerpt(file.path, file.added, file.removed, notes, generated, text[:-1], cut_lines)


def _header_notes(file: FilePatch) -> list[str | None]:
    mode = _MODE.search(file.header)
    return [
        "new file" * (b"\nnew file mode" in file.header),
        "deleted" * (b"\ndeleted file mode" in file.header),
        file.old_path and f"was {file.old_path}",
        mode and f"mode {mode[1].decode()} to {mode[2].decode()}",
        "binary" * file.binary,
    ]


def _line_endings(hunks: bytes) -> str | None:
    if b"\r" not in hunks:
        return None
    lines = hunks.split(b"\n")
    removed, added, context = (
        [line[1:] for line in lines if line[:1] == sign] for sign in (b"-", b"+", b" ")
    )
    old, new = ({line.endswith(b"\r") for line in side} for side in (removed or context, added))
    if not (old and new) or old == new:
        return None
    before, after = ("mixed" if len(side) > 1 else "CRLF" if True in side else "LF" for side in (old, new))
    only = [line.removesuffix(b"\r") for line in removed] == [line.removesuffix(b"\r") for line in added]
    return f"{'only ' * only}line endings change from {before} to {after} (^M marks CRLF)"
