"""Sort a patch's files into those that the deciding run keeps and those that it puts back."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from agentcompat.common.files import File, Files
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.tree import Tree
from agentcompat.judge.protection import names
from agentcompat.judge.protection.configuration import configures_the_runner
from agentcompat.judge.protection.layout import Layout
from agentcompat.judge.protection.scripts import Scripts
from agentcompat.judge.protection.sections import SHARED_FILES, with_start_sections


@dataclass(frozen=True)
class LeftOut:
    """Each maps a changed path to what stands there instead of the patch's version."""

    everything: Files
    beyond_new_tests: Files
    """What could sway an exit status by other means than adding tests, which a coverage floor may need."""


class Protection:
    """A task's tests and runner configuration, as they are at the start commit."""

    def __init__(self, task: Task, start: Tree, collected: set[str]) -> None:
        self._task = task
        self._scripts = Scripts(task.verification.test_command + task.acceptance_commands, start)
        self.collected = {path for path in collected if path in start}
        self._layout = Layout(start, self.collected, task.hidden_tests.keys(), self._scripts)

    @cached_property
    def test_files(self) -> set[str]:
        return set(filter(names.is_surely_a_test, self.collected))

    def left_out(self, change: Change, collected_after: Collection[str] = ()) -> LeftOut:
        everything, beyond_new_tests = {}, {}
        for path in change.paths:
            if matches(path, self._task.editable_tests):
                continue
            name = path.rpartition("/")[2]
            if configures_the_runner(path, change.before, change.after, self._scripts):
                everything[path] = beyond_new_tests[path] = change.before.get(path)
            elif name in SHARED_FILES and not self._layout.is_test(path, change, ()):
                after = change.after.get(path)
                restored = with_start_sections(name, change.before.get(path), after, self._scripts)
                if restored is not after:
                    everything[path] = beyond_new_tests[path] = restored
            elif path in self._task.hidden_tests or self._layout.is_test(path, change, collected_after):
                before = everything[path] = change.before.get(path)
                if path not in self.collected and not _only_adds_support(
                    path, before, change.after.get(path)
                ):
                    beyond_new_tests[path] = before
        for path in self._in_the_way(change, everything):
            everything[path] = beyond_new_tests[path] = None
        return LeftOut(everything, beyond_new_tests)

    def _in_the_way(self, change: Change, put_back: Files) -> list[str]:
        """New paths that would stand in for what is put back: a link for its folder, a module of its name."""
        restored = {path for path, file in put_back.items() if file}
        folders = {folder for path in restored for folder in names.folders_of(path)}
        return [
            path
            for path in change.paths
            if path not in put_back
            and path not in change.before
            and (
                path in folders
                or not restored.isdisjoint(names.folders_of(path))
                or self._layout.shadows_support(path, change)
            )
        ]


def _only_adds_support(path: str, before: File | None, after: File | None) -> bool:
    if after is None:
        return False
    if path.rpartition("/")[2] == "conftest.py" and _hooks(before) != _hooks(after):
        return False
    if before is None:
        return True
    lines = iter(after.content.splitlines())
    # A shell script is run, not imported, and one added line can end it.
    is_module = names.language(path) not in (None, ".sh")
    return is_module and all(line in lines for line in before.content.splitlines())


def _hooks(conftest: File | None) -> list[str]:
    """All of a conftest.py but its imports, fixtures and helpers."""
    try:
        statements = ast.parse(conftest.content if conftest else "").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ["unreadable"]
    return [
        text
        for text in map(ast.unparse, statements)
        if re.search(r"pytest_|exit|collect_ignore|\.option\b", text)
    ]
