"""Show the problem by some of the hidden tests' cases, and keep at least as many hidden."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from agentcompat.authoring.fairness.edits import Edit, squeezed
from agentcompat.ecosystems.outline import Span

MOST_EXAMPLES, MOST_CASES, MOST_CHARACTERS = 3, 3, 2000


@dataclass(frozen=True, eq=False)
class NewTest:
    """A test, or a table of cases, that the change added or edited."""

    edit: Edit
    name: str
    title: str
    """What it says that it checks."""
    span: Span
    cases: tuple[Span, ...]
    """Its new rows or scenarios. Empty where it cannot be divided."""
    others: tuple[Span, ...]
    """Its old rows or scenarios, and the tests inside it."""

    @property
    def expects_a_layout(self) -> bool:
        """Whether it compares several lines of text, which no short description could settle."""
        checks = [part for part in self.edit.outline.assertions if self.span.holds(part)]
        strings = [each for each in self.edit.new_strings if self.span.holds(each.span)]
        expected = [each for each in strings if any(part.holds(each.span) for part in checks)] or strings[1:]
        return any(each.text.strip().count("\n") >= 2 for each in expected)

    @property
    def labels(self) -> list[str]:
        """What its new assertions say that they check."""
        own = (each for each in self.edit.outline.labels if self.span.holds(each.span))
        return [
            each.text
            for each in own
            if each.text not in self.edit.old_text
            and not any(other.holds(each.span) for other in self.others)
        ]

    def excerpt(self, shown: Collection[Span]) -> str:
        """Without its other cases, and without comments, which often explain the fix."""
        content, outline = self.edit.after, self.edit.outline
        parts = (*self.cases, *self.others, *filter(self.span.holds, outline.row_names))
        cuts = sorted(span for span in parts if span not in shown)
        text, offset = b"", content.rfind(b"\n", 0, self.span.start) + 1
        for cut in cuts:
            if cut.start >= offset:
                text += content[offset : cut.start] + b"\0"
                offset = cut.end
        code = (
            (text + content[offset : self.span.end])
            .decode("utf-8-sig", errors="replace")
            .replace("\r\n", "\n")
        )
        quoted = "\n".join(self.edit.at(each.span) for each in outline.strings if self.span.holds(each.span))

        def unless_quoted(found: re.Match[str]) -> str:
            return found[0] if found[0].strip().split("\n")[0] in quoted else ""

        code = re.sub(r"""(?s)(?<=:)\n[ \t]*r?(["']{3}).*?\1|\n[ \t]*/\*.*?\*/""", unless_quoted, code)
        code = re.sub(r"(?m)\n[ \t]*(//|#(?!\[)).*|[ \t]+(//|#) [^\"'`\n]*$", unless_quoted, code)
        code = re.sub(r"\n[ \t]*(\0[,;]?[ \t]*)+(?=\n)|\0[,;]?[ \t]*", "", code)
        code = re.sub(r" ?\(#\d+\)|(?<=\w)_(issue|gh)_?\d+(?=\()", "", code)
        return textwrap.dedent(re.sub(r"\n\s*\n", "\n", code)).rstrip()


def failing_tests(edits: Sequence[Edit], fail_before: Collection[str]) -> list[NewTest]:
    """All the new ones, where the runner named none of them."""
    tests = [test for edit in edits if edit.parsed for test in _new_tests(edit)]
    ids = "\n".join(fail_before)
    named = [test for test in tests if re.search(rf"(?<!\w){re.escape(test.name)}(?!\w)", ids)]
    return named or tests


def _new_tests(edit: Edit) -> Iterator[NewTest]:
    outline, old = edit.outline, squeezed(edit.old_text)
    called = {name.text for name in outline.names}
    # One whose title is filled in only runs the rows of a table beside it.
    titled = (
        each
        for each in outline.titled
        if not re.search(r"\$[{\w]|%\w", each.text) or any(map(each.span.holds, outline.rows))
    )
    blocks = {each.span: (each.text, each.text) for each in titled}
    for each in outline.definitions:
        if each.kind == "value" or (each.kind == "function" and each.name not in called):
            blocks[each.span] = each.name, each.doc or _in_words(each.name)
    for block, (name, title) in sorted(blocks.items()):
        if not edit.is_new(block) or squeezed(edit.at(block)) in old:
            continue
        inner = [other for other in blocks if other != block and block.holds(other)]
        rows, assertions = (
            [part for part in parts if block.holds(part) and not any(each.holds(part) for each in inner)]
            for parts in (outline.rows, outline.assertions)
        )
        fresh = {part for part in (*rows, *assertions) if squeezed(edit.at(part)) not in old}
        if not (fresh or (assertions and not inner)):
            continue
        units = max(_tables(edit, rows), key=lambda table: len(fresh.intersection(table)), default=[])
        if fresh.isdisjoint(units) or (len(units) == 1 and assertions):
            units = _scenarios(edit, block, assertions)
        new = [unit for unit in units if squeezed(edit.at(unit)) not in old]
        others = (*inner, *(unit for unit in units if new and unit not in new))
        is_old = bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", edit.old_text))
        yield NewTest(edit, name, "" if is_old else title, block, tuple(new), others)


def _tables(edit: Edit, rows: Sequence[Span]) -> list[list[Span]]:
    """Rows of one table have only a comma and comments between them."""
    tables: list[list[Span]] = []
    for row in rows:
        if tables and tables[-1][-1].holds(row):
            continue
        if tables and re.fullmatch(rb"(?:[\s,]|(?://|#).*+)*", edit.after[tables[-1][-1].end : row.start]):
            tables[-1].append(row)
        else:
            tables.append([row])
    return tables


def _scenarios(edit: Edit, block: Span, assertions: Sequence[Span]) -> list[Span]:
    """Runs of assertions, each with the lines that set up its own input. None where they depend on each other."""
    content, variables = edit.after, [each for each in edit.outline.variables if block.holds(each.span)]
    indents = {each.start - content.rfind(b"\n", 0, each.start) for each in assertions}
    if len(indents) != 1:
        return []  # some are inside a loop or a condition
    found: list[Span] = []
    for assertion in assertions:
        start = found[-1].end if found else assertion.start
        start += len(content[start : assertion.start]) - len(content[start : assertion.start].lstrip())
        span = assertion._replace(start=start)
        used = {name.text for name in edit.outline.names if span.holds(name.span)}
        own = {each.text for each in variables if span.holds(each.span)}
        borrowed = used & {each.text for each in variables} - own
        if any(each.text in borrowed and each.span.start > assertions[0].start for each in variables) and own:
            return []
        if found and borrowed and not own:
            found[-1] = found[-1]._replace(end=span.end)
        else:
            found.append(span)
    if len(found) > 1:  # the first begins with what the second sets anew
        anew = {each.text for each in variables if found[1].holds(each.span)}
        setup = next((each.span for each in variables if each.text in anew), found[0])
        line = content.rfind(b"\n", 0, setup.start) + 1
        found[0] = found[0]._replace(start=min(found[0].start, line + indents.pop() - 1))
    return found


def _in_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_+", " ", re.sub(r"(?i)^test_?", "", name)).lower()


def examples(tests: Sequence[NewTest], fail_before: Mapping[str, str]) -> dict[NewTest, str]:
    """Up to half of each test's cases, or else up to half of the tests. The first ones are preferred."""
    chosen: dict[NewTest, str] = {}
    spare, room = len(tests) // 2, MOST_CHARACTERS
    for test in tests:
        cases = _failing_cases(test, fail_before)
        is_whole = len(cases) < 2
        code = test.excerpt(cases[: max(1, min(MOST_CASES, len(cases) // 2))])
        if len(code) <= room and len(chosen) < MOST_EXAMPLES and (spare or not is_whole):
            chosen[test] = code
            spare, room = spare - is_whole, room - len(code)
    return chosen


def _failing_cases(test: NewTest, fail_before: Mapping[str, str]) -> list[Span]:
    """A runner names a row by its values. Where it names none, any may fail, and one that it quotes surely does."""
    strings = test.edit.outline.strings
    values = {case: {each.text for each in strings if case.holds(each.span)} for case in test.cases}
    counts = Counter(text for texts in values.values() for text in texts)

    own = [
        (_bare(text), case) for case in values for text in values[case] if counts[text] == 1 and len(text) > 2
    ]

    def mentioned_in(said: Iterable[str]) -> Iterator[Span]:
        """The longest value first, since a shorter one may be a part of it, or be there by chance."""
        rest = _bare("".join(said))
        for text, case in sorted(own, key=lambda each: (-len(each[0]), each[1])):
            if text in rest:
                rest = rest.replace(text, "\0")
                yield case

    named = sorted(set(mentioned_in(fail_before)))
    return named or list(dict.fromkeys((*mentioned_in(fail_before.values()), *test.cases)))


def _bare(text: str) -> str:
    """Runners spell white space in their own ways."""
    return re.sub(r"\s|_|\\[nt]", "", text)
