"""The messages and recorded output that hidden tests match letter for letter."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from agentcompat.authoring.fairness.demand import Demand
from agentcompat.authoring.fairness.edits import Edit, Edits
from agentcompat.ecosystems import names

_PLACEHOLDER = re.compile(r"#?\{[^{}\s]*\}|%(?:\(\w+\))?[-+#\d.]*[sdvqrfwxT]|\n")
_WILDCARD = re.compile(r"\.[*+]\??|\\[dswSW][*+]?|^\^|\$$|\{\}|\n")
_PATH = re.compile(r"\S*/\S*|\.\S*")
_RECORDED = {"approved", "expected", "golden", "goldens", "out", "output", "snapshot", "snapshots", "want"}
_SNAPSHOT_SYNTAX = re.compile(
    r'^exports\[`.*`\] = `"?|"?`;$|^(// .*Snapshot v\d|# (name:|serializer|---)).*|^\s*\'\'\'$'
)
_MOST_COMPARED = 400  # strings on each side, since every pair is compared
_SHARED_WORDS = 4


def message_demands(edits: Edits) -> list[Demand]:
    """Messages, flags and keys, also those that the solution formats or the tests match by a pattern."""
    expected = {
        piece: (edit.path, string.span.line)
        for edit in edits.tests
        for string in edit.new_strings
        if not any(each.text == string.text for each in edit.outline.titled)
        for part in _WILDCARD.split(string.text)
        if _has_a_word(piece := re.sub(r"\\(\W)", r"\1", part).strip())
    }
    pieces = list(expected)[:_MOST_COMPARED]
    demands: dict[str, Demand] = {}
    for path, template in list(_templates(edits))[:_MOST_COMPARED]:
        fixed = [part.strip() for part in _PLACEHOLDER.split(template) if _has_a_word(part)]
        shared = {found: piece for part in fixed for piece in pieces if (found := _shared(part, piece))}
        if essentials := tuple(text for text in shared if not edits.at_start(text)):
            text = template.strip() if len(essentials) > 1 or essentials[0] in fixed else essentials[0]
            text = text if len(text) <= 300 else " ... ".join(essentials)
            place = expected[shared[essentials[0]]]
            demand = Demand(kind="message", text=text, essentials=essentials, path=path, asked_at=place)
            demands.setdefault(text, demand)
    return list(demands.values())


def _has_a_word(text: str) -> bool:
    return bool(re.search(r"[^\W\d]{3}", text))


def _templates(edits: Edits) -> Iterator[tuple[str, str]]:
    for edit in edits.code:
        texts = [string.text for string in edit.new_strings]
        if not (texts or names.language(edit.path)):  # a template for a page, say
            texts = list(edit.added.values())
        yield from ((edit.path, text) for text in dict.fromkeys(texts))


def _shared(written: str, expected: str) -> str:
    """A test may match part of a message, or more than its fixed part, but a flag or a key only whole."""
    shorter, longer = sorted((written, expected), key=len)
    if " " not in shorter:
        is_label = shorter == written and shorter.endswith(":") and shorter in longer
        return shorter if (shorter == longer or is_label) and not _PATH.fullmatch(shorter) else ""
    if shorter in longer:
        return shorter
    ours, theirs = written.split(), expected.split()
    if len(set(ours) & set(theirs)) < _SHARED_WORDS:
        return ""
    start, _, size = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match()
    return " ".join(ours[start : start + size]) if size >= _SHARED_WORDS else ""


def output_demands(edits: Edits) -> Iterator[Demand]:
    for edit in filter(_is_recorded_output, edits.tests):
        lines = [text for line in edit.added.values() if (text := _SNAPSHOT_SYNTAX.sub("", line)).strip()]
        if lines or not edit.is_text:
            yield Demand(
                kind="output",
                text="\n".join(edit.added.values()),
                essentials=tuple(lines),
                path=edit.path,
                asked_at=(edit.path, min(edit.added, default=1)),
            )


def _is_recorded_output(edit: Edit) -> bool:
    if edit.path.endswith(names.SNAPSHOT_SUFFIXES):
        return True
    is_test = names.named_like_a_test(edit.path) or bool(edit.outline.assertions)
    return bool(names.words(edit.path) & _RECORDED) and not is_test and "input" not in names.words(edit.path)
