"""A task's solution and hidden tests, read as source code."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from agentcompat.authoring.mining import kinds
from agentcompat.common.files import SYMLINK, File
from agentcompat.ecosystems import ecosystem_of
from agentcompat.ecosystems.embedded import tests_of, without_tests
from agentcompat.ecosystems.names import language
from agentcompat.ecosystems.outline import Definition, Outline, Span, Token
from agentcompat.git.change import Change

WORD = re.compile(r"[^\W\d]\w*")
_QUOTED = re.compile(r""""((?:[^"\\\n]|\\.){1,300})"|'((?:[^'\\\n]|\\.){1,300})'""")
_COMMENT = re.compile(r"\s*(//|#|/?\*|--)")
_MOST_BYTES = 2_000_000  # a larger file is generated


def squeezed(text: str) -> str:
    return "".join(text.split())


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


@dataclass(frozen=True)
class Edit:
    path: str
    before: bytes
    after: bytes
    known: frozenset[str]
    """Lines that are not new: those of every file in the same change, so that moving code adds nothing."""

    @property
    def is_text(self) -> bool:
        return b"\0" not in self.after and len(self.after) <= _MOST_BYTES

    @cached_property
    def old_text(self) -> str:
        return _decoded(self.before)

    @cached_property
    def text(self) -> str:
        return _decoded(self.after) if self.is_text else ""

    def at(self, span: Span) -> str:
        return _decoded(self.after[span.start : span.end])

    @cached_property
    def added(self) -> dict[int, str]:
        """By line number."""
        lines = enumerate(self.text.split("\n"), 1)
        return {number: line for number, line in lines if line.strip() and line.strip() not in self.known}

    def is_new(self, span: Span) -> bool:
        return any(line in self.added for line in range(span.line, span.last_line + 1))

    @cached_property
    def parsed(self) -> Outline | None:
        return ecosystem_of(self.path).outline(self.path, self.after) if self.is_text else None

    @cached_property
    def outline(self) -> Outline:
        """Where there is no parser, each word of a new line passes for a name, and what is quoted for a string."""
        if self.parsed:
            return self.parsed
        lines = [(Span(0, 0, n, n), line) for n, line in self.added.items() if not _COMMENT.match(line)]
        words = (Token(word, span) for span, line in lines for word in WORD.findall(_QUOTED.sub("", line)))
        return Outline(
            names=tuple(words) if language(self.path) else (),
            strings=tuple(Token(a or b, span) for span, line in lines for a, b in _QUOTED.findall(line)),
        )

    @cached_property
    def old_outline(self) -> Outline:
        old = ecosystem_of(self.path).outline(self.path, self.before) if self.before and self.parsed else None
        return old or Outline()

    @property
    def old_definitions(self) -> tuple[Definition, ...]:
        return self.old_outline.definitions

    @cached_property
    def new_names(self) -> list[Token]:
        return [name for name in self.outline.names if self.is_new(name.span)]

    @cached_property
    def new_strings(self) -> list[Token]:
        return [string for string in self.outline.strings if self.is_new(string.span)]


class Edits:
    def __init__(self, solution: Change, tests: Change, inline: Collection[str]) -> None:
        self.start = solution.start
        self.tests = list(
            _edits(tests, tests.paths, lambda path, text: tests_of(path, text) if path in inline else text)
        )
        paths = [path for path in solution.paths if kinds.is_code(path) and not kinds.is_presumed_test(path)]
        self.code = list(_edits(solution, paths, without_tests))
        self._in_start: dict[str, bool] = {}

    @cached_property
    def tests_text(self) -> str:
        """The hidden files, whole."""
        return "\n".join(edit.text for edit in self.tests)

    @cached_property
    def tests_words(self) -> set[str]:
        """Those of their code, since a comment may name anything."""
        tokens = (token for edit in self.tests for token in (*edit.outline.names, *edit.outline.strings))
        return {word for token in tokens for word in WORD.findall(token.text)}

    @cached_property
    def old_code(self) -> str:
        """The files that the solution changes, as they were."""
        return "\n".join(edit.old_text for edit in self.code)

    @cached_property
    def old_strings(self) -> str:
        """What those files could say before."""
        parsed = (each.text for edit in self.code for each in edit.old_outline.strings)
        return "\n".join((*parsed, *(edit.old_text for edit in self.code if not edit.parsed)))

    def at_start(self, text: str) -> bool:
        """Whether any file of the start commit holds it, as whole words."""
        if text not in self._in_start:
            self._in_start[text] = self._is_found(max(text.replace("\0", "\n").split("\n"), key=len).strip())
        return self._in_start[text]

    def _is_found(self, line: str) -> bool:
        if re.search(rf"(?<!\w){re.escape(line)}(?!\w)", self.old_code):
            return True
        asked = ("grep", "-I", "-l", "-w", "-F", "-f", "-", self.start.commit, "--")
        return bool(self.start.repository.git(*asked, stdin=line.encode(errors="replace"), statuses=(0, 1)))


def _edits(change: Change, paths: Iterable[str], part: Callable[[str, bytes], bytes]) -> Iterator[Edit]:
    """`part` gives what matters of a file."""
    before = {path: part(path, _content(file)) for path, file in change.before.files(paths).items()}
    known = frozenset(line.strip() for content in before.values() for line in _decoded(content).split("\n"))
    for path, file in change.files(before).items():
        yield Edit(path, before[path], part(path, _content(file)), known)


def _content(file: File | None) -> bytes:
    return file.content if file and file.mode != SYMLINK else b""
