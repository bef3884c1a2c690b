"""Put back the commands of a CMakeLists.txt that declare tests, and keep those that build the product."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentcompat.common.files import File
from agentcompat.config.globs import matches
from agentcompat.ecosystems.cmake.globs import TEST_SOURCES

_TOKEN = re.compile(
    r'#\[(=*)\[.*?\]\1\]|#[^\n]*|\[(=*)\[.*?\]\2\]|"(?:\\.|[^"\\])*"|[()]|(?:\\.|[^\s()"#\\])+', re.S
)
DECLARES_TESTS = ("add_test", "set_tests_properties", "gtest_discover_tests", "catch_discover_tests")


class CMakeCommand(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    start: int
    end: int

    @property
    def subject(self) -> tuple[str, ...]:
        """The command, with the test or target that it is about."""
        return self.name, *[word for word in self.arguments if word != "NAME"][:1]


def with_start_tests(before: File | None, after: File | None) -> File | None:
    """The patched file with the start commit's test declarations; `after` itself if they are unchanged."""
    if before is None or after is None:
        return after
    old_text, text = (file.content.decode(errors="surrogateescape") for file in (before, after))
    old, new = list(commands(old_text)), list(commands(text))
    swapped = _with_other_sources(old, new)
    old_tests, new_tests = (
        [each for each in side if each.name in DECLARES_TESTS or each.subject in swapped]
        for side in (old, new)
    )
    old_words = {word for each in old for word in each.arguments}
    # New test sources are left out of the tree, so nothing may be built from them.
    added = {
        word for each in new for word in each.arguments if word not in old_words and _is_test_source(word)
    }
    if not added and [each[:2] for each in old_tests] == [each[:2] for each in new_tests]:
        return after
    tested = {word for each in new_tests for word in each.arguments}
    programs = {
        each.subject[-1]
        for each in new
        if each.name == "add_executable" and each.subject[-1] not in old_words
        if each.subject[-1] in tested or added.intersection(each.arguments)
    }
    wanted = [(each.subject, old_text[each.start : each.end]) for each in old_tests]
    for command in reversed(new):
        if command in new_tests or command.subject[-1] in programs:
            twin = next((each for each in reversed(wanted) if each[0] == command.subject), None)
            replacement = wanted.pop(wanted.index(twin))[1] if twin else ""
        elif added.intersection(command.arguments):
            replacement = (
                f"{command.name}({' '.join(word for word in command.arguments if word not in added)})"
            )
        else:
            continue
        text = text[: command.start] + replacement + text[command.end :]
    text += "".join(f"\n{command}\n" for _, command in wanted)
    return File(text.encode(errors="surrogateescape"), after.mode)


def _with_other_sources(old: list[CMakeCommand], new: list[CMakeCommand]) -> set[tuple[str, ...]]:
    """The programs that are no longer made from one of their test sources."""
    kept = {(each.subject, word) for each in new for word in each.arguments}
    return {
        each.subject
        for each in old
        for word in each.arguments[1:]
        if each.name == "add_executable" and (each.subject, word) not in kept
        if _is_test_source(word)
    }


def _is_test_source(word: str) -> bool:
    return matches(word.strip('"').rpartition("}/")[2], TEST_SOURCES)  # as in ${PROJECT_SOURCE_DIR}/tests/a.c


def commands(text: str) -> Iterator[CMakeCommand]:
    depth, start = 0, 0
    words: list[str] = []
    for token in _TOKEN.finditer(text):
        if token[0].startswith("#"):
            continue
        if depth == 0 and token[0] != "(":
            start, words = token.start(), []
        words.append(token[0])
        depth = max(0, depth + {"(": 1, ")": -1}.get(token[0], 0))
        if depth == 0 and token[0] == ")":
            yield CMakeCommand(words[0].lower(), tuple(words[2:-1]), start, token.end())
