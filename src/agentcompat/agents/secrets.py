"""Keep an attempt's secrets out of what is stored."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from agentcompat.common.credentials import is_placeholder
from agentcompat.common.files import File
from agentcompat.sandbox.output import MASK

if TYPE_CHECKING:
    from agentcompat.git.change import Change


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        whole = {value.strip() for value in values}
        # Output is read by the line, and most of it is JSON.
        lines = {line.strip() for value in whole for line in value.splitlines() if len(line) >= 32}
        forms = whole | lines | {json.dumps(value)[1:-1] for value in whole}
        kept = (form for form in forms if not is_placeholder(form))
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
