"""The one way we run git. It ignores the user's settings, and any setting that would run a program."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.common.temporary import temporary_folder

_SETTINGS = {
    "core.attributesFile": os.devnull,
    "core.excludesFile": os.devnull,
    "core.fsmonitor": "false",
    "core.fsync": "none",
    "core.hooksPath": os.devnull,
    "core.preloadIndex": "false",  # its twenty threads cost more than they save on a small machine
    "fastimport.unpackLimit": "0",
    "gc.auto": "0",
    "log.showSignature": "false",
    "protocol.allow": "never",  # or a partial clone would fetch into the user's repository
    "safe.directory": "*",
}
_ENVIRONMENT = {
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
    "GIT_CONFIG_COUNT": str(len(_SETTINGS)),
    **{f"GIT_CONFIG_KEY_{number}": key for number, key in enumerate(_SETTINGS)},
    **{f"GIT_CONFIG_VALUE_{number}": value for number, value in enumerate(_SETTINGS.values())},
}
# Set within hooks, where they would point git at another repository.
_LOCATIONS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}


class GitError(InfraError):
    """Git failed. The message holds what it said."""


def git(
    *arguments: str | Path,
    git_dir: Path | None = None,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    statuses: Iterable[int] = (0,),
    as_user: bool = False,
) -> bytes:
    """Standard output. `as_user` keeps the user's settings and credentials, for talking to a remote."""
    if as_user:
        inherited = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
        environment = inherited | {"GIT_TERMINAL_PROMPT": "0"}
    else:
        environment = {"PATH": os.environ.get("PATH", os.defpath), **_ENVIRONMENT}
    if git_dir:
        environment["GIT_DIR"] = str(git_dir)
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=cwd, env={**environment, **(env or {})}, input=stdin, capture_output=True
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise InfraError("not_installed", "git is not on PATH; install git 2.32 or later") from None
    if done.returncode not in statuses:
        said = done.stderr[-2000:].decode(errors="replace").strip()
        raise GitError("setup", f"git: {said or f'exit status {done.returncode}'}")
    return done.stdout


def fields(output: bytes) -> list[str]:
    """What git printed with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def terminated(items: Iterable[str]) -> bytes:
    """What git reads with -z."""
    return os.fsencode("".join(f"{item}\0" for item in items))


def quoted(path: str) -> bytes:
    """Quote a path for `git fast-import`."""
    return b'"%s"' % re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], os.fsencode(path))


def create_git_dir(git_dir: Path, object_format: str, alternates: Iterable[Path] = ()) -> None:
    """An empty repository, made without starting a process."""
    (git_dir / "objects/info").mkdir(parents=True)
    (git_dir / "refs").mkdir()
    (git_dir / "HEAD").write_text("ref: refs/heads/main\n")
    version = "0" if object_format == "sha1" else f"1\n[extensions]\n\tobjectformat = {object_format}"
    (git_dir / "config").write_text(f"[core]\n\trepositoryformatversion = {version}\n")
    if lines := "".join(f"{folder}\n" for folder in alternates):
        (git_dir / "objects/info/alternates").write_bytes(os.fsencode(lines))


@contextmanager
def scratch_repository(object_format: str, alternates: Iterable[Path] = ()) -> Iterator[Path]:
    """An empty working tree whose repository reads the given object folders and writes only its own."""
    with temporary_folder() as folder:
        create_git_dir(folder / ".git", object_format, alternates)
        yield folder
