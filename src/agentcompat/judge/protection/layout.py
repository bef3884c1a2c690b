"""Tell a repository's tests and their support from its product, by what the runner collected."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from agentcompat.git.change import Change
from agentcompat.git.tree import Tree
from agentcompat.judge.protection import names
from agentcompat.judge.protection.scripts import Scripts, text_of

_ASSERTS = re.compile(r"\bassert|\bexpect\(|\b(pytest|unittest|vitest|jest)\b|node:test|\btesting\.T")
_ASSERTED = re.compile(r"\b(?:assert |assert[\w.]*\(|expect\()(.*)")
_IMPORT = r"(?m)^(?!\s*(# |//|\*)).{0,300}?\b(import|from|require|source|include|use|mod)\b"
# Searching a whole monorepo for one name would cost more than the tests.
_MOST_SEARCHED = 2000


class Layout:
    """The start commit's tests. `collected` are the files in which a runner found tests, or failed to load."""

    def __init__(
        self, tree: Tree, collected: Collection[str], hidden: Collection[str], scripts: Scripts
    ) -> None:
        self._tree = tree
        self._collected = collected
        self._hidden = hidden
        self._scripts = scripts
        self._folder_kinds: dict[str, bool] = {}

    def is_test(self, path: str, change: Change, collected_after: Collection[str]) -> bool:
        """Whether a changed path is a test, or support for tests."""
        if path.endswith("_test.go") or path.rpartition("/")[2] == "conftest.py":
            return True
        if self._in_test_folder(path) or self._is_runner_data(path):
            return True
        if path not in self._tree:
            return self._is_new_test(path, change, collected_after)
        return (path in self._collected and self._looks_like_a_test(path)) or self._is_support(path)

    def shadows_support(self, path: str, change: Change) -> bool:
        """Whether tests that import a helper by name could get this new file, which the product does not use."""
        module = re.sub(r"(/__init__|/index)?\.\w+$", "", path)
        if names.language(path) not in (".py", ".js") or not names.words(module) & names.SUPPORT_WORDS:
            return False
        twins = [
            other
            for other in (*self._sources, *self._tests)
            if names.language(other) == names.language(path)
            and module in (other.rpartition(".")[0], names.stem(other))
            and other in change.after
        ]
        if not any(self.is_test(twin, change, ()) for twin in twins):
            return False
        return not self._new_product_uses(f"{module}{names.language(path)}", change, ())

    @cached_property
    def _tests(self) -> set[str]:
        # Where a runner names no files, as with a bare exit status, names are all there is to go by.
        seen = {names.language(path) for path in self._collected}
        presumed = (
            path
            for path in self._tree.paths()
            if ("est" in path or "pec" in path or path.endswith((".t", ".bats", "IT.java")))
            and names.language(path) not in seen
        )
        return {
            *self._collected,
            *self._scripts.runners,
            *filter(names.named_like_a_test, (*presumed, *self._hidden)),
        }

    @cached_property
    def _tests_under(self) -> dict[str, list[str]]:
        under = defaultdict(list)
        for test in self._tests:
            for folder in names.folders_of(test):
                under[folder].append(test)
        return under

    @cached_property
    def _sources(self) -> list[str]:
        return [path for path in self._tree.paths() if names.language(path) and path not in self._tests]

    def _in_test_folder(self, path: str) -> bool:
        for folder in names.folders_of(path):
            if folder.rpartition("/")[2].lower() in names.TEST_FOLDERS:
                if folder in self._tests_under or self._named_by_a_command(folder):
                    return True
                is_for_tests = "/" not in folder  # a runner that names no files, such as Mocha, looks there
            else:
                is_for_tests = folder in self._tests_under and self._is_given_over_to_tests(folder)
            if is_for_tests:
                return not (names.language(path) and self._used_by_product(path, outside=folder))
        return False

    def _named_by_a_command(self, folder: str) -> bool:
        # A bare "test" is more often a verb, as in `make test`.
        words = self._scripts.words
        return (folder != "test" and folder in words) or any(word.startswith(f"{folder}/") for word in words)

    def _is_given_over_to_tests(self, folder: str) -> bool:
        """A folder such as spec/ or qa/, whose tests are about code that lives elsewhere."""
        if folder not in self._folder_kinds:
            self._folder_kinds[folder] = self._weigh_folder(folder)
        return self._folder_kinds[folder]

    def _weigh_folder(self, folder: str) -> bool:
        name = folder.rpartition("/")[2]
        tests = [
            test
            for test in self._tests_under[folder]
            if not names.TEST_FOLDERS.intersection(test[len(folder) :].lower().split("/")[:-1])
            and not test.endswith(".go")  # Go's tests always sit beside their code
            and (test not in self._scripts.runners or names.words(name) & names.TEST_WORDS)
            and names.words(test) & (names.TEST_WORDS | names.CHECK_WORDS)
        ]
        if not tests:
            return False
        inside = {names.stem(path) for path in self._sources if path.startswith(f"{folder}/")}
        outside = {names.stem(path) for path in self._sources if not path.startswith(f"{folder}/")}
        subjects = {names.subject(test) for test in tests}
        if not outside - {"setup", "conftest"} or subjects & (inside - names.HELPER_WORDS):
            return False
        named_for_tests = names.words(name) <= names.TEST_WORDS | names.CHECK_WORDS | {"unit", "integration"}
        if "/" in folder and any(names.folder_of(path) == names.folder_of(folder) for path in self._sources):
            return False  # pkg/testing/ is part of pkg
        return named_for_tests or (
            subjects <= outside and inside <= names.HELPER_WORDS | {"__init__", "conftest"}
        )

    def _is_runner_data(self, path: str) -> bool:
        if path.endswith(names.SNAPSHOT_SUFFIXES):
            return True
        return any(
            folder.rpartition("/")[2] in names.RUNNER_DATA_FOLDERS and self._is_near_tests(folder)
            for folder in names.folders_of(path)
        )

    def _is_near_tests(self, path: str) -> bool:
        return "/" not in path or names.folder_of(path) in self._tests_under

    def _is_new_test(self, path: str, change: Change, collected_after: Collection[str]) -> bool:
        if not (names.named_like_a_test(path) or path in collected_after):
            return False
        if self._new_product_uses(path, change, collected_after):
            return False
        # A module that is already awaited, such as ab_test.py, holds no tests; nor does Java's src/main/.
        return path in collected_after or not ("src/main/" in path or any(self._users(path)))

    def _new_product_uses(self, path: str, change: Change, collected_after: Collection[str]) -> bool:
        return any(
            _mentions(change.after, other, path)
            for other in change.paths
            if other != path
            and names.language(other) == names.language(path)
            and not (
                names.named_like_a_test(other) or other in collected_after or self._in_test_folder(other)
            )
        )

    def _looks_like_a_test(self, path: str) -> bool:
        """Runners also collect product files: for doctests, for linting, or for tests written inline."""
        if names.named_like_a_test(path):
            return True
        text = text_of(self._tree, path)
        if not _ASSERTS.search(text) or any(self._users(path)):
            return False
        return any(_mentions(self._tree, path, other) for other in self._nearby(self._sources, path))

    def _is_support(self, path: str) -> bool:
        """A helper or expected data that sits among product code."""
        named = names.words(names.stem(path))
        if names.language(path) is None:
            return self._is_expected_data(path, named)
        if not (names.named_like_a_test(path) or named & names.SUPPORT_WORDS):
            return False
        if not self._is_near_tests(path) or names.stem(path) in map(names.subject, self._tests):
            return False
        if path.endswith((".go", ".rs")):
            return False  # they use a package's files without naming them
        # A script that a loop picks up by its name may test without the word "assert".
        picked_up = path in self._tests and names.stem(path) not in self._scripts.words
        if not (picked_up or named & names.DATA_WORDS or _ASSERTS.search(text_of(self._tree, path))):
            return False
        users = list(self._users(path))
        if not users:
            return names.named_like_a_test(path)
        return all(user in self._tests for user in users) and not self._is_under_test(path, users)

    def _is_under_test(self, path: str, tests: list[str]) -> bool:
        """Whether these tests assert on what its functions return, or have no other code to be about."""
        own, text = text_of(self._tree, path), "\n".join(text_of(self._tree, test) for test in tests)
        asserted = re.findall(r"(\w+)\(", "\n".join(_ASSERTED.findall(text)))
        if not set(asserted).isdisjoint(re.findall(r"\b(?:def|class|function) (\w+)", own)):
            return True
        others = {
            names.stem(part) for other in self._sources if other != path for part in other.split("/")[-2:]
        }
        return others.isdisjoint(re.findall(r"[\w-]+", text + own))

    def _is_expected_data(self, path: str, named: set[str]) -> bool:
        holders = [
            folder
            for folder in names.folders_of(path)
            if names.words(folder.rpartition("/")[2]) & (names.DATA_WORDS | names.TEST_WORDS)
        ]
        own = named & (names.DATA_WORDS | names.TEST_WORDS) or path.endswith(".expected")
        for candidate in [*holders, *([path] if own else [])]:
            if self._is_near_tests(candidate) and (users := list(self._users(candidate, any_language=True))):
                return all(user in self._tests for user in users)
        return False

    def _used_by_product(self, path: str, outside: str) -> bool:
        package = outside.rpartition("/")[2]
        return path not in self._tests and any(
            user not in self._tests
            and not user.startswith(f"{outside}/")
            and _mentions(self._tree, user, package)
            for user in self._users(path)
        )

    def _users(self, path: str, any_language: bool = False) -> Iterable[str]:
        for other in self._nearby([*self._sources, *self._tests], path):
            related = any_language or names.language(other) == names.language(path)
            if other != path and related and _mentions(self._tree, other, path):
                yield other

    def _nearby(self, paths: Iterable[str], path: str) -> list[str]:
        near = list(paths)
        for folder in names.folders_of(path):
            if len(near) > _MOST_SEARCHED:
                near = [other for other in near if other.startswith(f"{folder}/")]
        return near[:_MOST_SEARCHED]


def _mentions(tree: Tree, reader: str, path: str) -> bool:
    """Whether `reader` imports a source file, or holds a data file's name in a string."""
    name = path.rpartition("/")[2]
    if names.language(path):
        name = re.escape(names.stem(path))
        pattern = rf"{_IMPORT}.*(?<![\w-]){name}(?![\w-])"
    else:
        pattern = rf"""(?<=["'`/ .]){re.escape(name)}(?=["'`/ .\n])"""
    text = text_of(tree, reader)
    return names.stem(path) in text and bool(re.search(pattern, text))
