"""Which values are secret, and how they are kept out of what is stored."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from agentcompat.common.files import File
from agentcompat.sandbox.output import MASK

if TYPE_CHECKING:
    from agentcompat.git.change import Change

# Shorter values are placeholders such as "dummy", and masking them would garble honest text.
SHORTEST_SECRET = 7
_STOCK_WORDS = {"changeme", "default", "example", "password", "placeholder", "postgres", "testing"}

_SECRET_NAME = re.compile(
    r"(^|_|API)KEY($|_)|TOKEN($|_)|SECRET|PASSW|_PASS$|CREDENTIAL|AUTHORIZATION", re.IGNORECASE
)
_PLAIN_SETTING = re.compile(
    r".{0,11}|[A-Za-z]{0,14}|[\d.:]{0,15}|[a-z]{2}(-[a-z]+)+-?\d|https?://[\w.:-]+(/\w{0,12})*"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


def is_named_like_a_key(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def secret_values(passed: Mapping[str, str], written: Mapping[str, str]) -> Iterator[str]:
    """Among the variables passed from the host and those written in the contract."""
    for name, value in (*passed.items(), *written.items()):
        if value.startswith("/") and os.path.lexists(value):
            continue
        # Any two signs will do: from the host, named like a key, looks like no plain setting.
        if (name in passed) + is_named_like_a_key(name) + (not _PLAIN_SETTING.fullmatch(value)) >= 2:
            yield value
            yield from _URL_PASSWORD.findall(value)


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        whole = {value.strip() for value in values}
        # Output is read by the line, and most of it is JSON.
        lines = {line.strip() for value in whole for line in value.splitlines() if len(line) >= 32}
        forms = whole | lines | {json.dumps(value)[1:-1] for value in whole}
        kept = (form for form in forms if len(form) >= SHORTEST_SECRET and form.lower() not in _STOCK_WORDS)
        self.values = tuple(sorted(kept, key=lambda form: (-len(form), form)))

    def mask(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, MASK.decode())
        return text

    def replacements(self, change: "Change") -> dict[str, File | None]:
        """What to write and delete so that the change holds no secret that the start commit lacks."""
        replacements: dict[str, File | None] = {}
        for path, file in change.files().items() if self.values else ():
            if file is None:
                continue
            content, name = self._masked_content(file.content, path, change), self.mask(path)
            if name != path and path not in change.before:
                replacements |= {path: None, name: replace(file, content=content)}
            elif content != file.content:
                replacements[path] = replace(file, content=content)
        return replacements

    def _masked_content(self, content: bytes, path: str, change: "Change") -> bytes:
        for value in map(os.fsencode, self.values):
            if value in content:
                before = change.before.get(change.renames.get(path, path))
                # A value that the repository spells out is a fixture, and masking it would rewrite the code.
                if before is None or value not in before.content:
                    content = content.replace(value, MASK)
        return content
