"""What in a prompt gives the fix away."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from agentcompat.authoring.fairness.edits import WORD, Edits, squeezed
from agentcompat.authoring.fairness.passages import passages, sentences

_TELLING_LINE = 16  # characters; a shorter line of the solution could be anyone's
_DIFF = re.compile(r"(?m)^\s*((```|~~~)\s*(diff|patch|suggestion)\b|diff --git |@@ -\d|--- \S.*\n\s*\+\+\+ )")
_QUOTE = re.compile(r"(`{1,3})(.{1,400}?)\1")
_LOOKS_LIKE_A_NAME = re.compile(r"\b\w*(?:_\w+|[a-z][A-Z]\w*)|\b\w+(?=\(\))")
_VALUE = re.compile(r"""(?<!\w)(?:["']([^"']{3,200})["']|(\d[\d.]+\d))(?!\w)""")
_MEMBER = re.compile(r"(?:\w+\.)+(\w+)")
_OPERATOR = re.compile(r"[()<>!?\\|&+*^\[]|==| (in|is|not|and|or) ")
_PLAIN_USE = re.compile(r"[\w.]+(\(\))?|\w+=[\w.'\"]+")

# Without "add" and "remove", which ask for a feature as often as for an edit.
EDIT_VERBS = (
    "adjust apply assign bind bump cache call cast change check clear clone coerce compare compute convert copy "
    "defer delegate derive descend emit extend extract filter flush guard hoist initiali[sz]e inline insert introduce "
    "invoke iterate loop match memoi[sz]e move normali[sz]e override pair pass precompute record refactor rename "
    "reorder replace reset reuse rewrite route scan set split store swap switch test thread track use walk wrap"
).replace(" ", "|")
_FEATURES = "support|option|flag|setting|command|parameter|argument|function|method|helper"
ADDS_CODE = rf"add(?!s? (?:\S+ ){{0,3}}(?:{_FEATURES})s?\b)"
_MECHANISM = re.compile(
    r"(?i)\b(look-?(ahead|behind)|reg(ular )?ex(p|pression)?s?|loop|guard|branch(es)?|helper|early[- ]return|sentinel"
    r"|(local|instance) variable|try/(except|catch|finally)|else clause|condition(al)?|recursi(on|ve(ly)?)|mutex"
    r"|counter|stack(?! ?trace)|single[- ]pass|call site|lookup table|closure|binary search"
    r"|(return|if|switch) statement|the line|(fast|code|leaf) path|short-circuit\w*|hard-?cod\w+"
    r"|(\w+ )(check|rule|call))\b|\.\w{1,4}:\d+"
)
_ANNOUNCES_THE_FIX = re.compile(
    r"(?i)\b(fix(e[sd])?|solved?|resolved?|avoid(ed)?|address(ed)?|achieved|done) "
    r"(this |it |that |these |them |both )?(up )?by \w+ing\b"
    r"|\b(the|a|this|one) (\w+ )?(fix|solution|workaround) (is|was|would|might|could)\b"
    r"|\b(the|this) fix (\w+ly )?\w+s (the|an?|it|each|every|`)"
    r"|^((suggested|proposed|possible) fix|solution): |^to fix (this|it)\b"
)
_PREFIX = r"(?:\[[^]]*\] )*(?:[\w()/!,. `-]{1,40}: )?(?:(?:so|also|now|instead|just|simply|we|then|only),? )*"
_ORDER = re.compile(
    rf"(?i)^{_PREFIX}(?:{ADDS_CODE}|remove|drop|skip|{EDIT_VERBS})\b(?! (?:of|is|are|was|were)\b)"
)
_NAMES_A_GOAL = re.compile(rf"(?i){_PREFIX}(?:fix|improve|prevent|avoid|speed up) .*(?<!ed)")
_MEANS = re.compile(r"(?i),? (?:by (?:\w+ly )?(?:not )?\w+ing|via|using|with an?|through an?) ")


class Leaks:
    def __init__(self, edits: Edits) -> None:
        self._edits = edits

    def in_prompt(self, prompt: str) -> Iterator[str]:
        """The evidence for each."""
        for passage in passages(prompt):
            if passage.kind == "code":
                yield from filter(None, [self.in_code(passage.text)])
            else:
                yield from filter(None, map(self.in_sentence, sentences(passage.text)))

    def in_code(self, block: str) -> str | None:
        # A diff may also be what the product reads or prints.
        is_test_data = squeezed(block.partition("\n")[2].rstrip("`~")) in squeezed(self._edits.tests_text)
        if _DIFF.search(block) and not is_test_data:
            return "It holds a diff"
        return self._line_in(block)

    def in_sentence(self, sentence: str) -> str | None:
        quotes = [found[2].strip() for found in _QUOTE.finditer(sentence)]
        if quote := next(filter(self._is_added, (*quotes, *_LOOKS_LIKE_A_NAME.findall(sentence))), None):
            return f"It quotes `{quote}`, which the solution adds"
        if found := self._line_in(sentence):
            return found
        is_order = _ORDER.match(sentence) and self.is_about_internals(sentence, private_only=True)
        if is_order or _ANNOUNCES_THE_FIX.search(sentence):
            return f"It dictates the edit: {sentence[:200]!r}"
        return None

    def without_the_means(self, sentence: str) -> str:
        """Cuts `by doing Y` from `Fix X by doing Y`, where Y is about the code."""
        for found in islice(_MEANS.finditer(sentence), 5):
            head, means = sentence[: found.start()], sentence[found.start() :]
            verbs = r"\w+" if _NAMES_A_GOAL.fullmatch(head) else f"add|remov|skip|{_stems()}"
            is_edit = re.match(rf"(?i),? by (\w+ly )?(not )?({verbs})\w?ing\b", means)
            is_whole = (
                head.count("`") % 2 == 0 and head.count("(") == head.count(")") and len(head.split()) > 3
            )
            if is_whole and (
                (is_edit and not re.search(r"(?i)\b(can|may)\b", head))
                or self.in_sentence(means)
                or self.is_about_internals(means, private_only=True)
            ):
                return head + "." * sentence.endswith(".")
        return sentence

    def is_about_internals(self, sentence: str, *, private_only: bool = False) -> bool:
        """Whether it speaks of a mechanism, or names code in the changed files that no hidden test names."""
        mechanisms = (found[0] for found in _MECHANISM.finditer(_QUOTE.sub("", sentence)))
        if any(word.lower() not in self._tested_words for word in mechanisms):
            return True
        if not self._untested_constants.isdisjoint(WORD.findall(sentence)):
            return True
        named = self._untested_names.intersection(_names_in(sentence))
        # A public name that is also a plain word, such as a command's, is how users speak.
        public = named & self._public_names
        return bool(named - public or (not private_only and any(map(_LOOKS_LIKE_A_NAME.match, public))))

    def holds_replaced_code(self, block: str) -> bool:
        """Whether it quotes a line that the solution removes, which shows where the fault is."""
        quoted = [key for line in block.split("\n") if len(key := squeezed(line)) >= _TELLING_LINE]
        old, new = squeezed(self._edits.old_code), squeezed("".join(edit.text for edit in self._edits.code))
        return any(old.count(key) > new.count(key) for key in quoted)

    def names_an_inner_step(self, sentence: str) -> bool:
        """Whether it quotes a member, such as `utils.encode`, that the changed code uses and no new test does."""
        members = (found for quote in _QUOTE.finditer(sentence) if (found := _MEMBER.fullmatch(quote[2])))
        return any(
            each[1] not in self._new_test_names and each[0] in self._edits.old_code for each in members
        )

    def quotes_a_case(self, sentence: str) -> bool:
        """Whether it holds a value that the new tests use, and the solution does not."""
        values = (found[1] or found[2] for found in _VALUE.finditer(sentence))
        return any(
            value in self._new_test_text and squeezed(value) not in self._added_code for value in values
        )

    def tested_names(self, sentence: str) -> list[str]:
        return [name for name in _names_in(sentence) if name in self._edits.tests_words]

    def _line_in(self, text: str) -> str | None:
        text = squeezed(text)
        line = next((line for key, line in self._telling_lines.items() if key in text), None)
        return line and f"It holds the solution's line `{line}`"

    def _is_added(self, quote: str) -> bool:
        key = squeezed(quote).removesuffix("()")
        if len(key) < 5 or key in self._old_or_tested:
            return False
        if not _PLAIN_USE.fullmatch(quote):
            return bool(_OPERATOR.search(quote)) and key in self._added_code
        name = key.rpartition(".")[2]
        is_specific = bool(re.search(r"[._]|[a-z][A-Z]", key)) and not name[:1].isupper()
        return is_specific and name in self._added_names and name not in self._old_or_tested

    @cached_property
    def _tested_words(self) -> set[str]:
        """A project about loops or stacks may speak of them."""
        return {word.lower() for word in self._edits.tests_words}

    @cached_property
    def _old_or_tested(self) -> str:
        tested = (edit.at(each.span) for edit in self._edits.tests for each in edit.outline.strings)
        checks = (edit.at(span) for edit in self._edits.tests for span in edit.outline.assertions)
        parts = (self._edits.old_code, *tested, *checks, *self._edits.tests_words)
        return "\n".join(map(squeezed, parts))

    @cached_property
    def _code_lines(self) -> list[str]:
        """Those that the solution adds, without comments, docs and the signatures of what it defines."""
        lines = []
        for edit in self._edits.code:
            outline = edit.outline
            numbers = {name.span.line for name in edit.new_names} | {
                each.span.line for each in edit.new_strings
            }
            for each in outline.definitions:
                if each.body or each.name in self._edits.tests_words:
                    numbers -= set(
                        range(each.span.line, max(each.span.line + 1, (each.body or each.span).line))
                    )
            lines += [line.strip() for number, line in edit.added.items() if number in numbers]
        return lines

    @cached_property
    def _added_code(self) -> str:
        return "\n".join(map(squeezed, self._code_lines))

    @cached_property
    def _telling_lines(self) -> dict[str, str]:
        tested = squeezed(self._edits.tests_text)
        return {
            key: line
            for line in self._code_lines
            if len(key := squeezed(line).rstrip(";{,:")) >= _TELLING_LINE
            and re.search(r"= |\w[(\[]", line)
            and not _PLAIN_USE.fullmatch(key)
            and key not in tested
        }

    @cached_property
    def _public_names(self) -> set[str]:
        public = (each for edit in self._edits.code for each in edit.outline.definitions if each.public)
        return {name for each in public for name in (each.name, *each.parameters)}

    @cached_property
    def _added_names(self) -> set[str]:
        used = {name.text for edit in self._edits.code for name in edit.new_names}
        defined = {each.name for edit in self._edits.code for each in edit.outline.definitions}
        return (used | defined) - self._public_names

    @cached_property
    def _new_test_names(self) -> set[str]:
        return {name.text for edit in self._edits.tests for name in edit.new_names}

    @cached_property
    def _new_test_text(self) -> str:
        return "\n".join(line for edit in self._edits.tests for line in edit.added.values())

    @cached_property
    def _untested_constants(self) -> set[str]:
        """Capitals mark them as code, even where they are a plain word and not quoted."""
        old = (each for edit in self._edits.code for each in edit.old_definitions if each.kind == "value")
        return {
            each.name for each in old if each.name.isupper() and len(each.name) > 3
        } - self._edits.tests_words

    @cached_property
    def _untested_names(self) -> set[str]:
        used = {name.text for edit in self._edits.code for name in edit.outline.names}
        defined = (
            each for edit in self._edits.code for each in (*edit.outline.definitions, *edit.old_definitions)
        )
        return (used | {each.name for each in defined}) - self._edits.tests_words


def _names_in(sentence: str) -> list[str]:
    quoted = (word for found in _QUOTE.finditer(sentence) for word in WORD.findall(found[2]))
    return list(dict.fromkeys((*quoted, *_LOOKS_LIKE_A_NAME.findall(sentence))))


def _stems() -> str:
    return re.sub(r"e(?=\||$)", "", EDIT_VERBS)
