"""Where a submodule's commits are to be found."""

import posixpath
from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.git.mirror import mirror
from agentcompat.git.program import fields
from agentcompat.git.repository import Repository, find_repository


def find_submodule(parent: Repository, parent_commit: str, path: str, commit: str) -> Repository | None:
    """The repository with a submodule's commit.

    For a local parent the user must have fetched it; for a URL we fetch it.
    """
    name, url = declared(parent, parent_commit).get(path, (path, None))
    folders = [parent.git_dir / "modules" / name, parent.common_dir / "modules" / name]
    if parent.checkout and (parent.checkout / path / ".git").exists():
        folders.insert(0, parent.checkout / path)
    for folder in filter(Path.is_dir, folders):
        found = find_repository(folder)
        if found and found.common_dir != parent.common_dir and found.resolve(commit):
            return found
    if not parent.url or not url:
        return None
    base = parent.url
    if url.startswith(("./", "../")):
        scheme, separator, rest = base.partition("://" if "://" in base else ":")
        url = scheme + separator + _joined(rest, url)
    try:
        # A remote repository must not make us read one on this machine.
        found = mirror(url, commit, trusted=base.startswith("file://"))
    except ConfigError:  # old commits often name servers that are gone; the start's notices say so
        return None
    return found if found.resolve(commit) else None


def _joined(base: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(base, relative))


def declared(repository: Repository, commit: str) -> dict[str, tuple[str, str | None]]:
    """Each path's name and URL in .gitmodules."""
    listing = repository.git("config", "-z", "--list", f"--blob={commit}:.gitmodules", statuses=(0, 1, 128))
    settings = dict(setting.partition("\n")[::2] for setting in fields(listing))
    names = [
        key.removeprefix("submodule.").removesuffix(".path") for key in settings if key.endswith(".path")
    ]
    return {
        settings[f"submodule.{name}.path"]: (name, settings.get(f"submodule.{name}.url"))
        for name in names
        if f"submodule.{name}.path" in settings and ".." not in name.split("/") and not name.startswith("/")
    }
