"""Split Markdown, reStructuredText or a commit's message into paragraphs, list items, headings and code."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_BULLET = re.compile(r"\s*([-*+]|\d{1,2}[.)])\s+(?=\S)")
_UNDERLINE = re.compile(r"""\s*([-=~^*+#"`_])\1{2,}\s*""")
_HEADING = re.compile(r"\s*(#{1,6}\s.*|\*\*[^*]+\*\*:?|\.\. .*|\[[^]]+\]: .*)\s*")
_FIELD = re.compile(r"\s*(:\w+[^:`]*: |@\w+\b)")  # as in doc comments
_SESSION = re.compile(r"\s*(>>> |\$ |Traceback \(|diff --git |@@ -\d|--- a/)")
_BETWEEN_SENTENCES = re.compile(
    r"(`{1,3}).{1,400}?\1|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\.\.)[.!?][)\"']?(\s+)(?=\S)"
)


@dataclass(frozen=True)
class Passage:
    kind: Literal["paragraph", "item", "heading", "code"]
    text: str
    """Prose is on one line, without its bullet. Code is as it was written, with any fences."""


def passages(text: str) -> list[Passage]:
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    found: list[Passage] = []
    index = 0
    while index < len(lines):
        if lines[index].strip():
            passage, index = _next(lines, index, found[-1] if found else None)
            found.append(passage)
        else:
            index += 1
    return found


def _next(lines: list[str], first: int, previous: Passage | None) -> tuple[Passage, int]:
    """The passage that begins at this line, and the line after it."""
    line, rest = lines[first], range(first + 1, len(lines))

    def code(end: int) -> tuple[Passage, int]:
        return Passage("code", textwrap.dedent("\n".join(lines[first:end])).rstrip()), end

    if fence := _FENCE.fullmatch(line):
        return code(next((n + 1 for n in rest if lines[n].strip().startswith(fence[1])), len(lines)))
    if _SESSION.match(line):
        return code(next((n for n in rest if not lines[n]), len(lines)))
    if rest and _UNDERLINE.fullmatch(lines[rest[0]]) and not (_BULLET.match(line) or "```" in lines[rest[0]]):
        return Passage("heading", line.strip()), first + 2
    if _HEADING.fullmatch(line) or _UNDERLINE.fullmatch(line):
        return Passage("heading", line.strip()), first + 1
    bullet, depth = _BULLET.match(line), _indent(line)
    goes_on = previous and previous.kind == "item" and depth <= 4 and not previous.text.endswith(":")
    if previous and depth >= 2 and not bullet and not goes_on and (depth >= 4 or previous.text.endswith(":")):
        return code(next((n for n in rest if lines[n].strip() and _indent(lines[n]) < depth), len(lines)))
    end = next((n for n in rest if _begins_another(lines[n])), len(lines))
    words = " ".join(lines[first:end])[bullet.end() if bullet else 0 :].split()
    return Passage("item" if bullet else "paragraph", " ".join(words)), end


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


def _begins_another(line: str) -> bool:
    marks = (
        _BULLET.match,
        _FIELD.match,
        _SESSION.match,
        _FENCE.fullmatch,
        _HEADING.fullmatch,
        _UNDERLINE.fullmatch,
    )
    return not line.strip() or any(mark(line) for mark in marks)


def sentences(prose: str) -> Iterator[str]:
    start = 0
    for found in _BETWEEN_SENTENCES.finditer(prose):
        if found[2]:
            yield prose[start : found.start(2)]
            start = found.end()
    yield prose[start:]


def joined(parts: Iterable[Passage]) -> str:
    text, in_list = "", False
    for passage in parts:
        is_item = passage.kind == "item"
        text += "\n" if is_item and in_list else "\n\n"
        text += "- " * is_item + (fenced(passage.text) if passage.kind == "code" else passage.text)
        in_list = is_item
    return text.strip()


def fenced(code: str) -> str:
    if (opening := _FENCE.fullmatch(code.partition("\n")[0])) and code.endswith(opening[1], 4):
        return code
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"
