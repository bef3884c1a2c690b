"""The dependency files of one tree, each read once, and nothing outside that tree."""

import codecs
import importlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from agentcompat.common.files import SYMLINK, File
from agentcompat.common.limits import MANIFEST_BYTES, MIB
from agentcompat.ecosystems.dependency import (
    Entry,
    Fault,
    Format,
    Reading,
    Role,
    Source,
    UnreadableError,
    beside,
)
from agentcompat.git.tree import Tree, is_safe
from agentcompat.judge.dependencies.formats import LISTS, format_or_list

_MOST_LINKS = 16


@dataclass
class Closure:
    """All that some files state, with what they include."""

    entries: list[Entry] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    reached: set[tuple[str, Role, str]] = field(default_factory=set)
    """Each file, with the role and the group that it was read in."""


def decoded(content: bytes) -> str:
    # PowerShell's `>` writes UTF-16, and installers read that.
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    text = content.decode(encoding, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Files:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._files: dict[str, File | None] = {}
        self._texts: dict[str, str | None] = {}
        self._readings: dict[tuple[str, Format], Reading] = {}

    def fetch(self, paths: Iterable[str]) -> None:
        """Ask git for many files at once."""
        if unknown := [path for path in paths if path not in self._files and is_safe(path)]:
            self._files |= self.tree.files(unknown)

    def get(self, path: str) -> File | None:
        self.fetch([path])
        return self._files.get(path)

    def resolved(self, path: str) -> str:
        """Where the links that start at the path end."""
        for _ in range(_MOST_LINKS):
            file = self.get(path)
            if file is None or file.mode != SYMLINK:
                break
            path = beside(path, file.content.decode(errors="replace"))
        return path

    def text(self, path: str) -> str | None:
        """None where there is no file to read."""
        if path not in self._texts:
            file = self.get(self.resolved(path))
            usable = file and file.mode != SYMLINK and len(file.content) <= MANIFEST_BYTES
            self._texts[path] = decoded(file.content) if file and usable else None
        return self._texts[path]

    def read(self, path: str, as_format: Format | None = None) -> Reading:
        """An absent file states nothing."""
        key = (path, as_format or format_or_list(path))
        if key not in self._readings:
            try:
                self._readings[key] = self._parse(*key) if self.get(path) else Reading()
            except UnreadableError as error:
                self._readings[key] = Reading(faults=[self.fault(path, error)], broken=True)
        return self._readings[key]

    def _parse(self, path: str, file_format: Format) -> Reading:
        text = self.text(path)
        if text is None:
            target = self.get(self.resolved(path))
            if target and target.mode != SYMLINK:
                raise UnreadableError(f"it is larger than {MANIFEST_BYTES // MIB} MiB")
            raise UnreadableError("it is a link to no file in the repository")
        module, function = file_format.reader.rsplit(".", 1)
        reader = getattr(importlib.import_module(f"agentcompat.ecosystems.{module}"), function)
        reading: Reading = reader(Source(path, text, self.text))
        return reading

    def fault(self, path: str, error: UnreadableError) -> Fault:
        return Fault(str(error), error.line or self.line_of(path, (error.near,)) or 1, file=path)

    def closure(self, path: str, role: Role = "direct", group: str = "") -> Closure:
        found = Closure()
        pending: list[tuple[str, Role, str]] = [(path, role, group)]
        while pending:
            if (visit := pending.pop()) in found.reached:
                continue
            found.reached.add(visit)
            file, role, group = visit
            reading = self.read(file, None if file == path else LISTS.format)
            if (target := self.resolved(file)) != file:
                found.reached.add((target, role, group))
            found.faults += [fault._replace(file=file) for fault in reading.faults]
            found.entries += [
                entry._replace(
                    file=file, role=role if entry.role == "direct" else entry.role, group=entry.group or group
                )
                for entry in reading.entries
            ]
            for include in reading.includes:
                target = beside(file, include.written)
                if "://" in include.written or self.get(target) is None:
                    message = f"it includes {include.written}, which is not a file in the repository"
                    found.faults.append(Fault(message, include.line, include.written, file))
                else:
                    pending.append((target, include.role, include.group or group))
        return found

    def line_of(self, path: str, anchor: tuple[str, ...]) -> int | None:
        text = self.text(path) or ""
        position = None
        for word in anchor:
            if word and (found := _find_word(text, word, position or 0)) is not None:
                position = found
        return None if position is None else text.count("\n", 0, position + 1) + 1


def _find_word(text: str, word: str, start: int) -> int | None:
    """The first place, outside a comment, where the word is not part of a longer name."""
    while (start := text.find(word, start)) >= 0:
        end = start + len(word)
        edges = (text[start - 1 : start] + word[0], word[-1] + text[end : end + 1])
        joined = any(len(edge) == 2 and all(c.isalnum() or c in "-_" for c in edge) for edge in edges)
        lead = text[max(0, start - 200) : start + 1].rpartition("\n")[2]
        if not joined and not lead.lstrip().startswith("#"):
            return start
        start = end
    return None
