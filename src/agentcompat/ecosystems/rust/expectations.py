"""What Rust's inline tests expect outside any test function: in constants, macros and included documents."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from tree_sitter import Node

from agentcompat.ecosystems.inline_tests import InlineStep, InlineTest
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.ecosystems.rust.source import COMMENTS, as_test, examples, items, step, text, walk
from agentcompat.git.tree import Tree

_FOR_TESTS = re.compile(r"#!?\[\s*cfg\(\s*(all\(\s*)?test\b")
_MAKES_A_TEST = re.compile(r"=>\s*[{(]\s*(\$\(\s*)?#\[(\w+::)*test\b")
_INCLUDED = re.compile(
    r'(?:\bdoc\s*=\s*include_str|\bdoctest)!\s*\(\s*(concat!\(\s*env!\("CARGO_MANIFEST_DIR"\),\s*)?"([^"]+)"'
)


def expectations_used(
    tree: Tree, paths: Collection[str], runs: Collection[SuiteRun]
) -> dict[str, list[InlineTest]]:
    # What did not compile, or was not reached, could not list its tests.
    unlisted = any("cargo" in run.runners and (run.load_errors or run.stopped_early) for run in runs)
    ran = [case for run in runs for case in run.cases.values() if case.status != "skipped"]
    documented = {case.file for case in ran if case.id.startswith(f"{case.file} - ")}
    tested = {case.file for case in ran}
    found = {
        path: list(expectations(source, in_tests=_is_test_module(tree, path)))
        for path, source in _texts(tree, paths, ".rs").items()
        if unlisted or path in tested
    }
    # Rustdoc names an included example after the document or after the file that includes it, by version.
    for path, includer, tests in _included(tree, paths) if unlisted or documented else ():
        if unlisted or documented & {path, includer}:
            found[path] = tests
    return found


def possible_expectations(tree: Tree, paths: Collection[str]) -> Iterator[InlineTest]:
    for source in _texts(tree, paths, ".rs").values():
        yield from expectations(source, in_tests=True)
    for _, _, tests in _included(tree, paths):
        yield from tests


def _texts(tree: Tree, paths: Iterable[str], suffix: str) -> dict[str, str]:
    files = tree.files([path for path in paths if path.endswith(suffix)])
    return {path: file.content.decode("utf-8-sig", "replace") for path, file in files.items() if file}


def _included(tree: Tree, paths: Collection[str]) -> Iterator[tuple[str, str, list[InlineTest]]]:
    """Each of the documents that is part of a crate's documentation, the file that includes it, and its examples."""
    tests = {
        path: list(examples("example", markdown)) for path, markdown in _texts(tree, paths, ".md").items()
    }
    for includer, source in _texts(tree, tree.paths() if any(tests.values()) else (), ".rs").items():
        for from_package, written in _INCLUDED.findall(source):
            folder = f"/{includer}".rpartition("/src/" if from_package else "/")[0]
            if (path := posixpath.normpath(f".{folder}/{written}")) in tests:
                yield path, includer, tests[path]


def _is_test_module(tree: Tree, path: str) -> bool:
    """Whether the file, or a module above it, is declared with `#[cfg(test)] mod NAME;`."""
    module = path.removesuffix(".rs").removesuffix("/mod")
    while module:
        module, name = posixpath.split(module)
        parents = [f"{module}.rs", *(posixpath.join(module, f"{each}.rs") for each in ("mod", "lib", "main"))]
        if any(
            item.type == "mod_item"
            and text(item.child_by_field_name("name")) == name
            and _is_for_tests(above)
            for source in _texts(tree, parents, ".rs").values()
            for item, above in items(source)
            if not item.child_by_field_name("body")
        ):
            return True
    return False


def _is_for_tests(attributes: Iterable[Node]) -> bool:
    return any(_FOR_TESTS.match(text(each)) for each in attributes)


