"""A project's functions, and which of them its tests reach, as far as names tell."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePosixPath

from agentcompat.authoring.mining import kinds
from agentcompat.common.files import SYMLINK, File
from agentcompat.config.globs import matches
from agentcompat.ecosystems import ecosystem_of
from agentcompat.ecosystems.editing import editor_of
from agentcompat.ecosystems.names import is_test_or_support
from agentcompat.ecosystems.outline import Definition, Outline, Span
from agentcompat.git.tree import Tree

FEWEST_LINES, MOST_LINES = 2, 120
_LARGEST_FILE = 500_000
_NOT_THE_PROJECTS_OWN = {"vendor", "_vendor", "third_party", "node_modules", "dist", "build"}
_NOT_THE_PRODUCT = {"bench", "benches", "benchmark", "benchmarks", "fuzz", "scripts", "examples", "_examples"}


@dataclass(frozen=True)
class Function:
    path: str
    name: str
    """With its owners, as in `Parser.feed`."""
    body: Span
    lines: tuple[bytes, ...]
    """Of its body, stripped, without those that are blank or only close a block."""
    uses: frozenset[str]
    mentions: int
    """How often tests name it."""
    distance: int
    """In calls, from the nearest test."""

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]


def tested_functions(tree: Tree, globs: Sequence[str] = ()) -> list[Function]:
    """Of a size worth asking for, the most tested first. Only a run can show that a test needs one."""
    readable = [path for path in tree.paths() if editor_of(path).stub and kinds.is_code(path)]
    sources = {
        path: (file.content, outline)
        for path, file in tree.files(readable).items()
        if file and file.mode != SYMLINK and len(file.content) <= _LARGEST_FILE
        if _NOT_THE_PROJECTS_OWN.isdisjoint(path.split("/")) and not is_minified(file)
        if (outline := ecosystem_of(path).outline(path, file.content))
    }
    mentions = Counter(
        name.text
        for path, (_, outline) in sources.items()
        for name in outline.names
        if is_test_or_support(path) or _within(name.span, outline.tests)
    )
    defined = [
        (path, definition, uses)
        for path, (_, outline) in sources.items()
        if not is_test_or_support(path) and _NOT_THE_PRODUCT.isdisjoint(path.split("/")[:-1])
        for definition, uses in _definitions(outline)
    ]
    distances = _distances(mentions, defined)
    found = [
        Function(
            path=path,
            name=definition.qualified_name,
            body=body,
            lines=_lines(sources[path][0][body.start : body.end]),
            uses=uses,
            mentions=mentions[definition.name],
            distance=distances[definition.name],
        )
        for path, definition, uses in defined
        if (body := definition.body) and definition.name in distances and (not globs or matches(path, globs))
    ]
    # Namesakes, such as one for each platform, cannot be told apart in a prompt.
    namesakes = Counter(function.id for function in found)
    sized = (
        each for each in found if FEWEST_LINES <= len(each.lines) <= MOST_LINES and namesakes[each.id] == 1
    )
    sharing = Counter(function.own_name for function in found)
    return sorted(sized, key=lambda each: (each.distance, sharing[each.own_name], -each.mentions, each.id))


def without_bodies(tree: Tree, functions: Sequence[Function]) -> dict[str, File | None]:
    """The files that hold them, with a stub in place of each body."""
    stubbed: dict[str, File | None] = {}
    for path, file in tree.files({function.path for function in functions}).items():
        editor = editor_of(path)
        assert file and editor.stub
        content = file.content
        for body in sorted((each.body for each in functions if each.path == path), reverse=True):
            content = body.replaced(content, editor.stub.encode())
        stubbed[path] = File(editor.tidied(file.content, content), file.mode)
    return stubbed


def is_minified(file: File) -> bool:
    return len(file.content) > 200 * (file.content.count(b"\n") + 1)


def _within(span: Span, others: Sequence[Span]) -> bool:
    return any(other.holds(span) for other in others)


def _definitions(outline: Outline) -> Iterator[tuple[Definition, frozenset[str]]]:
    """The product's functions and values, each with the names that it uses."""
    starts = [name.span.start for name in outline.names]
    for definition in outline.definitions:
        if definition.kind != "type" and not _within(definition.span, outline.tests):
            span = definition.body or definition.span
            inside = outline.names[bisect_left(starts, span.start) : bisect_left(starts, span.end)]
            yield definition, frozenset(name.text for name in inside)


def _distances(
    mentions: Mapping[str, int], defined: Sequence[tuple[str, Definition, frozenset[str]]]
) -> dict[str, int]:
    """For each name that can be reached from the tests."""
    distances = dict.fromkeys(mentions, 0)
    for distance in count(1):
        used = {name for _, definition, uses in defined if definition.name in distances for name in uses}
        # Last come those that are called without being named, as a default export or an operator's method is.
        reached = used.difference(distances) or {
            definition.name
            for path, definition, _ in defined
            if not distances.keys().isdisjoint((PurePosixPath(path).stem, *definition.owners))
        }.difference(distances)
        if not reached:
            break
        distances |= dict.fromkeys(reached, distance)
    return distances


def _lines(body: bytes) -> tuple[bytes, ...]:
    return tuple(line.strip() for line in body.splitlines() if line.strip(b" \t{}()[];,"))
