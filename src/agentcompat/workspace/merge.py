"""A three-way merge of one file."""

from pathlib import Path

from agentcompat.common.files import EXECUTABLE, REGULAR, File
from agentcompat.common.temporary import temporary_folder
from agentcompat.git.program import git


def merge_edit(before: File | None, after: File | None, onto: File | None) -> File | None:
    """Apply the edit from `before` to `after` to the file `onto`. In a conflict, `after` wins."""
    if after == before:
        return onto
    if not (before and after and onto) or onto in (before, after):
        return after
    versions = {"onto": onto, "before": before, "after": after}
    if any(file.mode not in (REGULAR, EXECUTABLE) or b"\0" in file.content for file in versions.values()):
        return after
    with temporary_folder() as folder:
        for name, file in versions.items():
            Path(folder, name).write_bytes(file.content)
        merged = git("merge-file", "--stdout", "--theirs", *versions, cwd=folder)
    return File(merged, onto.mode if after.mode == before.mode else after.mode)
