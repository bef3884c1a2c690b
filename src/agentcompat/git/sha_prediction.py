"""A scenario's SHAs, computed from git's object format without running git.

This shares no logic with `history`, so that agreement between the two is evidence.
"""

import hashlib
from bisect import bisect_left
from itertools import zip_longest

from agentcompat.common.errors import ScenarioError
from agentcompat.config.scenario import Scenario

_AUTHOR = "agenteval <agenteval@users.noreply.github.com>"


class _Folder:
    """A tree object's entries, kept in git's order so that a change costs no sorting."""

    def __init__(self) -> None:
        self.keys: list[bytes] = []  # git sorts a folder's name as if it ended in a slash
        self.entries: list[bytes] = []

    def put(self, key: bytes, entry: bytes | None) -> None:
        start = bisect_left(self.keys, key)
        end = start + (self.keys[start : start + 1] == [key])
        self.keys[start:end] = [key] if entry else []
        self.entries[start:end] = [entry] if entry else []

    def object_id(self) -> bytes:
        return _object_id(b"tree", b"".join(self.entries))


def predict_history(scenario: Scenario) -> list[str]:
    """Each commit's SHA, oldest first. Only the folders that a commit touches are hashed again."""
    folders: dict[tuple[bytes, ...], _Folder] = {(): _Folder()}
    shas: list[str] = []
    for commit in scenario.commits:
        touched = set()
        for edit in commit.files:
            *parents, name = edit.path.encode().split(b"/")
            for depth in range(1, len(parents) + 1):
                touched.add(place := tuple(parents[:depth]))
                folders.setdefault(place, _Folder())
            entry = None
            if edit.content is not None:
                mode = b"100755" if edit.executable else b"100644"
                entry = b"%s %s\0%s" % (mode, name, _object_id(b"blob", edit.content.encode()))
            folders[tuple(parents)].put(name, entry)
        for place in sorted(touched, key=len, reverse=True):
            folder = folders[place]
            entry = b"40000 %s\0%s" % (place[-1], folder.object_id()) if folder.entries else None
            folders[place[:-1]].put(place[-1] + b"/", entry)
        signature = f"{_AUTHOR} {commit.author_date.timestamp():.0f} +0000"
        parent = f"parent {shas[-1]}\n" if shas else ""
        headers = f"tree {folders[()].object_id().hex()}\n{parent}author {signature}\ncommitter {signature}\n"
        shas.append(_object_id(b"commit", f"{headers}\n{commit.message}".encode()).hex())
    return shas


def confirm_prediction(scenario: Scenario, built: list[str]) -> list[str]:
    """The SHAs that git built, provided that they are the predicted ones."""
    for number, (predicted, actual) in enumerate(zip_longest(predict_history(scenario), built), 1):
        if predicted != actual:
            raise ScenarioError(
                f"git built commit {number} of {scenario.name} as {actual}, not the predicted {predicted}; "
                "please report this, with the output of `git --version`"
            )
    return built


def _object_id(kind: bytes, body: bytes) -> bytes:
    return hashlib.sha1(b"%s %d\0%s" % (kind, len(body), body), usedforsecurity=False).digest()
