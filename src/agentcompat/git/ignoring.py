"""Which files are ignored. A patch may un-ignore a path, but its own .gitignore edits cannot hide one."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from agentcompat.common.files import SYMLINK
from agentcompat.git.disk import read_from_disk
from agentcompat.git.program import fields, git, scratch_repository, terminated
from agentcompat.git.tree import EditedTree, Tree, parents

# Tools' own folders. Most carry a .gitignore of their own, so projects have no reason to list them.
ALWAYS_IGNORED = (
    ".agentcompat/",
    ".aider.tags.cache.*/",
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


def still_ignored(tree: Tree, root: Path, changed: Collection[str], new: Collection[str]) -> set[str]:
    """The `new` paths that are ignored both at the start commit and after the `changed` files under `root`."""
    ignored = ignored_among(tree, new)
    lists = [path for path in changed if path.rpartition("/")[2] == ".gitignore" and path not in ignored]
    return ignored_among(EditedTree(tree, read_from_disk(root, lists)), ignored) if lists else ignored


def ignored_among(tree: Tree | None, paths: Collection[str]) -> set[str]:
    """Which of these untracked paths are ignored.

    Folders end in a slash. With no tree, only tools' own folders are.
    """
    if not paths:
        return set()
    with scratch_repository("sha1") as folder:
        lists = governing(tree, ".gitignore", (path.rstrip("/") for path in paths)) if tree else {}
        for path, content in lists.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        for path in paths:
            if path.endswith("/") and not os.path.lexists(folder / path.rstrip("/")):
                (folder / path).mkdir(parents=True)
        defaults = folder / ".git/defaults"
        defaults.write_text("\n".join([*ALWAYS_IGNORED, ""]))
        return check_ignore(paths, defaults, cwd=folder, env={})


def check_ignore(
    paths: Iterable[str], excludes: Path, *, cwd: Path | None, env: Mapping[str, str]
) -> set[str]:
    """Ask git which of the paths it ignores in a working tree, with `excludes` as the user's own rules."""
    asked = {f"./{path.rstrip('/')}": path for path in paths}  # a leading colon would be a pathspec's
    answer = git(
        *("-c", f"core.excludesFile={excludes}", "check-ignore", "--no-index", "--stdin", "-z"),
        cwd=cwd,
        stdin=terminated(asked),
        env={**env, "GIT_LITERAL_PATHSPECS": "0", "GIT_FLUSH": "0"},
        statuses=(0, 1),
    )
    return {asked[path] for path in fields(answer)}


def is_python_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
