"""All that is known of each language and its tools. To add one, add a folder: see `protocol.py`."""

import importlib
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.ecosystems.project import Project
    from agentcompat.git.tree import Tree

UNKNOWN = Ecosystem()
"""The ecosystem of a file in no known language. All its answers are the defaults."""


@cache
def ecosystems() -> tuple[Ecosystem, ...]:
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/__init__.py"))
    found = (importlib.import_module(f"{__name__}.{folder}").ECOSYSTEM for folder in folders)
    return tuple(sorted(found, key=lambda each: each.order))


@cache
def _by_suffix() -> dict[str, Ecosystem]:
    return {suffix: each for each in ecosystems() for suffix in each.suffixes}


def ecosystem_of(path: str) -> Ecosystem:
    """The ecosystem that a source file belongs to, by its suffix."""
    return _by_suffix().get(path[path.rfind(".") :].lower(), UNKNOWN)


def with_packages(kind: str) -> Ecosystem:
    return next((each for each in ecosystems() if each.packages == kind), UNKNOWN)


def with_shared_file(path: str) -> Ecosystem | None:
    """The ecosystem whose runner keeps settings in this file, beside the product's own."""
    name = path.rpartition("/")[2]
    return next((each for each in ecosystems() if name in each.shared_files), None)


@cache
def _test_command() -> re.Pattern[str]:
    runners = "|".join(each.test_command for each in ecosystems() if each.test_command)
    launchers = "|".join(re.escape(word) for each in ecosystems() for word in each.launchers)
    before = rf"(?:(?:\w+=\S*+|-\S*+|[\d.]+[sm]?|(?:\S*/)?(?:{launchers}))\s+)*?"
    return re.compile(rf"""(?:^|[;&|(\n]|sh -l?c ["']?)\s*{before}(?:[\w.~$/-]*/)?(?:{runners})(?![\w.-])""")


def is_test_command(line: str) -> bool:
    """Whether a shell line starts a test runner, as opposed to mentioning or installing one."""
    return bool(_test_command().search(line[:4000]))


def find_projects(tree: "Tree", within: str = "", *, on_host: bool = True) -> list["Project"]:
    """The projects that have tests in or below the folder `within`; if it has none, those of the whole tree."""
    from agentcompat.ecosystems.project import Folder

    def found_by(last_resort: bool) -> list["Project"]:
        asked = (each for each in ecosystems() if each.last_resort == last_resort)
        return [
            replace(project, language=each.name)
            for each in asked
            for project in each.find_projects(Folder(tree), on_host=on_host)
        ]

    projects = found_by(last_resort=False) or found_by(last_resort=True)
    inside = [project for project in projects if f"{project.folder}/".startswith(f"{within}/")]
    return sorted((within and inside) or projects, key=lambda project: project.folder)
