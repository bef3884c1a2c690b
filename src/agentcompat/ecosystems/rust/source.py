"""Read Rust source without compiling it."""

import re
from collections.abc import Iterator
from functools import lru_cache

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
_COMMENTS = ("line_comment", "block_comment")
_TEST_ATTRIBUTE = re.compile(r"#\[\s*(\w+::)*(\w*test|test_case|quickcheck)\b")
_NO_BEARING = re.compile(r"#\[\s*(allow|expect|deny|warn|rustfmt)\b")


def _root(source: str) -> Node:
    return Parser(_RUST).parse(source.encode()).root_node


def _walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if node.type not in _COMMENTS:
            pending += reversed(node.children)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _parts(source: str, capture: str) -> list[Node]:
    found = QueryCursor(_PARTS).captures(_root(source)).get(capture, [])
    return sorted(found, key=lambda node: node.start_byte)


def redefines_assertions(source: str) -> bool:
    return any(_text(name).removeprefix("r#") in _ASSERTIONS for name in _parts(source, "macro"))


@lru_cache(maxsize=16)  # the start commit's files are read again for each patch
def inline_tests(source: str) -> tuple[InlineTest, ...]:
    """Test functions, and the examples in documentation comments."""
    tests: list[InlineTest] = []
    for parent in _parts(source, "items"):
        above: list[Node] = []
        for node in parent.named_children:
            if node.type in ("attribute_item", *_COMMENTS):
                above.append(node)
            else:
                tests += _tests_of(node, above)
                above = []
    return tuple(tests)


def _tests_of(item: Node, above: list[Node]) -> Iterator[InlineTest]:
    name = _text(item.child_by_field_name("name"))
    attributes = [
        node for node in above if node.type == "attribute_item" and not _NO_BEARING.match(_text(node))
    ]
    body = item.child_by_field_name("body")
    if (
        body
        and item.type == "function_item"
        and any(_TEST_ATTRIBUTE.match(_text(each)) for each in attributes)
    ):
        statements = (node for node in body.named_children if node.type not in _COMMENTS)
        yield InlineTest(name, tuple(map(_step, (*attributes, *statements))))
    for mark, owner in (("//!", ""), ("///", name)):
        lines = [node for node in above if _text(node).startswith(mark)]
        documentation = "\n".join(_text(node)[3:].rstrip() for node in lines)
        for fence in re.finditer(r"(?ms)^\s*```(.*?)\n(.*?)^\s*```", documentation):
            if not re.search("ignore|text|toml|sh|console|json|none", fence[1]):
                line = lines[0].start_point.row + documentation.count("\n", 0, fence.start(2))
                yield InlineTest(owner, tuple(_example_steps(fence[1], fence[2], line)))


def _example_steps(flags: str, code: str, first_line: int) -> Iterator[InlineStep]:
    yield InlineStep(flags.replace("rust", "").strip(" ,"), f"```{flags}", first_line)
    shown = re.sub(r"(?m)^\s*#( |$)", "", code)  # lines that the documentation hides run all the same
    for node in _root(shown).named_children:
        if node.type not in (*_COMMENTS, "use_declaration"):
            yield _step(node, first_line)


def _step(node: Node, first_line: int = 0) -> InlineStep:
    tokens = [_text(each) for each in _walk(node) if not each.children and each.type not in _COMMENTS]
    meaning = re.sub(r" ,(?= [])}])| ;$", "", " ".join(tokens))  # the formatter adds and drops these
    return InlineStep(
        meaning, _text(node), first_line + node.start_point.row + 1, meaning.startswith("assert")
    )
