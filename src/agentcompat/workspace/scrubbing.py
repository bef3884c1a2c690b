"""Erase the tokens that `setup` was given from the files that it leaves, since agents get those files."""

import mmap
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agentcompat.common import credentials
from agentcompat.common.credentials import looks_random
from agentcompat.git.disk import walk
from agentcompat.workspace.snapshot import HOME, TREE, readable

# A password made of words may also be a word in a package's code. So it is erased only as deep as
# settings lie: .venv/pip.conf, ~/.config/pip/pip.conf.
_SETTINGS_DEPTH = {TREE: 2, HOME: 3}


@contextmanager
def scrubbed(slot: Path, secrets: Iterable[str]) -> Iterator[None]:
    """On leaving, overwrite each copy of a secret that has appeared. Files keep their size and time."""
    spellings = {os.fsencode(each) for secret in secrets for each in credentials.spellings(secret)}
    if not spellings:
        yield
        return
    committed = set(_occurrences(slot, spellings))
    try:
        yield
    finally:
        for path, spelling in set(_occurrences(slot, spellings)) - committed:
            _overwrite(f"{slot}/{path}", spelling)
        _rename_paths(slot, [os.fsdecode(each) for each in spellings if looks_random(os.fsdecode(each))])


def _paths(slot: Path) -> Iterator[str]:
    def enter(folder: str) -> bool:
        readable(f"{slot}/{folder}", os.lstat(f"{slot}/{folder}"))
        return True

    for top in (TREE, HOME):
        yield from walk(slot, top, enter)


def _occurrences(slot: Path, spellings: set[bytes]) -> Iterator[tuple[str, bytes]]:
    distinctive = {each for each in spellings if looks_random(os.fsdecode(each))}
    for path in _paths(slot):
        full = f"{slot}/{path}"
        status = os.lstat(full)
        if stat.S_ISREG(status.st_mode) and status.st_size:
            readable(full, status)
            sought = spellings if path.count("/") <= _SETTINGS_DEPTH[path.partition("/")[0]] else distinctive
            with open(full, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
                yield from ((path, each) for each in sought if content.find(each) >= 0)


def _overwrite(path: str, spelling: bytes) -> None:
    status = os.stat(path)
    os.chmod(path, 0o600)
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        at = -len(spelling)
        while (at := content.find(spelling, at + len(spelling))) >= 0:
            content[at : at + len(spelling)] = b"x" * len(spelling)
    os.chmod(path, stat.S_IMODE(status.st_mode))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _rename_paths(slot: Path, secrets: list[str]) -> None:
    """Some package caches name their folders after the address that they fetched, and link to those."""

    def erased(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "x" * len(secret))
        return text

    for top in (TREE, HOME):
        for parent, folders, files in os.walk(slot / top, topdown=False):
            for name in folders + files:
                path = f"{parent}/{name}"
                if os.path.islink(path) and (target := os.readlink(path)) != erased(target):
                    os.unlink(path)
                    os.symlink(erased(target), path)
                if name != erased(name):
                    os.rename(path, f"{parent}/{erased(name)}")
