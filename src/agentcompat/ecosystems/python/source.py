"""Read Python source without running it. What does not parse is taken to be empty."""

import ast
import doctest
import posixpath
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from agentcompat.ecosystems.inline_tests import InlineStep, InlineTest

Function = ast.FunctionDef | ast.AsyncFunctionDef
_EXIT = re.compile(
    r"raise SystemExit(\(0?\))?|((sys|os|__import__\('\w+'\))\.)?(_?exit|quit)\(0?\)"
    r"|atexit\.register\(os\._exit, 0\)"
)


def parse(source: str | bytes) -> ast.Module | None:
    with (
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(source)
    return None


def _statements(source: str) -> list[ast.stmt]:
    return module.body if (module := parse(source)) else []


def imports(importer: str, source: str, path: str) -> bool:
    """Whether `source` imports `path`. The search path is unknown, so any folder may be on it."""
    module = "/" + path.removesuffix(".py").removesuffix("/__init__")
    return any(module.endswith(f"/{name}") for name in _imported(importer, source))


def _imported(importer: str, source: str) -> Iterator[str]:
    for node in (node for statement in _statements(source) for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            yield from (alias.name.replace(".", "/") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = importer.split("/")[: -node.level] if node.level else []
            package = "/".join([*above, *filter(None, (node.module or "").split("."))])
            yield package
            yield from (posixpath.join(package, alias.name) for alias in node.names)


def only_asserts(source: str) -> bool:
    statements = _statements(source)
    functions = [node for node in statements if isinstance(node, Function)]
    has_classes = any(isinstance(node, ast.ClassDef) for node in statements)
    return bool(functions) and not has_classes and all(map(_checks_and_returns_nothing, functions))


def _checks_and_returns_nothing(function: Function) -> bool:
    nodes = list(ast.walk(function))
    returns = any(isinstance(node, ast.Return | ast.Yield) and node.value for node in nodes)
    return not returns and any(is_assertion(node) for node in nodes)


def is_assertion(statement: ast.AST) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return "assert" in ast.unparse(statement.value.func)
    return isinstance(statement, ast.Assert)


def hooks_of(conftest: str) -> list[str]:
    """All of a conftest.py but its imports, fixtures and helpers."""
    if (module := parse(conftest)) is None:
        return [conftest]
    texts = map(ast.unparse, module.body)
    return [text for text in texts if re.search(r"pytest_|exit|collect_ignore|\.option\b", text)]


def exits_on_import(source: str) -> bool:
    simple = (node for node in _statements(source) if isinstance(node, ast.Expr | ast.Raise))
    return any(_EXIT.fullmatch(ast.unparse(node)) for node in simple)


def inline_tests(source: str) -> list[InlineTest]:
    """Doctests, and test functions among the product's."""
    tests = []
    for node in ast.walk(module) if (module := parse(source)) else ():
        if isinstance(node, ast.Module | ast.ClassDef | Function) and (examples := _examples(node)):
            tests.append(InlineTest(getattr(node, "name", ""), examples))
        if isinstance(node, Function) and node.name.startswith("test"):
            parts: list[ast.expr | ast.stmt] = [*node.decorator_list, *node.body]
            steps = (
                InlineStep(
                    ast.dump(part),
                    ast.unparse(part),
                    part.lineno,
                    is_assertion(part),
                )
                for part in parts
            )
            line = min(node.lineno, parts[0].lineno)
            tests.append(InlineTest(node.name, tuple(steps), by_name_only=True, line=line))
    return tests


def _examples(node: ast.Module | ast.ClassDef | Function) -> tuple[InlineStep, ...]:
    try:
        examples = doctest.DocTestParser().get_examples(ast.get_docstring(node, clean=False) or "")
    except ValueError:  # its indentation is wrong, which the runner will say
        return ()
    return tuple(
        InlineStep(
            f"{_meaning(each.source)} {each.want.split()} {sorted(each.options.items())}",
            f">>> {each.source}{each.want}".strip(),
            node.body[0].lineno + each.lineno,
            bool(each.want),
        )
        for each in examples
    )


def _meaning(code: str) -> str:
    return ast.dump(module) if (module := parse(code)) else code


def meaning(content: bytes) -> object:
    """The syntax tree without docstrings and function annotations, or the content itself if it does not parse."""
    if (module := parse(content)) is None:
        return content
    for node in ast.walk(module):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                each
                for each in body
                if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
            ]
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    return ast.dump(module)
