"""Python runners' settings that live in shared files, such as pyproject.toml."""

import re
from collections.abc import Iterable

from agentcompat.common.files import File
from agentcompat.ecosystems.scripts import Scripts
from agentcompat.ecosystems.sections import Key, Table, with_start_keys

_PYPROJECT = (
    *(("tool", name) for name in ("pytest", "coverage", "tox", "pytest_env", "pytest-enabler")),
    ("tool", "hatch", "envs"),
    ("tool", "pdm", "scripts"),
    ("tool", "poe"),
    ("project", "entry-points", "pytest11"),
    ("tool", "poetry", "plugins", "pytest11"),
)
# A linter's settings are the runner's only where the test command runs that linter.
_LINTERS = ("ruff", "mypy", "flake8", "pylint", "black", "isort", "pyright", "pycodestyle")
_RUNNER_MODULES = ("pytest", "_pytest", "pytest_cov", "pluggy", "xdist", "unittest", "doctest")
_TOOL_MODULES = ("coverage", "compileall", "py_compile", *_LINTERS)
_TOP_MODULE = re.compile(r"((?:src/|lib/)?(\w+))(?:/__(?:init|main)__)?\.pyc?")


def shadows_a_tool(path: str, scripts: Scripts) -> bool:
    """Whether Python would load the file in place of the runner, in a repository that is not the runner's."""
    found = _TOP_MODULE.fullmatch(path)
    if not found or found[2] not in {*_RUNNER_MODULES, *scripts.programs.intersection(_TOOL_MODULES)}:
        return False
    return f"{found[1]}/__init__.py" not in scripts.tree and f"{found[1]}.py" not in scripts.tree


def with_start_settings(path: str, before: File | None, after: File | None, scripts: Scripts) -> File | None:
    linters = scripts.programs.intersection(_LINTERS)

    def keys(old: Table, new: Table) -> Iterable[Key]:
        if path.endswith(".toml"):
            return (*_PYPROJECT, *(("tool", linter) for linter in linters))
        owners = ("tool:pytest", "pytest", "coverage:", "tox:", "testenv", *linters)
        sections = ((section,) for section in old | new if section.startswith(owners))
        return (*sections, ("options.entry_points", "pytest11"))

    return with_start_keys(path, before, after, keys)
