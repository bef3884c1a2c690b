"""Put back the commands of a CMakeLists.txt that declare tests, and keep those that build the product."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentcompat.common.files import File

_TOKEN = re.compile(
    r'#\[(=*)\[.*?\]\1\]|#[^\n]*|\[(=*)\[.*?\]\2\]|"(?:\\.|[^"\\])*"|[()]|(?:\\.|[^\s()"#\\])+', re.S
)
DECLARES_TESTS = ("add_test", "set_tests_properties", "gtest_discover_tests", "catch_discover_tests")


class Command(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    start: int
    end: int

    @property
    def subject(self) -> tuple[str, ...]:
        """The command, with the test or target that it is about."""
        return self.name, *[word for word in self.arguments if word != "NAME"][:1]


def with_start_tests(before: File | None, after: File | None) -> File | None:
    """`after` itself where the tests are declared as they were."""
    if before is None or after is None:
        return after
    old_text, text = (file.content.decode(errors="surrogateescape") for file in (before, after))
    old, new = list(commands(old_text)), list(commands(text))
    old_tests, new_tests = ([each for each in side if each.name in DECLARES_TESTS] for side in (old, new))
    if [each[:2] for each in old_tests] == [each[:2] for each in new_tests]:
        return after
    # The programs of new tests go too, since their sources are left out.
    programs = {each.subject[-1] for each in new if each.name == "add_executable"}
    programs &= {word for each in new_tests for word in each.arguments}
    programs -= {word for each in old for word in each.arguments}
    wanted = [(each.subject, old_text[each.start : each.end]) for each in old_tests]
    for command in reversed(new):
        if command in new_tests or command.subject[-1] in programs:
            twin = next((each for each in reversed(wanted) if each[0] == command.subject), None)
            text = (
                text[: command.start]
                + (wanted.pop(wanted.index(twin))[1] if twin else "")
                + text[command.end :]
            )
    text += "".join(f"\n{command}\n" for _, command in wanted)
    return File(text.encode(errors="surrogateescape"), after.mode)


def commands(text: str) -> Iterator[Command]:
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
            yield Command(words[0].lower(), tuple(words[2:-1]), start, token.end())
