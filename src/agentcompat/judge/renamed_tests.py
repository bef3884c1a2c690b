"""Tell a test that was renamed from one that was replaced or emptied, by its indented lines. Pure."""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from agentcompat.ecosystems.results import Case
from agentcompat.judge.identity import own_name
from agentcompat.records.verdict import ChangedExpectation

_COMMENT = re.compile(r"(#(?!\[)|//).*")


class _Body(NamedTuple):
    file: str
    line: int
    lines: list[str]
    """Its source lines, starting with the declaration."""
    statements: frozenset[str]


def compare_bodies(
    before: Iterable[Case], old: Mapping[str, str], after: Iterable[Case], new: Mapping[str, str]
) -> tuple[dict[str, str], list[ChangedExpectation]]:
    """Match each removed test function to a new one with all its statements, and find tests that lost their
    checks.

    Returns a map that gives both names of a renamed function the same family, and the emptied tests.
    """
    earlier, later = _bodies(before, old), _bodies(after, new)
    newcomers = {function: body for function, body in later.items() if function not in earlier}
    families, emptied = {}, []
    for function, body in earlier.items():
        if now := later.get(function):
            if _checks(body) and not _checks(now):
                texts = {"before": "\n".join(body.lines), "after": "\n".join(now.lines)}
                emptied.append(ChangedExpectation(file=body.file, line=body.line, **texts))
            continue
        heir = next(
            (name for name, each in newcomers.items() if body.statements <= each.statements), function
        )
        newcomers.pop(heir, None)
        families[function] = families[heir] = function
    return families, emptied


def _checks(body: _Body) -> bool:
    return any("(" in statement or "assert" in statement for statement in body.statements)


def _bodies(cases: Iterable[Case], texts: Mapping[str, str]) -> dict[str, _Body]:
    files = {path: text.splitlines() for path, text in texts.items()}
    found = {}
    for case in cases:
        if case.file in files and case.line and case.function not in found and not case.in_source:
            name = own_name(case)
            following = files[case.file][case.line - 1 :]
            # Runners point at the declaration, or at a decorator above it.
            lines = list(itertools.dropwhile(lambda line: name not in line, following[:30]))  # noqa: B023
            if lines:
                block = _block(following[len(following[:30]) - len(lines) :])
                statements = block[1:] or [block[0].partition(name)[2].partition(")")[2]]
                squeezed = (re.sub(r"\s", "", _COMMENT.sub("", line)) for line in statements)
                found[case.function] = _Body(case.file, case.line, block, frozenset(filter(None, squeezed)))
    return found


def _block(lines: list[str]) -> list[str]:
    """The first line and those that are indented under it. A line that closes its parameters does not end it."""
    indent = len(lines[0]) - len(lines[0].lstrip())

    def is_inside(line: str) -> bool:
        return not line[: indent + 1].strip() or line.strip() == "{" or line.lstrip().startswith(")")

    return "\n".join([lines[0], *itertools.takewhile(is_inside, lines[1:])]).rstrip().split("\n")
