"""Read JSON from other programs, whatever is missing from it or odd about it."""

import json
import re
from collections.abc import Iterable
from typing import Any


class LooseJson:
    """A JSON value. Asking for a part that is absent, or of another type, gives an empty answer."""

    def __init__(self, value: object = None) -> None:
        self.value = value

    @classmethod
    def parse(cls, text: bytes | str) -> "LooseJson":
        try:
            return cls(json.loads(text.decode(errors="replace") if isinstance(text, bytes) else text))
        except (ValueError, RecursionError):
            return cls()

    @classmethod
    def parse_file(cls, content: bytes) -> "LooseJson":
        """A CLI's settings, which may have a byte order mark and lines of comment."""
        return cls.parse(re.sub(r"(?m)^[ \t]*//.*", "", content.decode("utf-8-sig", errors="replace")))

    def __getitem__(self, key: str) -> "LooseJson":
        return LooseJson(self.fields.get(key))

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def fields(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def children(self) -> list["LooseJson"]:
        """A list's items, or an object's values."""
        return [
            LooseJson(item) for item in (self.value if isinstance(self.value, list) else self.fields.values())
        ]

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def amount(self) -> float | None:
        number = self.value
        if isinstance(number, bool) or not isinstance(number, int | float):
            return None
        return number if 0 <= number < 2**53 else None

    @property
    def count(self) -> int | None:
        return None if self.amount is None else int(self.amount)


def total(counts: Iterable[int | None]) -> int | None:
    """The sum of those that are known, or None when none is."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
