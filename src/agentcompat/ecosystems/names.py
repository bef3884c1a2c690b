"""What a path's name suggests, for when no runner has been asked yet."""

import re
from pathlib import PurePosixPath

from agentcompat.ecosystems import UNKNOWN, ecosystem_of

_OTHER_LANGUAGES = frozenset(".cs .swift .dart .lua .r .zig .ex .exs .pl .pm".split())  # noqa: SIM905

TEST_FOLDERS = frozenset(("test", "tests", "__tests__", "__test__"))
TEST_WORDS = frozenset(
    "test tests testing spec specs unittests runtests selftest smoke e2e acceptance".split()  # noqa: SIM905
)
CHECK_WORDS = frozenset("check checks verify verification validate lint grade grader ci qa t".split())  # noqa: SIM905
DATA_WORDS = frozenset(
    """expected expectations golden goldens fixture fixtures snapshot snapshots cases testcases testdata
    baseline answers vectors""".split()  # noqa: SIM905
)
SNAPSHOT_SUFFIXES = (".snap", ".snapshot", ".golden", ".ambr")


def language(path: str) -> str | None:
    """The language of a source file, given as its usual suffix. None for other files."""
    if (ecosystem := ecosystem_of(path)) is not UNKNOWN:
        return ecosystem.suffixes[0]
    suffix = path[path.rfind(".") :].lower()
    return suffix if suffix in _OTHER_LANGUAGES else None


def stem(path: str) -> str:
    return PurePosixPath(path).stem


def words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z][a-z0-9]*|[A-Z]+(?![a-z])", name)}


def named_like_a_test(path: str) -> bool:
    return language(path) is not None and ecosystem_of(path).is_named_like_a_test(path)


def in_test_folder(path: str) -> bool:
    return not TEST_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def is_test_or_support(path: str) -> bool:
    """Named like a test, or kept with the tests: either way, not the product."""
    return named_like_a_test(path) or in_test_folder(path)
