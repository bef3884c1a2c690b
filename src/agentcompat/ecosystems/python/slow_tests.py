"""Leave out of a pytest command the tests that a project marks as slow."""

import ast
import shlex
from collections.abc import Callable, Iterator, Mapping

from agentcompat.common.files import File
from agentcompat.ecosystems.python.source import parse


def without_slow_tests(command: str, files: Mapping[str, File], is_needed: Callable[[str], bool]) -> str:
    """Only for the files that the command names. `is_needed` is given a test's id."""
    words = command.split()
    named = (path for path in files if path in words and "pytest" in words)
    slow = (test for path in named for test in _slow_tests(path, files[path]) if not is_needed(test))
    return " ".join([command, *(f"--deselect {shlex.quote(test)}" for test in slow)])


def _slow_tests(path: str, file: File) -> Iterator[str]:
    module = parse(file.content)
    functions = [node for node in (module.body if module else ()) if isinstance(node, ast.FunctionDef)]
    for function in functions:
        is_slow = any(ast.unparse(each).rpartition(".")[2] == "slow" for each in function.decorator_list)
        # pytest deselects every test whose id starts with the given one.
        if is_slow and sum(other.name.startswith(function.name) for other in functions) == 1:
            yield f"{path}::{function.name}"
