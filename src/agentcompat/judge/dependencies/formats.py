"""Which files state dependencies, told by their paths alone."""

import re

from agentcompat.ecosystems import ecosystems, with_packages
from agentcompat.ecosystems.dependency import Format

BY_NAME = {name: known for each in ecosystems() for name, known in each.dependency_files.items()}
LISTS = next(filter(None, (each.plain_lists for each in ecosystems())))
_FIXTURE = re.compile(
    r"(?i)(^|/)(node_modules|site-packages|test[-_]?data|(__|test[-_]?)?fixtures?(__)?|[^/]*\{\{[^/]*"
    r"|(__)?(tests?|specs?)(__)?/(.*/)?(data|resources|samples|cases))/"
)


def format_of(path: str) -> Format | None:
    by_pattern = (each.dependency_format(path) for each in ecosystems())
    return BY_NAME.get(path.rpartition("/")[2]) or next(filter(None, by_pattern), None)


def format_or_list(path: str) -> Format:
    """For a file that is known to state dependencies: with an unknown name, it is a plain list."""
    return format_of(path) or LISTS.format


def is_list(path: str) -> bool:
    return format_or_list(path) is LISTS.format


def is_dependency_file(path: str) -> bool:
    """Whether the path is that of a manifest, a lockfile or a package manager's settings."""
    return format_of(path) is not None


def is_fixture(path: str) -> bool:
    """Whether the path lies among test data, templates or installed packages."""
    return bool(_FIXTURE.search(path))


def names_in(ecosystem: str) -> list[str]:
    """The usual names of an ecosystem's dependency files."""
    return list(with_packages(ecosystem).dependency_files)
