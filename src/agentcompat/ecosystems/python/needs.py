"""What a Python project's tests need, and where it declares that."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from packaging.utils import canonicalize_name

from agentcompat.common.loose_json import LooseJson
from agentcompat.ecosystems.project import Folder

Kind = Literal["group", "extra", "poetry", "pdm", "uv", "file", "tool"]

_FOR_TESTS = re.compile(r"(^|[-_./])(test|tests|testing)($|[-_./])")
_FOR_DEVELOPMENT = re.compile(r"(^|[-_./])(dev|devel|develop|development)($|[-_./])")
_REQUIREMENTS_FILE = re.compile(r"(tests?/)?[\w.-]*requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt")
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*($|[\[<>=!~;(@#\\])")


@dataclass(frozen=True)
class Needs:
    """A dependency group, an extra or a requirements file. "tool": a list of tox's or Hatch's."""

    kind: Kind
    name: str
    packages: tuple[str, ...]


def needs_of_tests(folder: Folder, pyproject: LooseJson) -> Needs | None:
    """The list that is most likely to be the tests' own."""

    def rank(needs: Needs) -> tuple[bool, bool, bool, int]:
        has_pytest = any(name.startswith("pytest") for name in needs.packages)
        return not has_pytest, needs.kind == "tool", not _FOR_TESTS.search(needs.name), len(needs.name)

    likely = [
        needs
        for needs in lists_of_needs(folder, pyproject)
        if _FOR_TESTS.search(needs.name) or _FOR_DEVELOPMENT.search(needs.name) or "pytest" in needs.packages
    ]
    return min(likely, key=rank, default=None)


def lists_of_needs(folder: Folder, pyproject: LooseJson) -> list[Needs]:
    return [*_in_pyproject(pyproject), *_elsewhere(folder)]


def package_names(requirements: Iterable[str]) -> tuple[str, ...]:
    found = filter(None, map(_NAME.match, requirements))
    return tuple(dict.fromkeys(canonicalize_name(each[1]) for each in found))


def listed_packages(requirements: LooseJson) -> tuple[str, ...]:
    """From a list of requirements, or from Poetry's table of them."""
    return package_names(requirements.fields or (item.text for item in requirements.children))


def _in_pyproject(pyproject: LooseJson) -> Iterator[Needs]:
    tool = pyproject["tool"]
    tables: dict[Kind, LooseJson] = {
        "group": pyproject["dependency-groups"],
        "extra": pyproject["project"]["optional-dependencies"],
        "pdm": tool["pdm"]["dev-dependencies"],
    }
    for kind, table in tables.items():
        yield from (Needs(kind, name, listed_packages(table[name])) for name in table.fields)
    for name in (groups := tool["poetry"]["group"]).fields:
        yield Needs("poetry", name, listed_packages(groups[name]["dependencies"]))
    if packages := listed_packages(tool["poetry"]["dev-dependencies"]):
        yield Needs("poetry", "dev", packages)
    if packages := listed_packages(tool["uv"]["dev-dependencies"]):
        yield Needs("uv", "dev", packages)
    for name in (environments := tool["hatch"]["envs"]).fields:
        for key in ("dependencies", "extra-dependencies"):
            if packages := listed_packages(environments[name][key]):
                yield Needs("tool", name, packages)


def _elsewhere(folder: Folder) -> Iterator[Needs]:
    for name in filter(_REQUIREMENTS_FILE.fullmatch, folder.names()):
        if "doc" not in posixpath.basename(name):
            yield Needs("file", name, package_names(folder.text(name).splitlines()))
    section = re.search(r"(?ms)^\[options\.extras_require\](.*?)(^\[|\Z)", folder.text("setup.cfg"))
    for name, lines in re.findall(r"(?m)^([\w-]+) *=(.*(?:\n[ \t].*)*)", section[1] if section else ""):
        yield Needs("extra", name, package_names(lines.splitlines()))
    extras = folder.text("setup.py").partition("extras_require")[2]
    for name, listed in re.findall(r"""["']([\w-]+)["']\s*:\s*(\[[^]]*|\w+)""", extras):
        yield Needs("extra", name, package_names(re.findall(r"""["']([^"']+)""", listed)))
    section = re.search(r"(?ms)^\[testenv\](.*?)(^\[|\Z)", folder.text("tox.ini"))
    if deps := re.search(r"(?m)^deps *=(.*(?:\n[ \t].*)*)", section[1] if section else ""):
        yield Needs("tool", "test", package_names(deps[1].splitlines()))
