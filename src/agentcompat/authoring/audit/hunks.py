"""A solution's hunks of code, and the solution without each."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from agentcompat.authoring.mining import kinds
from agentcompat.common.files import File
from agentcompat.ecosystems import names
from agentcompat.git.change import Change

_CONTEXT = 3  # as in git, so that these are the hunks that the patch shows
_MOST_LINES = 20_000  # a longer file is one hunk, since comparing is quadratic at worst
_COMMENT = re.compile(rb"\s*(//|/\*|\*\s|\*/|\*$|#\s|#$|$)")


@dataclass(frozen=True)
class Hunk:
    path: str
    line: int
    """Its first changed line, in the solution's version of the file."""
    without: File | None
    """The file with every other hunk applied."""


def code_hunks(solution: Change) -> list[Hunk]:
    """No test could need prose, comments or other tests, so those are passed over."""
    moved = {*solution.renames, *solution.renames.values()}
    return [
        hunk
        for path in solution.paths
        if kinds.is_code(path)
        and path not in moved
        and not (kinds.is_presumed_test(path) or kinds.in_test_folder(path))
        for hunk in _hunks(path, solution.before.get(path), solution.after.get(path))
        if _meaning(path, hunk.without) != _meaning(path, solution.after.get(path))
    ]


def _hunks(path: str, before: File | None, after: File | None) -> Iterator[Hunk]:
    if not (before and after) or b"\0" in after.content or after.content.count(b"\n") > _MOST_LINES:
        yield Hunk(path, 1, before)
        return
    old, new = before.content.splitlines(keepends=True), after.content.splitlines(keepends=True)
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        edits = [opcode for opcode in group if opcode[0] != "equal"]
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = edits[0], edits[-1]
        content = b"".join(new[:new_from] + old[old_from:old_to] + new[new_to:])
        yield Hunk(path, new_from + 1, File(content, after.mode))


def _meaning(path: str, file: File | None) -> object:
    if file is None or names.language(path) is None:
        return file
    if names.language(path) == ".py":
        try:
            return _python_meaning(ast.parse(file.content))
        except (SyntaxError, ValueError, RecursionError):
            return file
    return [line.strip() for line in file.content.splitlines() if not _COMMENT.match(line)]


def _python_meaning(module: ast.Module) -> str:
    """Without docstrings and the annotations of functions."""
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
