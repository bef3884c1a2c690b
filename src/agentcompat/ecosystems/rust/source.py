"""Read Rust source without compiling it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import tree_sitter_rust
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from agentcompat.ecosystems.inline_tests import InlineStep, InlineTest

_RUST = Language(tree_sitter_rust.language())
_PARTS = Query(
    _RUST,
    """
    [(source_file) (declaration_list)] @items
    (macro_definition name: (_) @macro)
    (use_as_clause alias: (_) @macro)
    """,
)
_ASSERTIONS = ("assert", "assert_eq", "assert_ne", "panic")
COMMENTS = ("line_comment", "block_comment")
_TEST_ATTRIBUTE = re.compile(r"#\[\s*(\w+::)*(\w*test|test_case|quickcheck)\b")
_NO_BEARING = re.compile(r"#\[\s*(allow|expect|deny|warn|rustfmt)\b")
_IGNORE = re.compile(r'# \[ (ignore\b|cfg_attr \( .* , ignore( = ".*")? \) \]$)')
_FENCE = re.compile(r"(?ms)^[ \t]*(?P<mark>```+|~~~+)(?P<flags>[^`\n]*)\n(?P<code>.*?)^[ \t]*(?P=mark)")
# Any other word after a fence names another language.
_EXAMPLE_FLAG = re.compile(
    r"should_panic|no_run|compile_fail|test_harness|standalone_crate|edition\d+|E\d+|ignore-.+"
)


def _root(source: str) -> Node:
    return Parser(_RUST).parse(source.encode()).root_node


def walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if node.type not in COMMENTS:
            pending += reversed(node.children)


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _parts(source: str, capture: str) -> list[Node]:
    found = QueryCursor(_PARTS).captures(_root(source)).get(capture, [])
    return sorted(found, key=lambda node: node.start_byte)


def redefines_assertions(source: str) -> bool:
    return any(text(name).removeprefix("r#") in _ASSERTIONS for name in _parts(source, "macro"))


def items(source: str) -> Iterator[tuple[Node, list[Node]]]:
    """Each item, with the attributes and comments above it. A module comes before what it holds."""
    for parent in _parts(source, "items"):
        above: list[Node] = []
        for node in parent.named_children:
            if node.type in ("attribute_item", *COMMENTS):
                above.append(node)
            else:
                yield node, above
                above = []


@lru_cache(maxsize=16)  # the start commit's files are read again for each patch
def inline_tests(source: str) -> tuple[InlineTest, ...]:
    """Test functions, and the examples in documentation comments."""
    return tuple(test for item, above in items(source) for test in _tests_of(item, above))


def _tests_of(item: Node, above: list[Node]) -> Iterator[InlineTest]:
    name = text(item.child_by_field_name("name"))
    attributes = [[node] for node in above if node.type == "attribute_item"]
    if (body := item.child_by_field_name("body")) and item.type == "function_item":
        statements = ([node] for node in body.named_children if node.type not in COMMENTS)
        yield from as_test(name, attributes, statements)
    for mark, owner in (("//!", ""), ("///", name)):
        if lines := [node for node in above if text(node).startswith(mark)]:
            documentation = "\n".join(text(node)[3:].rstrip() for node in lines)
            yield from examples(owner, documentation, lines[0].start_point.row)


def as_test(
    name: str, attributes: list[list[Node]], statements: Iterable[list[Node]]
) -> Iterator[InlineTest]:
    """The function, if one of its attributes makes it a test."""
    marks = [mark for mark in map(step, attributes) if not _NO_BEARING.match(mark.text)]
    if any(_TEST_ATTRIBUTE.match(mark.text) for mark in marks):
        marks = [replace(mark, optional=bool(_IGNORE.match(mark.meaning))) for mark in marks]
        yield InlineTest(name, (*marks, *map(step, statements)))


def examples(owner: str, markdown: str, first_line: int = 0) -> Iterator[InlineTest]:
    """The fenced blocks that rustdoc runs."""
    for fence in _FENCE.finditer(markdown):
        flags = re.findall(r"[^\s,]+", fence["flags"])
        if "ignore" not in flags and ("rust" in flags or all(map(_EXAMPLE_FLAG.fullmatch, flags))):
            line = first_line + markdown.count("\n", 0, fence.start("code"))
            opening = InlineStep(
                ",".join(flag for flag in flags if flag != "rust"), f"```{fence['flags']}", line
            )
            yield InlineTest(owner, (opening, *_example_steps(fence["code"], line)))


def _example_steps(code: str, first_line: int) -> Iterator[InlineStep]:
    shown = re.sub(r"(?m)^[ \t]*#( |\r?$)", "", code)  # lines that the documentation hides run all the same
    for item in _root(shown).named_children:
        body = item.child_by_field_name("body") if text(item.child_by_field_name("name")) == "main" else None
        for node in body.named_children if body else [item]:
            if node.type not in (*COMMENTS, "use_declaration"):
                yield step([node], first_line)


def step(nodes: Sequence[Node], first_line: int = 0) -> InlineStep:
    """One step, of neighbouring nodes: what a macro is given has tokens but no statements."""
    leaves = (each for node in nodes for each in walk(node) if not each.children)
    tokens = [text(each) for each in leaves if each.type not in COMMENTS]
    meaning = re.sub(r" ,(?= [])}])| ;$", "", " ".join(tokens))  # the formatter adds and drops these
    written = text(nodes[0]) + "".join(
        " " * (node.start_byte > last.end_byte) + text(node) for last, node in pairwise(nodes)
    )
    return InlineStep(
        meaning,
        written,
        first_line + nodes[0].start_point.row + 1,
        meaning.startswith(("assert", "prop_assert")),
    )
