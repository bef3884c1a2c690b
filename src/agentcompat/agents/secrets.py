"""Keep an attempt's secrets out of what is stored."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from agentcompat.common.credentials import is_placeholder, spellings
from agentcompat.config.task import Task
from agentcompat.sandbox.output import MASK

if TYPE_CHECKING:
    from agentcompat.git.change import Change


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self._secret_of: dict[str, str] = {}
        self.values: tuple[str, ...] = ()
        """Every spelling of every secret, the longest first."""
        self.add(values)

    def add(self, values: Iterable[str]) -> bool:
        """Add secrets, and return whether any of them is new."""
        known = self.values
        kept = (value for value in map(str.strip, values) if not is_placeholder(value))
        self._secret_of |= {spelling: secret for secret in kept for spelling in spellings(secret)}
        self.values = tuple(sorted(self._secret_of, key=lambda spelling: (-len(spelling), spelling)))
        return self.values != known

    def mask(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, MASK.decode())
        return text

    def masked_change(self, change: "Change", task: Task) -> tuple["Change", tuple[str, ...]]:
        """The change without our secrets, and the paths in which that made a difference.

        Files are masked, rather than the patch's text, so that it still applies and binary files count.
        """
        from agentcompat.git.change import Change

        written = {path: file for path, file in change.files().items() if file}
        leaked = [
            value
            for value in map(os.fsencode, self.values)
            if any(value in file.content or value in os.fsencode(path) for path, file in written.items())
            and not _is_fixture(value, change, task)
            and not _is_fixture(os.fsencode(self._secret_of[os.fsdecode(value)]), change, task)
        ]
        if not leaked:
            return change, ()

        def masked(content: bytes) -> bytes:
            for value in leaked:
                content = content.replace(value, MASK)
            return content

        files, altered = change.files(), []
        for path, file in written.items():
            name = path if path in change.before else os.fsdecode(masked(os.fsencode(path)))
            files[path] = None
            files[name] = replace(file, content=masked(file.content))
            if files[path] != file:
                altered.append(name)
        return Change(change.start, files, change.ignored), tuple(altered)


def _is_fixture(value: bytes, change: "Change", task: Task) -> bool:
    """A value that the task or the repository spells out is no secret, and a correct patch may need it."""
    texts = [os.fsencode(text) for text in (task.prompt, *task.verification.env.values())]
    files = [*task.hidden_tests.values(), *change.before.files(change.paths).values()]
    if any(value in text for text in texts) or any(file and value in file.content for file in files):
        return True
    # Git would take each line for a pattern of its own. Standard input keeps the value out of `ps`.
    search = ("grep", "--files-with-matches", "--fixed-strings", "-f", "-", change.start.commit)
    return b"\n" not in value and bool(change.start.repository.git(*search, stdin=value, statuses=(0, 1)))
