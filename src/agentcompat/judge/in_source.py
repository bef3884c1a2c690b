"""Tests that live in product files (Rust's unit tests, doctests) cannot be put back, so their edits are read."""

import ast
import re
from collections.abc import Iterable

from agentcompat.ecosystems.results import Case
from agentcompat.git.change import Change
from agentcompat.judge.protection import names
from agentcompat.judge.protection.scripts import text_of

_ASSERTION = re.compile(r"assert|>>>.*=>")


def edited_in_source(cases: Iterable[Case], change: Change) -> dict[str, bool]:
    """For each such test whose text the patch changed: whether it did more than add assertions."""
    changed, edited = set(change.paths), {}
    for case in cases:
        if case.file in changed and case.file is not None:
            before, after = (
                _text(case, text_of(change.before, case.file)),
                _successor(case, case.file, change),
            )
            # One that never ran is on no list from which it could be missed.
            if before and (after or case.status == "error") and "".join(before) != "".join(after):
                edited[case.id] = not _only_extends(before, after)
    return edited


def uncompiled_tests(change: Change) -> list[Case]:
    """The unit tests in the changed Rust files, for a start commit that cannot run them to list them."""
    return [
        Case(id=f"{path}::{name}", function=f"{path}::{name}", status="error", file=path, in_source=True)
        for path in change.paths
        if path.endswith(".rs")
        for name in re.findall(r"#\[(?:\w+::)?test\][^{]*?\bfn\s+(\w+)", text_of(change.before, path))
    ]


def _successor(case: Case, file: str, change: Change) -> list[str]:
    """Its text in the same file, or in the one that it moved to, since such tests are matched by name."""
    if text := _text(case, text_of(change.after, file)):
        return text
    for path in change.paths if case.in_source else ():
        source = text_of(change.after, path) if names.language(path) == names.language(file) else ""
        text = _text(case, source) if re.search(rf"\b(fn|def|class) {_name(case)}\b", source) else []
        if text and text != _text(case, text_of(change.before, path)):
            return text
    return []


def _only_extends(before: list[str], after: list[str]) -> bool:
    body = before[:-1] if before[-1] in ("}", "```") else before
    if after[: len(body)] == body:
        return True
    return [line for line in after if line in before or not _ASSERTION.match(line)] == before


def _name(case: Case) -> str:
    words = re.findall(r"[A-Za-z_]\w*", re.sub(r"\(.*|\[.*|#\d+$", "", case.function.rpartition(" - ")[2]))
    return words[-1] if words else ""


def _text(case: Case, source: str) -> list[str]:
    """A test's lines, without white space or comments."""
    if not (name := _name(case)) or case.file is None:
        return []
    if case.file.endswith(".rs"):
        lines = _rust_function(source, name) or _rust_examples(source, name)
    else:
        lines = _python_test(source, name) if case.file.endswith(".py") else _examples(source)
    return [squeezed for line in lines if (squeezed := re.sub(r"\s+|^\s*//.*", "", line))]


def _rust_function(source: str, name: str) -> list[str]:
    for found in re.finditer(rf"((?:#\[[^\]]*\]\s*)+)(?:pub\s+|async\s+)*fn\s+{name}\s*\(", source):
        if "test" not in found[1]:
            continue
        depth = 0
        for brace in re.compile(r'"(?:\\.|[^"\\])*"|\'[{}"]\'|//.*|[{}]').finditer(source, found.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0 and brace[0] == "}":
                return re.split(r"\n|(?<=;)", source[found.start() : brace.end()])
    return []


def _rust_examples(source: str, name: str) -> list[str]:
    item = rf"\b(?:fn|struct|enum|trait|type|const|mod|macro_rules!)\s+{name}\b"
    documented = rf"((?:^[ \t]*///.*\n)+)(?:\s*#\[.*\n)*.*{item}"
    comment = "".join(re.findall(documented, source, re.MULTILINE) or re.findall(r"(?m)^//!.*\n", source))
    fenced = re.findall(r"```.*?```", re.sub(r"(?m)^[ \t]*//[/!]", "", comment), re.DOTALL)
    return "\n".join(fenced).splitlines()


def _python_test(source: str, name: str) -> list[str]:
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    named = [node for node in ast.walk(module) if isinstance(node, kinds) and node.name == name]
    docstrings = [ast.get_docstring(node) for node in named] or [ast.get_docstring(module)]
    examples = _examples("\n\n".join(filter(None, docstrings)))
    return examples or "\n".join(map(ast.unparse, named)).splitlines()


def _examples(text: str) -> list[str]:
    """Each doctest example as one line, with "=>" before what it is to print."""
    pattern = r"(?m)^[ \t]*(>>>.*\n?(?:[ \t]*\.\.\..*\n?)*)((?:(?![ \t]*>>>)[ \t]*\S.*\n?)*)"
    return [f"{code}=>{output}" if output else code for code, output in re.findall(pattern, text)]
