"""Follow the paths that a file names, noting those that lead nowhere."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from agentcompat.common.files import File
from agentcompat.config.document import Document, Location, shown
from agentcompat.config.sources import FileReader

# As for git, a colon before any slash makes an address: https://host/path, user@host:path or host:path.
_GIT_URL = re.compile(r"(?![A-Za-z]:[\\/])[^/]+:")


def resolve(folder: Path, written: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(written.replace("\\", "/"))))  # noqa: PTH111


def is_git_url(repo: str) -> bool:
    return bool(_GIT_URL.match(repo))


def resolve_repo(folder: Path, written: str) -> str:
    return written if is_git_url(written) else str(resolve(folder, written))


class References:
    def __init__(self, document: Document, sources: FileReader, within: Location = ()) -> None:
        self.document = document
        self.sources = sources
        self.folder = document.path.parent
        self.followed: list[Path] = []
        self._within = within

    def note(self, location: Location, message: str) -> None:
        self.document.note((*self._within, *location), message)

    def repo(self, written: str | None) -> str | None:
        if written is None:
            return None
        repo = resolve_repo(self.folder, written)
        if not is_git_url(repo) and not Path(repo).exists():
            self.note(["repo"], f"{repo} does not exist; name a folder, a git URL or a scenario file")
        return repo

    def file(self, location: Location, written: str) -> File | None:
        path = resolve(self.folder, written)
        self.followed.append(path)
        return self._read(location, path)

    def files(self, location: Location, written: Mapping[str, str]) -> dict[str, File]:
        """From workspace paths and their sources, which may be folders, to each path's content."""
        files = {}
        for target, source in written.items():
            origin = resolve(self.folder, source)
            self.followed.append(origin)
            members = self.sources.files_under(origin)
            if members == []:
                self.note((*location, target), f"{shown(origin)} is an empty folder; put the files in it")
            if members is None and target == ".":
                self.note((*location, target), "give the file's own path in the workspace")
            for path in [origin] if members is None else members:
                if file := self._read((*location, target), path):
                    files[Path(target, path.relative_to(origin)).as_posix()] = file
        return files

    def _read(self, location: Location, path: Path) -> File | None:
        try:
            return self.sources.read(path)
        except OSError as error:
            self.note(location, f"cannot read {shown(path)} ({error.strerror}); paths start from this file")
            return None
