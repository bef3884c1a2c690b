"""The cached repositories that stand for URLs and scenario files."""

import re
from pathlib import Path

from agentcompat import __version__
from agentcompat.common.cache import disk_usage, hold, locked, read_sealed, remove, write_sealed
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError
from agentcompat.git.program import GitError, git
from agentcompat.git.repository import Repository, find_repository

_REMOTE_HEAD = "refs/agentcompat/head"


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def mirror(url: str, ref: str | None, *, trusted: bool = True) -> Repository:
    """A cached clone of the URL, fetched again unless it has `ref` as a full SHA.

    Only a `trusted` URL may be local.
    """
    cached = hold("mirrors", digest(without_credentials(url)))
    git_dir = cached.folder / "repository.git"
    with locked(cached.folder / "lock"):
        if not _is_whole(git_dir):
            remove(git_dir)
        before = disk_usage(git_dir)
        try:
            if not git_dir.exists():
                _clone(url, git_dir, trusted)
            elif not (ref and re.fullmatch("[0-9a-f]{40,64}", ref) and _open(git_dir).resolve(ref)):
                for stale in [*git_dir.glob("*.lock"), *git_dir.glob("refs/**/*.lock")]:
                    stale.unlink()
                _fetch(url, git_dir, trusted, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
                _fetch(url, git_dir, trusted, f"+HEAD:{_REMOTE_HEAD}", optional=True)
            if ref and (ref.startswith("refs/pull/") or not _open(git_dir).resolve(ref)):
                _fetch(url, git_dir, trusted, f"+{ref}:{_kept_as(ref)}", optional=True)
        except GitError as error:
            problem = f"cannot fetch {url}; check the URL and your git credentials\n{error.message}"
            raise ConfigError(without_credentials(problem)) from None
        _seal(git_dir)
        cached.grew(max(0, disk_usage(git_dir) - before))
    return Repository(git_dir, git_dir, _open(git_dir).object_format, url=url, cached=cached)


def _kept_as(ref: str) -> str:
    return ref if ref.startswith("refs/") else f"refs/{ref}" if "/" in ref else f"refs/agentcompat/{ref}"


def _open(git_dir: Path) -> Repository:
    return find_repository(git_dir) or Repository(git_dir, git_dir)


def _objects(git_dir: Path) -> dict[str, int]:
    files = [*git_dir.glob("objects/pack/pack-*"), *git_dir.glob("objects/??/*")]
    return {path.name: path.stat().st_size for path in files}


def _seal(git_dir: Path) -> None:
    write_sealed(git_dir.with_suffix(".seal"), _objects(git_dir))


def _is_whole(git_dir: Path) -> bool:
    sealed = read_sealed(git_dir.with_suffix(".seal"))
    if sealed is None or not sealed.items() <= _objects(git_dir).items():
        return False
    try:
        git("rev-list", "--quiet", "--objects", "--no-walk", "--all", "HEAD", "--", git_dir=git_dir)
    except GitError:
        return False
    return True


def _clone(url: str, git_dir: Path, trusted: bool) -> None:
    partial = git_dir.with_suffix(".partial")
    remove(partial)
    options = ("--quiet", "--bare", "--no-local", "--template=", "--origin=origin")
    git("clone", *options, "--", url, partial, as_user=True, env=_protocols(trusted))
    git("config", "--remove-section", "remote.origin", git_dir=partial)  # it holds the credentials
    if head := Repository(partial, partial).resolve("HEAD"):
        git("update-ref", _REMOTE_HEAD, head, git_dir=partial)
    git("symbolic-ref", "HEAD", _REMOTE_HEAD, git_dir=partial)
    partial.rename(git_dir)


def _fetch(url: str, git_dir: Path, trusted: bool, *refspecs: str, optional: bool = False) -> None:
    options = ["--quiet", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
    git(
        *("fetch", *options, "--no-prune" if optional else "--prune", "--", url, *refspecs),
        git_dir=git_dir,
        as_user=True,
        env=_protocols(trusted),
        statuses=(0, 1, 128) if optional else (0,),
    )


def _protocols(trusted: bool) -> dict[str, str]:
    return {} if trusted else {"GIT_PROTOCOL_FROM_USER": "0"}


def scenario_repository(path: Path) -> Repository:
    from agentcompat.config.scenario import load_scenario
    from agentcompat.git.history import build_history

    cached = hold("scenarios", digest(path.read_bytes(), __version__))
    git_dir = cached.folder / "repository.git"
    with locked(cached.folder / "lock"):
        if not _is_whole(git_dir):
            partial = git_dir.with_suffix(".partial")
            remove(git_dir)
            remove(partial)
            build_history(load_scenario(path), partial)
            partial.rename(git_dir)
            _seal(git_dir)
            cached.grew(disk_usage(git_dir))
    return Repository(git_dir, git_dir, cached=cached)
