"""Protected paths: the tests, their helpers and their settings, which always run as they are at the start commit."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from wcmatch import glob

from agentcompat.common.files import File, Files
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.ecosystems import ecosystem_of, ecosystems, names, with_shared_file
from agentcompat.ecosystems.scripts import Scripts, text_of
from agentcompat.git.change import Change
from agentcompat.git.tree import CommitTree, parents

_SUPPORT = [pattern for each in ecosystems() for pattern in each.support]
_SETTINGS = [pattern for each in ecosystems() for pattern in each.settings]
_TEST_FOLDER = glob.compile(
    [pattern for each in ecosystems() for pattern in each.test_folders], flags=glob.GLOBSTAR | glob.BRACE
)
_COMMENT = re.compile(r"(?m)(?:^|[ \t])(?:#|//+) .*|^[ \t]*/?\*+ .*")

Collected = Mapping[str, bool]
"""The files that a runner took for tests, each with whether it was seen to hold any."""


@dataclass(frozen=True)
class PutBack:
    """The files to restore. Each map gives, for a changed path, what replaces the patch's version."""

    everything: Files
    but_additions: Files
    """Keeps new tests and fixtures, which a coverage floor or an editable test may need."""


class Protection:
    """Reads the start commit only, so that no patch can change which files are protected."""

    def __init__(self, task: Task, start: CommitTree, collected: Collected) -> None:
        self._task = task
        self._start = start
        self.collected = {path: holds_tests for path, holds_tests in collected.items() if path in start}
        self._reporting = set(map(names.language, collected))
        rubric = [each.command for each in task.rubric.criteria if each.command] if task.rubric else []
        self._scripts = Scripts([*task.verification.test_command, *task.acceptance_commands, *rubric], start)
        self._test_folders: dict[str, bool] = {}
        self._containing = cache(start.containing)
        self._sources_naming = cache(self._find_sources_naming)

    def paths(self) -> list[str]:
        """The start commit's files that are protected whole."""
        paths = list(self._start.paths())
        sources = self._start.files(filter(names.language, paths))
        return [path for path in paths if self.covers(path, sources.get(path))]

    def covers(self, path: str, file: File | None = None) -> bool:
        """Whether a path is protected, even one that the start commit lacks. Pass `file` to save reading it."""
        if matches(path, self._task.verification.unprotected):
            return False
        if self._is_setting(path) or self._is_with_the_tests(path):
            return True
        return path in self._start and (self._is_test(path) or self._is_support(path, file))

    def put_back(self, change: Change, collected_after: Collected | None = None) -> PutBack:
        """The patch's changes to undo. Until a runner has seen the patch, new tests are guessed from their names."""
        paths = [path for path in change.paths if not matches(path, exempt_globs(self._task))]
        replaced = self._task.hidden_tests.keys() - self._task.inline_tests
        covered = {path for path in paths if path in replaced or self.covers(path)}
        new = [path for path in paths if path not in covered and path not in change.before]
        tests = self._new_tests(change, new, covered, collected_after)
        everything = change.before.files(sorted(covered | tests))
        but_additions = {
            path: file
            for path, file in everything.items()
            if path not in tests and not self._only_adds(path, file, change.after.get(path))
        }
        for path in paths:
            if path not in everything and (ecosystem := with_shared_file(path)):
                after = change.after.get(path)
                restored = ecosystem.with_start_settings(path, change.before.get(path), after, self._scripts)
                if restored is not after:
                    everything[path] = but_additions[path] = restored
        in_the_way = dict.fromkeys(self._in_the_way(change, new, everything))
        return PutBack(everything | in_the_way, but_additions | in_the_way)

    def runs_as_a_script(self, paths: Iterable[str]) -> bool:
        return not self._scripts.executed.isdisjoint(paths)

    def _is_setting(self, path: str) -> bool:
        return (
            matches(path, (*_SETTINGS, *self._task.verification.protected))
            or (self._scripts.configures(path) and not self._is_imported_script(path))
            or any(each.is_runner_setting(path, self._scripts) for each in ecosystems())
        )

    def _is_imported_script(self, path: str) -> bool:
        """A script that other code imports, such as app/validate.py, is the product unless it is named for tests."""
        runners = self._scripts.runners
        if path not in runners or not names.language(path) or names.words(path) & names.TEST_WORDS:
            return False
        return any(user not in runners for user in self._importers([path], _module(path)))

    def _is_with_the_tests(self, path: str) -> bool:
        return matches(path, _SUPPORT) or any(map(self._is_test_folder, _named_for_tests(path)))

    def _is_candidate(self, path: str) -> bool:
        """Whether the file may be a test: a runner collected it or, if none reports files in its language, its
        name says so.
        """
        if names.language(path) in self._reporting:
            return path in self.collected
        return path in self.collected or names.named_like_a_test(path)

    def _is_test(self, path: str) -> bool:
        if not self._is_candidate(path):
            return False
        if not names.language(path) or (self.collected.get(path) and names.named_like_a_test(path)):
            return True
        if any(not self._serves_tests(user) for user in self._importers([path], _module(path))):
            return False
        # A program may hold its own tests, and is then still the product.
        return names.named_like_a_test(path) or self._names_other_sources(path, path)

    def _names_other_sources(self, test: str, path: str) -> bool:
        """Whether `test` mentions a module other than `path` and its packages. If not, `path` is what it tests."""
        words = set(re.findall(r"[\w-]+", text_of(self._start, test))).difference(path.split("/"))
        return any(_module(other) in words for other in self._sources if other not in (path, test))

    def _is_test_folder(self, folder: str) -> bool:
        if folder not in self._test_folders:
            inside = [path for path in (*self._sources, *self._task.hidden_tests) if path.startswith(folder)]
            tests = {path for path in inside if self._is_candidate(path) or path in self._task.hidden_tests}
            # A package may be called test/ too. Then the code beside it imports it.
            above, _, name = folder.removesuffix("/").rpartition("/")
            users = self._importers(set(inside) - tests, name, above)
            self._test_folders[folder] = any(
                next(_named_for_tests(test), None) == folder for test in tests
            ) and all(user.startswith(folder) or self._serves_tests(user) for user in users)
        return self._test_folders[folder]

    def _is_support(self, path: str, file: File | None) -> bool:
        """A helper or expected data that sits among the product's files, and that only tests use."""
        if names.language(path):
            text = file.content.decode(errors="replace") if file else text_of(self._start, path)
            is_named = names.named_like_a_test(path)
            is_helper = is_named or ecosystem_of(path).only_asserts(text)
            users = list(self._importers([path], _module(path))) if is_helper else []
            if not is_named and not any(self._names_other_sources(user, path) for user in users):
                return False  # it is what they test
        else:
            users = [user for name in _data_names(path) for user in self._sources_naming(name)]
        return bool(users) and all(map(self._serves_tests, users))

    def _find_sources_naming(self, name: str) -> list[str]:
        """The source files that hold the name outside their comments."""
        files = self._start.files(filter(names.language, self._containing(name, "")))
        texts = {path: file.content.decode(errors="replace") for path, file in files.items() if file}
        return [path for path, text in texts.items() if name in _COMMENT.sub("", text)]

    def _serves_tests(self, path: str) -> bool:
        is_beside_them = matches(path, _SUPPORT) or any(_named_for_tests(path))
        return self._is_candidate(path) or is_beside_them or self._is_setting(path)

    @cached_property
    def _sources(self) -> list[str]:
        return list(filter(names.language, self._start.paths()))

    def _importers(self, paths: Collection[str], word: str, within: str = "") -> Iterator[str]:
        """The start commit's files that import one of `paths`. Only files that contain `word` are parsed."""
        languages = set(map(names.language, paths))
        found = self._containing(word, within) if paths else ()
        candidates = [each for each in found if names.language(each) in languages and each not in paths]
        yield from _importing(self._start.files(candidates), paths)

    def _new_tests(
        self, change: Change, new: list[str], covered: set[str], collected: Collected | None
    ) -> set[str]:
        reporting = set(map(names.language, collected or ()))
        found = {
            path
            for path in new
            if path in (collected or ())
            or (names.language(path) not in reporting and names.named_like_a_test(path))
        }
        others = [path for path in change.paths if path not in found and path not in covered]
        staying = {**change.files(filter(names.language, others) if found else ()), **self._task.hidden_tests}

        def is_imported(path: str) -> bool:
            if any(_importing({user: staying[user] for user in staying if user != path}, [path])):
                return True
            # A new file with no tests in it, such as ab_test.py, may be a module that existing code imports.
            is_empty = collected is not None and not collected.get(path)
            return is_empty and any(self._importers([path], _module(path)))

        return {path for path in found if not is_imported(path)}

    def _only_adds(self, path: str, before: File | None, after: File | None) -> bool:
        """Whether the edit is to a collected test, or only adds a file or lines that change no setting or hook."""
        if self._is_setting(path):
            return False
        if path in self.collected:
            return True
        if after is None:
            return False
        old, new = (file.content.decode(errors="replace") if file else "" for file in (before, after))
        if before and not names.language(path):
            return False
        if ecosystem_of(path).changes_hooks(path, old, new) and (before or matches(path, _SUPPORT)):
            return False
        lines = iter(new.splitlines())
        return all(line in lines for line in old.splitlines())

    def _in_the_way(self, change: Change, new: Iterable[str], put_back: Files) -> Iterator[str]:
        """New paths that would displace a protected one: a link in place of its folder, or a module with its name."""
        restored = {path for path, file in put_back.items() if file}
        folders = {folder for path in restored for folder in parents(path)}
        for path in (path for path in new if path not in put_back):
            shadowed = ecosystem_of(path).shadowed_by(path, self._start)
            if path in folders or not restored.isdisjoint(parents(path)):
                yield path
            elif any(other in self._start and self.covers(other) for other in shadowed):
                product = change.files(other for other in change.paths if other not in put_back)
                if not any(_importing(product, [path])):
                    yield path


def exempt_globs(task: Task) -> tuple[str, ...]:
    return (*task.editable_tests, *task.verification.unprotected)


def _named_for_tests(path: str) -> Iterator[str]:
    """The folders above it that may be given over to tests, nearest first, each with its slash."""
    return (f"{folder}/" for folder in parents(path) if _TEST_FOLDER.match(folder))


def _data_names(path: str) -> list[str]:
    """What code would call a file that is named like test data: that part of its path, or a suffix like .expected."""
    part = next((part for part in path.split("/") if names.words(part) & names.DATA_WORDS), None)
    _, dot, suffix = path.rpartition("/")[2].partition(".")
    return [name for name in (part, dot + suffix) if name and names.words(name) & names.DATA_WORDS]


def _module(path: str) -> str:
    return names.stem(re.sub(r"/(__init__|index|mod)\.\w+$", "", path))


def _importing(files: Files, paths: Collection[str]) -> Iterator[str]:
    for user, file in files.items():
        text = file.content.decode(errors="replace") if file else ""
        if any(_module(path) in text and ecosystem_of(user).imports(user, text, path) for path in paths):
            yield user
