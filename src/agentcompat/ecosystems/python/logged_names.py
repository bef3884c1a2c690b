"""The names under which unittest's verbose log shows tests."""

import ast
import warnings
from collections.abc import Iterator


def docstring_names(path: str, source: bytes) -> Iterator[tuple[str, str]]:
    """The first line of each test's docstring, with `Class.method`."""
    if not path.endswith(".py"):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    for suite in (node for node in ast.walk(module) if isinstance(node, ast.ClassDef)):
        for method in (
            node for node in suite.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        ):
            if method.name.startswith("test") and (text := ast.get_docstring(method)):
                yield text.partition("\n")[0].strip(), f"{suite.name}.{method.name}"
