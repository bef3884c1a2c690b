"""The content behind Git LFS pointers, taken from the source's own store."""

import hashlib
import re
import shutil
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.common.files import File, Files
from agentcompat.git.mirror import without_credentials
from agentcompat.git.program import GitError, git
from agentcompat.git.tree import CommitTree

LARGEST_POINTER = 1024
_POINTER = re.compile(rb"version https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n")


def pointed_at(content: bytes) -> str | None:
    """The SHA-256 of the real content, where this is a pointer."""
    found = _POINTER.fullmatch(content) if len(content) <= LARGEST_POINTER else None
    return found[1].decode() if found else None


def find_content(tree: CommitTree, path: str, sha: str) -> Path | None:
    for repository in tree.repositories():
        stored = repository.common_dir / "lfs/objects" / sha[:2] / sha[2:4] / sha
        if stored.is_file():
            return stored
    checkout = tree.repository.checkout
    if checkout and (checkout / path).is_file():
        with (checkout / path).open("rb") as file:
            return checkout / path if hashlib.file_digest(file, "sha256").hexdigest() == sha else None
    return None


def with_contents(tree: CommitTree, files: Files) -> dict[str, File | None]:
    """The files, with each LFS pointer replaced by its content where that is available."""
    filled = dict(files)
    for path, file in files.items():
        if file and (sha := pointed_at(file.content)) and (large := find_content(tree, path, sha)):
            filled[path] = File(large.read_bytes(), file.mode)
    return filled


def is_checked_out_as_pointer(tree: CommitTree, path: str, sha: str) -> bool:
    checkout = tree.repository.checkout
    if not checkout or not (checkout / path).is_file():
        return False
    with (checkout / path).open("rb") as file:
        return pointed_at(file.read(LARGEST_POINTER + 1)) == sha


def fetch_content(tree: CommitTree) -> None:
    """Fetch the LFS files into our mirror. A user's own repository is left as it is."""
    repository = tree.repository
    if not repository.url:
        return
    if not shutil.which("git-lfs"):
        raise InfraError("not_installed", "the repository uses Git LFS; install git-lfs")
    # The setting goes by the environment, so that no credential is written to disk.
    remote = ("--config-env", "remote.origin.url=AGENTCOMPAT_REMOTE")
    try:
        git(
            *(*remote, "lfs", "fetch", "origin", tree.commit),
            git_dir=repository.git_dir,
            cwd=repository.git_dir,
            env={"AGENTCOMPAT_REMOTE": repository.url, **repository.variables},
            as_user=True,
        )
    except GitError as error:
        raise InfraError("setup", without_credentials(f"cannot fetch the LFS files: {error}")) from None
