"""The messages and recorded output that hidden tests match letter for letter."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from agentcompat.authoring.fairness.demand import Demand
from agentcompat.authoring.fairness.edits import Edit, Edits
from agentcompat.ecosystems import names

_PLACEHOLDER = re.compile(r"#?\{[^{}\s]*\}|%(?:\(\w+\))?[-+#\d.]*[sdvqrfwxT]|\n")
_WILDCARD = re.compile(r"\.[*+]\??|\\[dswSW][*+]?|^\^|\$$|\{\}|\n")
_PATH = re.compile(r"\S*/\S*|\.\S*")
_WARNING_FILTER = re.compile(r"(?:error|ignore|always|default|module|once):([^:]*):")  # Python's
_LOOKS_FOR = re.compile(rb"(?i)(?:match|throw|throwError)\s*[=(]\s*$")
_RECORDED = {"approved", "expected", "golden", "goldens", "out", "output", "snapshot", "snapshots", "want"}
_SNAPSHOT_SYNTAX = re.compile(
    r'^exports\[`.*`\] = `"?|"?`;$|^(// .*Snapshot v\d|# (name:|serializer|---)).*|^\s*\'\'\'$'
)
_MOST_COMPARED = 400  # strings on each side, since every pair is compared
_SHARED_WORDS = 4


class _Expected(NamedTuple):
    """A run of literal text in a hidden test."""

    place: tuple[str, int]
    is_pattern: bool
    """It is surely looked for within a message, so even one word of it counts."""


def message_demands(edits: Edits) -> list[Demand]:
    """Messages, flags and keys, also those that the solution formats or the tests match by a pattern."""
    expected = dict(islice(_expected(edits), _MOST_COMPARED))
    demands: dict[str, Demand] = {}
    for path, template in list(_templates(edits))[:_MOST_COMPARED]:
        fixed = [part.strip() for part in _PLACEHOLDER.split(template) if _has_a_word(part)]
        # Part of a new message may stand elsewhere in the project by chance, which tells an agent nothing.
        shared = {
            found: piece
            for part in fixed
            for piece, each in expected.items()
            if (found := _shared(part, piece, each.is_pattern))
            and not (found != part and found in edits.old_strings)
            and not edits.at_start(part)
        }
        if not shared:
            continue
        first, piece = next(iter(shared.items()))
        essentials = tuple(_with_quotes(found, piece) for found, piece in shared.items())
        if essentials != tuple(shared):
            text = " ... ".join(shared.values())  # the template does not show how its values are quoted
        elif len(shared) > 1 or first in fixed or " " not in first:
            text = template.strip()
        else:
            text = first
        text = text if len(text) <= 300 else " ... ".join(essentials)
        place = expected[piece].place
        demands.setdefault(
            text, Demand(kind="message", text=text, essentials=essentials, path=path, asked_at=place)
        )
    return list(demands.values())


def _expected(edits: Edits) -> Iterator[tuple[str, _Expected]]:
    for edit in edits.tests:
        descriptions = {each.text for each in (*edit.outline.titled, *edit.outline.labels)}
        for string in (each for each in edit.new_strings if each.text not in descriptions):
            warning = _WARNING_FILTER.match(string.text)
            before = edit.after[max(0, string.span.start - 20) : string.span.start]
            found = _Expected((edit.path, string.span.line), bool(warning or _LOOKS_FOR.search(before)))
            for part in _WILDCARD.split(warning[1] if warning else string.text):
                if _has_a_word(piece := re.sub(r"\\(\W)", r"\1", part).strip()):
                    yield piece, found


def _with_quotes(shared: str, expected: str) -> str:
    """With any quote that the test expects between it and a value."""
    found = re.search(rf"""(?:['"`] ?)?{re.escape(shared)}(?: ?['"`])?""", expected)
    return found[0] if found else shared


def _has_a_word(text: str) -> bool:
    return bool(re.search(r"[^\W\d]{3}", text))


def _templates(edits: Edits) -> Iterator[tuple[str, str]]:
    for edit in edits.code:
        texts = [string.text for string in edit.new_strings]
        if not (texts or names.language(edit.path)):  # a template for a page, say
            texts = list(edit.added.values())
        yield from ((edit.path, text) for text in dict.fromkeys(texts))


def _shared(written: str, expected: str, is_pattern: bool) -> str:
    """A test may match part of a message, or more than its fixed part, but a flag or a key only whole."""
    if is_pattern and " " in written and expected in written:
        return expected
    shorter, longer = sorted((written, expected), key=len)
    if " " not in shorter:
        is_label = shorter == written and shorter.endswith(":") and shorter in longer
        return shorter if (shorter == longer or is_label) and not _PATH.fullmatch(shorter) else ""
    if shorter in longer:
        return shorter
    ours, theirs = written.split(), expected.split()
    if len(set(ours) & set(theirs)) < _SHARED_WORDS:
        return _overlap(ours, theirs) or _overlap(theirs, ours)
    start, _, size = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match()
    return " ".join(ours[start : start + size]) if size >= _SHARED_WORDS else ""


def _overlap(first: list[str], second: list[str]) -> str:
    """The words that end one and begin the other, as where a test's text runs on into a value."""
    sizes = range(_SHARED_WORDS - 1, 1, -1)
    return next((" ".join(second[:size]) for size in sizes if first[-size:] == second[:size]), "")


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
