"""All that is known of each language and its tools. To add one, add a folder: see `protocol.py`."""

import importlib
import re
from functools import cache
from pathlib import Path

from agentcompat.ecosystems.protocol import Ecosystem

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
