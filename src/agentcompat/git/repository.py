"""A repository that we read and never write to."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from agentcompat import __version__
from agentcompat.common.cache import CacheEntry, hold
from agentcompat.common.digest import digest
from agentcompat.git.program import GitError, git


@dataclass(frozen=True)
class Repository:
    git_dir: Path
    common_dir: Path
    """Differs from `git_dir` in a linked worktree."""
    object_format: str = "sha1"
    checkout: Path | None = None
    url: str | None = field(default=None, repr=False)
    """What a mirror was fetched from. It may hold credentials."""
    cached: CacheEntry | None = field(default=None, repr=False, compare=False)
    additions: CacheEntry | None = field(default=None, repr=False)
    """Holds commits of our own making, which are read as if they were the repository's."""

    @property
    def objects(self) -> Path:
        return (self.additions.folder / "additions" if self.additions else self.common_dir) / "objects"

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables that git needs to find all its objects."""
        return {"GIT_OBJECT_DIRECTORY": str(self.objects)} if self.additions else {}

    def cache(self) -> CacheEntry:
        """Where its workspaces are kept."""
        return hold("workspaces", digest(__version__, self.common_dir))

    def git(self, *arguments: str, stdin: bytes = b"", statuses: tuple[int, ...] = (0,)) -> bytes:
        folder = self.git_dir
        return git(*arguments, git_dir=folder, cwd=folder, stdin=stdin, env=self.variables, statuses=statuses)

    def resolve(self, ref: str) -> str | None:
        """The commit that a branch, tag or SHA names."""
        asked = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return self.git(*asked, statuses=(0, 1, 128)).decode().strip() or None

    def shallow(self) -> list[str]:
        """The commits whose parents a shallow clone lacks."""
        path = self.common_dir / "shallow"
        return path.read_text().split() if path.exists() else []


def find_repository(folder: Path) -> Repository | None:
    """The repository that holds the folder."""
    questions = "--git-dir --git-common-dir --show-object-format --is-inside-work-tree --show-cdup"
    try:
        answers = git("rev-parse", "--path-format=absolute", *questions.split(), cwd=folder)
    except GitError as error:
        if "not a git repository" in error.message:
            return None
        raise
    git_dir, common_dir, object_format, inside, *up = os.fsdecode(answers).split("\n")
    checkout = (folder / up[0]).resolve() if inside == "true" else None
    return Repository(Path(git_dir), Path(common_dir), object_format, checkout)
