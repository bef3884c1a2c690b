"""What a path's name suggests. A name alone never decides; `layout` weighs it against what the runner saw."""

import re
from pathlib import PurePosixPath

_LANGUAGES = {
    suffix: suffixes[0]
    for suffixes in map(
        str.split,
        (
            ".py .pyi .pyx",
            ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte",
            ".java .kt .groovy .scala",
            ".c .h .cc .cpp .cxx .hpp",
            ".sh .bash .bats",
            ".ex .exs",
            ".pl .pm .t",
            *".go .rs .rb .php .cs .swift .dart .lua .r .zig".split(),  # noqa: SIM905
        ),
    )
    for suffix in suffixes
}
_TEST_STEM = re.compile(r"tests?([_-].*)?|.*[_.-](tests?|spec)|Test[A-Z].*|\w+(Tests?|IT|Spec)")
_NEUTRAL_STEMS = frozenset(("conftest", "__init__", "index", "mod", "main"))

TEST_FOLDERS = frozenset(("test", "tests", "__tests__", "__test__"))
TEST_WORDS = frozenset(
    "test tests testing spec specs pytest unittest unittests runtests selftest smoke e2e acceptance".split()  # noqa: SIM905
)
CHECK_WORDS = frozenset("check checks verify verification validate lint grade grader ci qa t".split())  # noqa: SIM905
HELPER_WORDS = frozenset(
    """helper helpers support assert asserts assertions harness common util utils testutil testutils
    testhelper testhelpers testlib matchers mocks fakes base""".split()  # noqa: SIM905
)
DATA_WORDS = frozenset(
    """expected expectations golden goldens fixture fixtures snapshot snapshots cases testcases testdata
    baseline answers vectors""".split()  # noqa: SIM905
)
SUPPORT_WORDS = HELPER_WORDS | TEST_WORDS | DATA_WORDS
RUNNER_DATA_FOLDERS = frozenset(("testdata", "__snapshots__", "__mocks__", "__fixtures__"))
SNAPSHOT_SUFFIXES = (".snap", ".snapshot", ".golden", ".ambr")


def language(path: str) -> str | None:
    """None for what is not source code."""
    return _LANGUAGES.get(path[path.rfind(".") :].lower())


def stem(path: str) -> str:
    return PurePosixPath(path).stem


def words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z][a-z0-9]*|[A-Z]+(?![a-z])", name)}


def named_like_a_test(path: str) -> bool:
    kind = language(path)
    if kind == ".go":
        return path.endswith("_test.go")
    if kind == ".rs":  # src/tests.rs is a module of the product, compiled with it
        return False
    name = path.rpartition("/")[2]
    return kind is not None and (
        name.endswith((".bats", ".t")) or bool(_TEST_STEM.fullmatch(name.rpartition(".")[0]))
    )


def is_surely_a_test(path: str) -> bool:
    """For a file that a runner has taken up, as it also does with product files."""
    in_test_folder = not TEST_FOLDERS.isdisjoint(path.split("/")[:-1])
    return named_like_a_test(path) or (in_test_folder and path.endswith(".rs"))


def subject(test: str) -> str | None:
    """The module that a test file is named after."""
    name = re.sub(r"^(tests?|check)[_-]|[_.-](tests?|spec)$|^Test(?=[A-Z])|Tests?$", "", stem(test))
    return None if name in _NEUTRAL_STEMS or name == stem(test) else name


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_of(path: str) -> list[str]:
    """Each folder that holds the path, outermost first, without the root."""
    return [path[: found.start()] for found in re.finditer("/", path)]
