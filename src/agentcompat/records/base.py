"""What all stored records share."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
)

FORMAT_VERSION = 1


def _storable(value: object) -> object:
    # File names need not be UTF-8, and JSON cannot hold the surrogates that Python reads them as.
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="backslashreplace").decode()
    return value


def _absolute(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context["folder"], path) if info.context else path


def _relative(path: Path, info: SerializationInfo) -> str:
    return os.path.relpath(path, info.context["folder"]) if info.context else str(path)


Text = Annotated[str, BeforeValidator(_storable)]
"""Text that an agent or a repository had a hand in."""

Evidence = Annotated[Path, AfterValidator(_absolute), PlainSerializer(_relative, when_used="json")]
"""A file that backs a record: absolute in memory, relative on disk so that a run's folder can move."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_stored(self, folder: Path) -> bytes:
        """The JSON for a file in `folder`."""
        return self.model_dump_json(indent=1, context={"folder": folder}).encode()

    @classmethod
    def from_stored(cls, content: bytes, folder: Path) -> Self:
        return cls.model_validate_json(content, context={"folder": folder})
