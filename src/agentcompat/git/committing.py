"""Commit a change, in a repository of our own that shares another's objects."""

import os
import time
from pathlib import Path

from agentcompat.common.files import Files
from agentcompat.git.patches import file_commands
from agentcompat.git.program import git, quoted, scratch_repository, terminated
from agentcompat.git.tree import CommitTree, parents


def commit_in_checkout(root: Path, tree: CommitTree, files: Files) -> None:
    """Commit files that are on disk already, on a detached HEAD. The checkout's own settings are never read."""
    git_dir = root / ".git"
    parts = [git_dir, *(git_dir / name for name in ("HEAD", "index", "objects"))]
    if not files or any(part.is_symlink() or not part.exists() for part in parts):
        return  # `setup` has taken the repository apart
    head = (git_dir / "HEAD").read_text().strip()
    if head.startswith("ref: "):  # `setup` made a branch
        head = git("rev-parse", "HEAD", git_dir=git_dir).decode().strip()
    files = _outside_submodules(tree, files)
    places = {"GIT_OBJECT_DIRECTORY": str(git_dir / "objects"), "GIT_INDEX_FILE": str(git_dir / "index")}
    with scratch_repository(tree.repository.object_format) as folder:
        (git_dir / "HEAD").write_text(_commit(folder, head, files, places) + "\n")
        # Date the index ahead, or git would rehash every file that is as new as it. We know which files changed.
        os.utime(git_dir / "index", (soon := time.time() + 2, soon))
        # A file that took the place of a folder has removed what was in it.
        paths = (path for path in files if not any(files.get(above) for above in parents(path)))
        git(
            *("--work-tree", root, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
            git_dir=folder / ".git",
            cwd=root,
            stdin=terminated(sorted(paths, key=lambda path: files[path] is not None)),
            env=places,
        )


def tree_id(tree: CommitTree, files: Files) -> str:
    """Git's name for the tree with these files, which any commit of it will have."""
    if not files:
        return tree.repository.git("rev-parse", f"{tree.commit}^{{tree}}").decode().strip()
    with scratch_repository(tree.repository.object_format, tree.object_folders()) as folder:
        commit = _commit(folder, tree.commit, files, {})
        return git("rev-parse", f"{commit}^{{tree}}", cwd=folder).decode().strip()


def _outside_submodules(tree: CommitTree, files: Files) -> Files:
    return {path: file for path, file in files.items() if tree.submodules.keys().isdisjoint(parents(path))}


def _commit(folder: Path, parent: str, files: Files, env: dict[str, str]) -> str:
    message = b"The change that is being judged\n"
    stream = [
        b"commit refs/heads/main\ncommitter agent <agent@agentcompat.invalid> now\n",
        b"data %d\n%sfrom %s\n" % (len(message), message, os.fsencode(parent)),
        *(b"D %s\n" % quoted(path) for path, file in files.items() if file is None),
        *file_commands(files),
    ]
    importing = ("-c", "pack.compression=0", "fast-import", "--quiet", "--date-format=now")
    git(*importing, cwd=folder, stdin=b"".join(stream), env=env)
    return (folder / ".git/refs/heads/main").read_text().strip()