def expectations(source: str, *, in_tests: bool = False) -> Iterator[InlineTest]:
    """The constants and macros that only tests are built with. `in_tests` says so of the whole file."""
    found = list(items(source))
    scopes = [
        item.parent if item.type == "inner_attribute_item" and item.parent else item
        for item, above in found
        if _is_for_tests([item] if item.type == "inner_attribute_item" else above)
    ]
    makers = {
        text(item.child_by_field_name("name"))
        for item, _ in found
        if item.type == "macro_definition" and _MAKES_A_TEST.search(text(item))
    }
    for statement, _ in found:
        item = statement.children[0] if statement.type == "expression_statement" else statement
        name = text(item.child_by_field_name("name") or item.child_by_field_name("macro"))
        if not (
            in_tests
            or name in makers
            or any(scope.start_byte <= item.start_byte < scope.end_byte for scope in scopes)
        ):
            continue
        if item.type in ("const_item", "static_item"):
            yield from _constant(name, item, source)
        elif item.type == "macro_definition":
            yield from _spelt_out(item)
        elif item.type == "macro_invocation":
            yield from list(_spelt_out(item)) or [_call(name, item)]


def _constant(name: str, item: Node, source: str) -> Iterator[InlineTest]:
    """Rows may be added to a table, but not to a list that an assertion compares as a whole."""
    if not (value := item.child_by_field_name("value")):
        return
    steps = [step([value])]
    table = value.child_by_field_name("value") if value.type == "reference_expression" else value
    is_compared = re.search(rf"\bassert\w*!\s*\((?:[^;]*?,)?[\s&*]*{re.escape(name)}\s*[,)]", source)
    if (
        table
        and table.type == "array_expression"
        and not (table.child_by_field_name("length") or is_compared)
    ):
        rows = (row for row in table.named_children if row.type not in COMMENTS)
        steps = [replace(step([row]), asserts=row.type != "attribute_item") for row in rows]
    yield InlineTest(name, (InlineStep(name, name, item.start_point.row + 1), *steps))


def _call(macro: str, item: Node) -> InlineTest:
    """Cases such as `name: (1, 2)` or `1 => 2` may be added to a call, but no plain argument."""
    line = item.start_point.row + 1
    name, steps = macro, [InlineStep(macro, f"{macro}!(", line)]
    for number, entry in enumerate(_split(item.children[-1], (",", ";"))):
        kinds = [token.type for token in entry]
        if number == 0 and kinds == ["identifier"]:  # the test's name, which may change
            name = text(entry[0])
            steps.append(replace(step(entry), asserts=True, optional=True))
        else:
            is_case = not {":", "=>", "fn"}.isdisjoint(kinds) or text(entry[0]).startswith("(")
            is_case |= text(entry[-1].next_sibling) == ";" or text(item.children[-1]).startswith("{")
            steps.append(replace(step(entry), asserts=is_case))
    return InlineTest(name, (*steps, InlineStep(")", ")", line)))


def _spelt_out(macro: Node) -> Iterator[InlineTest]:
    """The test functions among a macro's tokens."""
    for group in (node for node in walk(macro) if node.type in ("token_tree", "token_repetition")):
        for tokens in _split(group, (";",)):
            kinds = [token.type for token in tokens]
            if "fn" in kinds[:-2] and kinds[-1] == "token_tree":
                at = kinds.index("fn")
                attributes = [tokens[index : index + 2] for index in range(at) if kinds[index] == "#"]
                statements = [tokens[at + 2 : -1], *_split(tokens[-1], (";",))]
                yield from as_test(text(tokens[at + 1]), attributes, filter(None, statements))


def _split(group: Node, separators: Collection[str]) -> list[list[Node]]:
    """The tokens between a pair of brackets, cut at each separator and after each block."""
    parts: list[list[Node]] = [[]]
    for token in (token for token in group.children[1:-1] if token.type not in COMMENTS):
        if token.type not in separators:
            parts[-1].append(token)
        if token.type in separators or text(token).startswith("{"):
            parts.append([])
    return [part for part in parts if part]
