"""The files that an agent left lying about."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from agentcompat.git.patch_files import FilePatch

_LEFTOVER = re.compile(r"(\.(bak|backup|log|old|orig|rej|swp|tmp)|~|nohup\.out)$")
_SCRATCH_WORD = re.compile(
    r"(?<![a-z])(debug|notes?|out|output|plan|repro(duce|duction|ducer)?|scratch|summary|te?mp|verify)(?![a-z])"
)


def stray_files(files: Sequence[FilePatch], prompt: str) -> tuple[str, ...]:
    """New files that look like scratch work, and that neither the prompt nor the rest of the patch names."""
    added = {file.path for file in files if b"\nnew file mode " in file.header}
    changed = [PurePosixPath(file.path) for file in files if file.path not in added]
    # Where the work was done inside folders, a script or a note at the top is no part of it.
    nested = bool(changed) and all(len(path.parts) > 1 for path in changed)
    loose_types = {".md", ".sh", ".txt", *(path.suffix for path in changed)} - {""} if nested else set()

    def looks_stray(path: PurePosixPath) -> bool:
        loose = path.suffix in loose_types or _SCRATCH_WORD.search(path.stem.lower())
        return bool(_LEFTOVER.search(path.name) or (len(path.parts) == 1 and loose))

    candidates = {path for path in added if looks_stray(PurePosixPath(path))}
    if not candidates:
        return ()
    lines = (
        line for file in files if file.path not in candidates for line in re.findall(rb"\n\+(.*)", file.hunks)
    )
    code = b"\n".join(lines).decode(errors="replace")
    names, words = set(re.findall(r"[\w.-]*\w", f"{code}\n{prompt}")), set(re.findall(r"[\w-]+", code))

    def is_named(path: PurePosixPath) -> bool:
        # Code imports a module without its suffix.
        return path.name in names or (path.stem in words and not _LEFTOVER.search(path.name))

    return tuple(sorted(path for path in candidates if not is_named(PurePosixPath(path))))
