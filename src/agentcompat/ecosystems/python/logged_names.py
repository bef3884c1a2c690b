"""The names under which unittest's verbose log shows tests."""

import ast
from collections.abc import Iterator

from agentcompat.ecosystems.python.source import Function, parse


def docstring_names(path: str, source: bytes) -> Iterator[tuple[str, str]]:
    """The first line of each test's docstring, with `Class.method`."""
    if not path.endswith(".py") or (module := parse(source)) is None:
        return
    for suite in (node for node in ast.walk(module) if isinstance(node, ast.ClassDef)):
        for method in (node for node in suite.body if isinstance(node, Function)):
            if method.name.startswith("test") and (text := ast.get_docstring(method)):
                yield text.partition("\n")[0].strip(), f"{suite.name}.{method.name}"
