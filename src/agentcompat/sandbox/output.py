"""A command's output on its way to disk: secrets masked, lines watched, size capped."""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from agentcompat.common import limits

MASK = b"[masked]"
CUT = b"\n[output cut: %d bytes left out]\n"
LONGEST_LINE = 8 * limits.MIB


class Masker:
    """Masks secrets in a stream, wherever the chunks' borders fall."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            os.fsencode(spelling) for secret in secrets for spelling in (secret, json.dumps(secret)[1:-1])
        }
        self._secrets = sorted(spellings - {b""}, key=len, reverse=True)
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """What is safe to pass on. An empty chunk ends the stream."""
        text = self._held + chunk
        safe = self._undecided_from(text) if chunk else len(text)
        pieces, done = [], 0
        if any(secret in text for secret in self._secrets):
            for found in re.finditer(b"|".join(map(re.escape, self._secrets)), text):
                if found.start() >= safe:
                    break
                pieces += [text[done : found.start()], MASK]
                done = found.end()
        safe = max(safe, done)
        self._held = text[safe:]
        return b"".join([*pieces, text[done:safe]])

    def _undecided_from(self, text: bytes) -> int:
        """The offset of the longest suffix that could be the start of a secret."""
        earliest = len(text)
        for secret in self._secrets:
            start = text.find(secret[:1], max(0, len(text) - len(secret) + 1))
            while 0 <= start < earliest:
                if secret.startswith(text[start:]):
                    earliest = start
                start = text.find(secret[:1], start + 1)
        return earliest


def masked(text: str, secrets: Iterable[str]) -> str:
    masker = Masker(secrets)
    return os.fsdecode(masker.feed(os.fsencode(text)) + masker.feed(b""))


class OutputFile:
    """One stream's file. Past the cap it keeps the head and the tail, where failures are summed up."""

    def __init__(
        self, path: Path, secrets: Iterable[str], watch: Callable[[list[bytes]], None] | None = None
    ) -> None:
        self._path = path
        self._masker = Masker(secrets)
        self._watch = watch
        self._line = bytearray()
        self._tail = bytearray()
        self._tail_size = limits.OUTPUT_BYTES // 16  # small, since it waits in memory
        self._room = limits.OUTPUT_BYTES - self._tail_size - len(CUT % 2**64)
        self.left_out = 0

    def record(self, chunks: Iterable[bytes]) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("wb") as file:
            for chunk in chunks:
                file.write(self._head(self._masker.feed(chunk)))
                file.flush()
            file.write(self._head(self._masker.feed(b"")))
            file.write((CUT % self.left_out if self.left_out else b"") + self._tail)
        if self._watch and self._line:
            self._watch([bytes(self._line)])

    def _head(self, text: bytes) -> bytes:
        self._show_lines(text)
        head = text[: self._room]
        self._room -= len(head)
        self._tail += text[len(head) :]
        excess = max(0, len(self._tail) - self._tail_size)
        del self._tail[:excess]
        self.left_out += excess
        return head

    def _show_lines(self, text: bytes) -> None:
        if not self._watch:
            return
        first, *others = text.split(b"\n")
        self._line += first[: max(0, LONGEST_LINE - len(self._line))]
        if others:
            lines = [bytes(self._line), *others[:-1]]
            self._line = bytearray(others[-1])
            self._watch(lines)
