"""Calls and answers as bytes. A path under one side's folder arrives as that path under the other's."""

import io
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentcompat.common.files import write_atomically


@dataclass(frozen=True)
class Message:
    pickled: bytes
    paths: tuple[str, ...]
    """The paths under the sender's folder that the value names, relative to it."""
    files: Mapping[str, bytes] = field(default_factory=dict)


def pack(
    value: object, folder: Path | None, reference_for: Callable[[object], object] = lambda _: None
) -> Message:
    """`reference_for` gives what to send in place of an object that cannot be pickled, or None."""
    paths = []

    class Packer(pickle.Pickler):
        def persistent_id(self, thing: object) -> object:
            if folder and isinstance(thing, Path) and thing.is_relative_to(folder):
                paths.append(str(thing.relative_to(folder)))
                return paths[-1]
            return reference_for(thing)

    stream = io.BytesIO()
    Packer(stream).dump(value)
    return Message(stream.getvalue(), tuple(paths))


def unpack(message: Message, folder: Path | None, resolve: Callable[[Any], object] = lambda _: None) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, reference: object) -> object:
            return folder / reference if folder and isinstance(reference, str) else resolve(reference)

    for name, content in message.files.items() if folder else ():
        write_atomically(Path(folder or "", name), content)
    return Unpacker(io.BytesIO(message.pickled)).load()
