"""The files of a stored patch, and which of them the agent left lying about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from agentcompat.git.patches import unquoted

_LEFTOVER = re.compile(r"(\.(bak|backup|log|old|orig|rej|swp|tmp)|~|nohup\.out)$")
_SCRATCH_WORD = re.compile(
    r"(?<![a-z])(debug|notes?|out|output|plan|repro(duce|duction|ducer)?|scratch|summary|te?mp|verify)(?![a-z])"
)


@dataclass(frozen=True)
class PatchedFile:
    path: PurePosixPath
    added: bool
    diff: bytes


def files_in_patch(patch: bytes) -> list[PatchedFile]:
    files = []
    for diff in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        names = diff.partition(b"\n")[0]
        header = diff.partition(b"\n@@ ")[0]
        if renamed := re.search(rb"\n(?:rename|copy) to (.+)", header):
            path = unquoted(renamed[1])
        else:  # the same path twice, so its own spaces cannot mislead
            path = unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")
        files.append(PatchedFile(PurePosixPath(path), b"\nnew file mode " in header, diff))
    return files


def stray_files(files: Sequence[PatchedFile], prompt: str) -> tuple[str, ...]:
    """New files that look like scratch work, and that neither the prompt nor the rest of the patch names."""
    changed = [file.path for file in files if not file.added]
    # Where the work was done inside folders, a script or a note at the top is no part of it.
    nested = bool(changed) and all(len(path.parts) > 1 for path in changed)
    loose_types = {".md", ".sh", ".txt", *(path.suffix for path in changed)} - {""} if nested else set()

    def looks_stray(path: PurePosixPath) -> bool:
        loose = path.suffix in loose_types or _SCRATCH_WORD.search(path.stem.lower())
        return bool(_LEFTOVER.search(path.name) or (len(path.parts) == 1 and loose))

    suspects = {file.path for file in files if file.added and looks_stray(file.path)}
    if not suspects:
        return ()
    rest = b"\n".join(
        b"\n".join(re.findall(rb"\n\+(.*)", file.diff)) for file in files if file.path not in suspects
    )
    in_code = _names(rest.decode(errors="replace"))
    named = in_code | _names(prompt)
    # Code imports a module by its name alone.
    return tuple(
        sorted(
            str(path)
            for path in suspects
            if path.name not in named and (_LEFTOVER.search(path.name) or path.stem not in in_code)
        )
    )


def _names(text: str) -> set[str]:
    return {*re.findall(r"[\w.-]*\w", text), *re.findall(r"\w+", text)}
