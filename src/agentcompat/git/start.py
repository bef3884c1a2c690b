"""The commit that a task starts from, captured once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import counted, listed
from agentcompat.config.references import is_git_url
from agentcompat.git.mirror import mirror, scenario_repository, without_credentials
from agentcompat.git.repository import Repository, find_repository
from agentcompat.git.tree import CommitTree
from agentcompat.git.working import uncommitted_paths


@dataclass(frozen=True)
class Start:
    commit: str
    source: str
    """A folder, scenario file or URL, without credentials."""
    repository: Repository

    @property
    def checkout(self) -> Path | None:
        """The user's working tree."""
        return self.repository.checkout

    @cached_property
    def tree(self) -> CommitTree:
        return CommitTree(self.repository, self.commit)

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """What a user might expect in the workspace and will not find there."""
        notices = []
        if self.checkout and self.repository.resolve("HEAD") == self.commit:
            paths = uncommitted_paths(self.tree)
            if paths:
                notices.append(
                    f"Uncommitted changes to {counted(len(paths), 'path')} are left out ({listed(paths, 3)}): "
                    f"workspaces start from commit {self.commit[:10]}."
                )
        if absent := [path for path, tree in self.tree.submodules.items() if tree is None]:
            notices.append(
                f"Submodules whose commits are not at hand stay empty ({listed(absent)}); in a clone, "
                "`git submodule update --init --recursive` fetches them."
            )
        return tuple(notices)


def capture(repo: str, ref: str | None = None) -> Start:
    """`repo` is a git URL, a scenario file, or any folder of a repository. `ref` defaults to HEAD."""
    repository = _open(repo, ref)
    source = str(repository.checkout or without_credentials(repo))
    return Start(_resolve(repository, source, ref), source, repository)


def merge_base(repo: str, first: str, second: str) -> str:
    start = capture(repo, first)
    other = capture(repo, second).commit
    if base := start.repository.git("merge-base", start.commit, other, statuses=(0, 1)).decode().strip():
        return base
    raise ConfigError(f"{first} and {second} share no history in {start.source}{_deepen(start.repository)}")


def _open(repo: str, ref: str | None) -> Repository:
    path = Path(repo)
    if is_git_url(repo):
        return mirror(repo, ref)
    if path.is_file():
        return scenario_repository(path)
    if not path.is_dir():
        raise ConfigError(f"{repo} does not exist; `repo` takes a folder, a git URL or a scenario file")
    if repository := find_repository(path):
        return repository
    raise ConfigError(
        f"{repo} is not in a git repository; run `git init` and commit, or name one with --repo"
    )


def _resolve(repository: Repository, source: str, ref: str | None) -> str:
    if commit := repository.resolve(ref or "HEAD"):
        return commit
    if ref in (None, "HEAD"):
        raise ConfigError(f"{source} has no commit yet; commit the files to start from")
    advice = _deepen(repository) or "; check the name, or fetch it"
    raise ConfigError(f"{source} has no commit, branch or tag {ref!r}{advice}")


def _deepen(repository: Repository) -> str:
    advice = "; it is a shallow clone, so run `git fetch --unshallow` (in GitHub Actions, set fetch-depth: 0)"
    return advice if repository.shallow() else ""
