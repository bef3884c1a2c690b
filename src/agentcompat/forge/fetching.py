"""Bring a watched repository's commits into the cache, from the configured forge alone."""

from agentcompat.common.cache import disk_usage, hold, locked, remove
from agentcompat.common.digest import digest
from agentcompat.forge.client import Forge
from agentcompat.forge.transport import ForgeError
from agentcompat.git.program import GitError, create_git_dir, git
from agentcompat.git.repository import Repository

_BRANCHES, _PULLS = "+refs/heads/*:refs/heads/*", "+refs/pull/*/head:refs/pull/*/head"
_OPTIONS = (
    *("--quiet", "--prune", "--no-tags", "--update-head-ok"),
    *("--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"),
)


class CachedClone:
    """A watched repository in the cache.

    Git is given only full SHAs and our own refspecs, never a name from a payload.
    """

    def __init__(self, forge: Forge, repo: str, object_format: str = "sha1") -> None:
        self._forge, self._url = forge, forge.git_url(repo)
        self._cached = hold("mirrors", digest("watched", self._url.lower(), object_format))
        git_dir = self._cached.folder / "repository.git"
        self.repository = Repository(git_dir, git_dir, object_format, url=self._url, cached=self._cached)
        with locked(self._cached.folder / "lock"):
            if not (git_dir / "config").exists():
                remove(git_dir)
                create_git_dir(git_dir, object_format)

    def fetch_commit(self, sha: str) -> bool:
        """Fetch a commit by SHA, which also works after a force-push or the branch's deletion.

        False if the forge has lost it.
        """
        kept = f"refs/agentcompat/{sha}"  # written last, so it vouches for the whole history
        if self.repository.resolve(kept):
            return True
        try:
            self._fetch(f"+{sha}:{kept}")
        except ForgeError:  # some servers give out only what a ref points to
            self._fetch(_BRANCHES, _PULLS)
        return self.repository.resolve(sha) == sha

    def fetch_start(self, ref: str | None = None) -> str | None:
        """The commit that a contract's ref names now: by default, the default branch's."""
        self._fetch("+HEAD:refs/agentcompat/head", "+refs/tags/*:refs/tags/*", _BRANCHES)
        return self.repository.resolve("refs/agentcompat/head" if ref in (None, "HEAD") else str(ref))

    def _fetch(self, *refspecs: str) -> None:
        git_dir, environment = self.repository.git_dir, self._forge.git_environment(self._url)
        with locked(self._cached.folder / "lock"):
            for stale in [*git_dir.glob("*.lock"), *git_dir.glob("refs/**/*.lock")]:  # left by a kill
                stale.unlink()
            before = disk_usage(git_dir)
            try:
                git("fetch", *_OPTIONS, "--", self._url, *refspecs, git_dir=git_dir, env=environment)
            except GitError as error:
                advice = "check that GITHUB_TOKEN has the `repo` scope or the permission Contents: read"
                said = self._forge.redacted(error.message)
                raise ForgeError(f"cannot fetch {self._url}; {advice}\n{said}") from None
            self._cached.grew(max(0, disk_usage(git_dir) - before))
