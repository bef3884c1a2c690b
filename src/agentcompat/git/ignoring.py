"""What is ignored: the start commit's ignore files decide, so no change can hide behind its own."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from agentcompat.common.files import SYMLINK
from agentcompat.git.program import fields, git, scratch_repository, terminated
from agentcompat.git.tree import Tree, parents

# Tools' own folders. Most carry a .gitignore of their own, so projects have no reason to list them.
ALWAYS_IGNORED = (
    ".agentcompat/",
    ".hypothesis/",
    ".mypy_cache/",
    ".pytest_cache/",
    ".ruff_cache/",
    "__pycache__/",
    "node_modules/",
)


def governing(tree: Tree, name: str, paths: Iterable[str]) -> dict[str, bytes]:
    """The files of this name, such as .gitignore, that have a say on any of the paths."""
    candidates = {name} | {f"{folder}/{name}" for path in paths for folder in parents(path)}
    return {
        path: file.content for path, file in tree.files(candidates).items() if file and file.mode != SYMLINK
    }


def ignored_among(tree: Tree, paths: Collection[str], personal: Path | None = None) -> set[str]:
    """Of paths that the tree lacks. A folder's ends in a slash. `personal` is a user's own ignore file."""
    if not paths:
        return set()
    with scratch_repository("sha1") as folder:
        for path, content in governing(tree, ".gitignore", (path.rstrip("/") for path in paths)).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        for path in paths:
            if path.endswith("/") and not os.path.lexists(folder / path.rstrip("/")):
                (folder / path).mkdir(parents=True)
        defaults = folder / ".git/defaults"
        own = personal.read_bytes() if personal and personal.is_file() else b""
        defaults.write_bytes("\n".join([*ALWAYS_IGNORED, ""]).encode() + own)
        asked = {f"./{path.rstrip('/')}": path for path in paths}  # a leading colon would be a pathspec's
        answer = git(
            *("-c", f"core.excludesFile={defaults}", "check-ignore", "--no-index", "--stdin", "-z"),
            cwd=folder,
            stdin=terminated(asked),
            env={"GIT_LITERAL_PATHSPECS": "0", "GIT_FLUSH": "0"},
            statuses=(0, 1),
        )
    return {asked[path] for path in fields(answer)}


def is_python_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
