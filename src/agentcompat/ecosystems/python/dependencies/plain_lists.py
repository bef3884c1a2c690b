"""How to tell pip's requirements and constraints files, which may have any name."""

import re
from itertools import islice

from agentcompat.ecosystems.dependency import Format, PlainLists, Role
from agentcompat.ecosystems.python.dependencies.names import has_pip_name

_STATEMENT = re.compile(r"^[ \t]*+([^#\s].{0,200})", re.MULTILINE)
_PIP_STATEMENT = re.compile(
    r"--?[a-z]|\.(\.?/|\[|$)|[\w+]+://"
    r"|[A-Za-z0-9][\w./-]*+(\[[\w ,.-]*\])?\s*+($|[@#\\]|;\s*\S|--|\(?([=~!]=|[<>]))"
)
_GLANCED_STATEMENTS = 3
_MAY_INCLUDE = re.compile(r"^[ \t]*+(-[rc]|--(req|con))|\bfiles?\s*+[:=]|\.(txt|in)['\"]", re.MULTILINE)


def _resembles(text: str) -> bool:
    statements = [found[1] for found in islice(_STATEMENT.finditer(text), _GLANCED_STATEMENTS)]
    return bool(statements) and all(map(_PIP_STATEMENT.match, statements))


def _role_of(path: str) -> Role:
    return "constraint" if "constraint" in "/".join(path.lower().split("/")[-2:]) else "direct"


def _lockfiles_of(name: str) -> tuple[str, ...]:
    compiled = (name.removesuffix(".in") + ".txt",) if name.endswith(".in") else ()
    return (*compiled, "pylock.toml") if name.startswith("requirements.") else compiled


PIP_FILES = PlainLists(
    Format("python", "python.dependencies.requirements.read"),
    suffixes=(".txt", ".in", ".pip"),
    is_named=has_pip_name,
    resembles=_resembles,
    may_include=lambda text: bool(_MAY_INCLUDE.search(text)),
    role_of=_role_of,
    lockfiles_of=_lockfiles_of,
)
