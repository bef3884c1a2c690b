"""Read a contract, and the files that it names, as they are at the base commit."""

import errno
import os
from pathlib import Path

from agentcompat.common.files import SYMLINK, File
from agentcompat.common.text import listed
from agentcompat.config.globs import matches
from agentcompat.config.references import resolve
from agentcompat.config.sources import DISK
from agentcompat.git.start import Start

_MOST_LINKS = 16


class CommitReader:
    """Files that the commit lacks are read from disk: a new contract, or hidden tests that are kept out of git."""

    def __init__(self, checkout: Path, base: Start) -> None:
        self._checkout = checkout
        self._base = base
        self._overruled: dict[str, None] = {}

    def read(self, path: Path) -> File:
        for _ in range(_MOST_LINKS):
            name = self._name(path)
            if name is None or (file := self._base.tree.get(name)) is None:
                return DISK.read(path)
            if file.mode != SYMLINK:
                if not path.is_file() or path.read_bytes().splitlines() != file.content.splitlines():
                    self._overruled[name] = None
                return file
            path = resolve(path.parent, os.fsdecode(file.content))
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))

    def files_under(self, folder: Path) -> list[Path] | None:
        if (name := self._name(folder)) and name in self._base.tree:
            return None
        return self._committed(folder, "**") or DISK.files_under(folder)

    def find(self, folder: Path, pattern: str) -> list[Path]:
        return self._committed(folder, pattern) or DISK.find(folder, pattern)

    def notices(self) -> tuple[str, ...]:
        if not self._overruled:
            return ()
        return (
            f"Read {listed(self._overruled)} from the base commit {self._base.commit[:10]}: "
            "edits apply once they are part of it.",
        )

    def _committed(self, folder: Path, pattern: str) -> list[Path]:
        glob = self._name(resolve(folder, pattern))
        if glob is None:
            return []
        if not set(pattern) & set("*?["):
            return [self._checkout / glob] if glob in self._base.tree else []
        return sorted(self._checkout / path for path in self._base.tree.paths() if matches(path, [glob]))

    def _name(self, path: Path) -> str | None:
        return path.relative_to(self._checkout).as_posix() if path.is_relative_to(self._checkout) else None
