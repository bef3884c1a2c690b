"""Wrong solutions: the right one, with one small change to a line that it wrote."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from agentcompat.authoring.mining import kinds
from agentcompat.common.files import File
from agentcompat.ecosystems import UNKNOWN, ecosystem_of
from agentcompat.ecosystems.editing import SourceEditor, editor_of
from agentcompat.ecosystems.names import is_test_or_support
from agentcompat.ecosystems.outline import Site
from agentcompat.git.change import Change

_CONTEXT = 3  # as in git, so that these are the hunks that the patch shows
_MOST_LINES = 20_000  # a longer file is one hunk, since comparing is quadratic at worst
_MOST_QUOTED = 50
_COMMENT = re.compile(rb"\s*(//|/\*|\*\s|\*/|\*$|#\s|#$|$)")
_PAIRS = (
    *(("<", "<="), (">", ">="), ("==", "!="), ("===", "!=="), ("is", "is not"), ("in", "not in")),
    *(
        ("and", "or"),
        ("&&", "||"),
        ("&", "|"),
        ("<<", ">>"),
        ("+", "-"),
        ("*", "/"),
        ("+=", "-="),
        ("*=", "/="),
    ),
)
_OTHER_OPERATOR = {
    "//": "*",
    "??": "&&",
    "|=": "&=",
    **dict(_PAIRS),
    **{right: left for left, right in _PAIRS},
}
# Of a line's mutants, those come first that tests most often let through.
_ORDER = ("condition", "operator", "number", "boolean", "statement", "returned")


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    """In the solution's version of the file."""
    what: str
    file: File | None

    def applied_to(self, solution: Change) -> Change:
        return Change(solution.start, solution.files() | {self.path: self.file})


@dataclass(frozen=True)
class _Hunk:
    line: int
    written: frozenset[int]
    undone: File | None
    """The file with every other hunk applied."""


def mutants(solution: Change) -> list[Mutant]:
    """Each line has a turn before any has a second, so that the first few cover the whole solution."""
    moved = {*solution.renames, *solution.renames.values()}
    by_line = defaultdict(list)
    for path in solution.paths:
        if kinds.is_code(path) and not is_test_or_support(path) and path not in moved:
            for mutant in mutants_of_file(path, solution.before.get(path), solution.after.get(path)):
                by_line[path, mutant.line].append(mutant)
    return [mutant for turn in zip_longest(*by_line.values()) for mutant in turn if mutant]


def mutants_of_file(path: str, before: File | None, after: File | None) -> Iterator[Mutant]:
    """A hunk with nothing to mutate, such as a deletion or one in a language that we cannot read, is undone."""
    ecosystem = ecosystem_of(path)
    outline = ecosystem.outline(path, after.content) if after else None
    tests = {
        line for span in (outline.tests if outline else ()) for line in _lines(span.line, span.last_line)
    }
    sites = sorted(outline.sites if outline else (), key=lambda site: _ORDER.index(site.kind))
    for hunk in _hunks(before, after):
        written = hunk.written - tests
        found = [
            Mutant(
                path, site.span.line, what, File(site.span.replaced(after.content, new.encode()), after.mode)
            )
            for site in sites
            if after and not written.isdisjoint(_lines(site.span.line, site.span.last_line))
            for new, what in _replacements(site, editor_of(path))
        ]
        only_tests = hunk.written and not written
        if not (found or only_tests) and _meaning(path, hunk.undone) != _meaning(path, after):
            found = [Mutant(path, hunk.line, "this edit undone", hunk.undone)]
        yield from found


def _replacements(site: Site, editor: SourceEditor) -> Iterator[tuple[str, str]]:
    """Each with its description."""
    text = " ".join(site.text.split())
    shown = f"`{text}`" if len(text) <= _MOST_QUOTED else f"`{text[: _MOST_QUOTED - 1]}…`"
    new = None
    match site.kind:
        case "condition":
            yield editor.never.format(site.text), f"{shown} always false"
            yield editor.always.format(site.text), f"{shown} always true"
        case "statement":
            yield editor.empty_statement, f"{shown} removed"
        case "operator":
            new = _OTHER_OPERATOR.get(text)
        case "number":
            new = str(int(text) + 1) if text.isdecimal() and len(text) < 10 else None
        case "boolean":
            new = editor.booleans[text == editor.booleans[0]]
        case "returned":
            new = editor.null if text not in (*editor.booleans, "null") else None
    if new and new != text:
        yield new, f"{shown} changed to `{new}`"


def _lines(first: int, last: int) -> range:
    return range(first, last + 1)


def _hunks(before: File | None, after: File | None) -> Iterator[_Hunk]:
    if not after or b"\0" in after.content or after.content.count(b"\n") > _MOST_LINES:
        yield _Hunk(1, frozenset(), before)
        return
    old, new = (
        before.content.splitlines(keepends=True) if before else [],
        after.content.splitlines(keepends=True),
    )
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        edits = [opcode for opcode in group if opcode[0] != "equal"]
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = edits[0], edits[-1]
        undone = File(b"".join(new[:new_from] + old[old_from:old_to] + new[new_to:]), after.mode)
        # Code that was only indented or moved within the hunk is not the solution's own.
        kept = {line.strip() for line in old[old_from:old_to]}
        numbered = enumerate(new[new_from:new_to], new_from + 1)
        written = {
            number for number, line in numbered if line.strip() not in kept and not _COMMENT.match(line)
        }
        yield _Hunk(new_from + 1, frozenset(written), before and undone)


def _meaning(path: str, file: File | None) -> object:
    if file is None or ecosystem_of(path) is UNKNOWN:
        return file
    if (meaning := ecosystem_of(path).meaning(file.content)) is not None:
        return meaning
    return [line.strip() for line in file.content.splitlines() if not _COMMENT.match(line)]
