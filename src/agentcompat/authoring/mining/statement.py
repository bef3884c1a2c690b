"""State the problem in the words of the people who met it, without what they say of the fix."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from agentcompat.authoring.fairness.edits import WORD
from agentcompat.authoring.fairness.leaks import ADDS_CODE, EDIT_VERBS, Leaks
from agentcompat.authoring.fairness.passages import Passage, passages, sentences
from agentcompat.authoring.mining.references import without_boilerplate, without_references
from agentcompat.authoring.mining.sentence_kinds import (
    LABEL,
    is_about_the_change,
    is_an_order,
    tells_an_outcome,
    without_the_cause,
)

Source = Literal["report", "changelog", "message"]

MOST_CHARACTERS = 6000
_ENOUGH_WORDS = 12

_LEAD_IN = r"(?:(?:so|also|now|instead|just|simply|then|only|we|this(?: \w+)?|it),? )*"
_EDITS = re.compile(
    rf"(?i)^{LABEL}{_LEAD_IN}(?:{EDIT_VERBS}|{ADDS_CODE}|remove|drop|skip|update|implement|simplify|tighten"
    r"|nil out|explain|rework|migrate|trim|narrow|widen|restore|keep|make sure|have)"
    r"(?:e?s)?\b(?! (?:of|is|are|was|were)\b)"
)
_HOUSEKEEPING = re.compile(
    r"(?i)\b(?:(?:add\w*|updat\w*|fix\w*|with|new|regression|unit|includ\w*) (?:\w+ ){0,2}tests?"
    r"|tests? (?:cases?|for|cover\w*|add\w*)|test_\w+|(?-i:Test[A-Z]\w+)|the assertion"
    r"|changelog|readme|docstrings?|review\w*|typos?|lint\w*)\b"
    rf"|^{LABEL}(?:document|docs?|tests?|ci|chore|style)\b"
)
_AND_TESTS = re.compile(
    r"(?i)(?:,? and|[,;]| \+) (?:add(?:ed|ing)? )?(?:an? |the )?(?:regression |unit )?tests?\b.*?(?=\.?$)"
)
_ORDERS_AN_EDIT = re.compile(rf"(?i)^{LABEL}(?:{EDIT_VERBS})\b")
_NAMES_THE_MEANS = re.compile(rf"(?i)^{LABEL}use .* to (?!the |an? )\w+")
_SETS_AN_OPTION = re.compile(r"(?:Set|Pass|Use) `[^`]*`(?: to \S+)? to \w+")
_SAYS_IT_TESTS = re.compile(r"(?i)^(?:test\w* )?(?:tests?|verif\w+|checks?|ensures?) that ")
_ASKS_FOR_BEHAVIOUR = re.compile(
    rf"(?i)^{LABEL}(?:fix|add|support|allow|accept|reject|raise|throw|return|prevent|preserve|keep|recogni[sz]e|"
    r"handle|make|do not|don't|stop|show|hide|deprecate)\b"
)
_HEADS_A_PROPOSAL = re.compile(r"(?i)\b(?:(?<!bug )fix|patch|(?:root )?cause|implementation)\W*$")
_REFERS_BACK = re.compile(
    r"(This|That|These|Those|It|Both|They|Otherwise|Instead|So|Then|that|which|and|but"
    r"|(Although|Though|While|Because|Since) (this|that|these|those|it|they))\b"
)
_NAMES_AN_EFFECT = re.compile(r"\b(caus|result|led|mean|mak|made)")
_FILLER = frozenset(
    """a add added adding adds address addressed adjust again all also an and another apply as at be
    better bug bugfix bugs by case cases change changed changes chore ci clean cleanup code comment
    comments commit correct edge error failing feat feature feedback few file files final fix fixed
    fixes fixing fixup for from further hotfix i implement improve improved improvement improvements
    in initial introduced is issue issues it lint little make merge minor misc more new nit nits now
    of on oops pass patch pr problem progress properly quick refactor regression remove request
    review reviewer small some stuff suggestion suggestions test tests that the thing things this
    tmp to try tweak tweaks typo up update updated updates various we wip with work working works""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Sources:
    issues: Sequence[str]
    changelog: Sequence[Passage]
    messages: Sequence[str]
    """Of commits and pull requests, each a subject and a body."""


def telling_words(text: str) -> set[str]:
    # Chinese and Japanese put no spaces between words.
    unspaced = re.findall("[\u3040-\u30ff\u4e00-\u9fff]{4}", text)
    return {word for word in WORD.findall(text.lower()) if word not in _FILLER}.union(unspaced)


class Editor:
    """Keeps the sentences that say what is wrong or wanted."""

    def __init__(self, leaks: Leaks, sha: str) -> None:
        self._leaks, self._sha = leaks, sha

    def statement(self, sources: Sources) -> list[Passage]:
        """From the issues and the changelog; from the messages only as far as those say too little."""
        said = [each for issue in sources.issues for each in self.reported(issue)]
        said += self._kept(sources.changelog, "changelog")
        messages = [without_boilerplate(text[: 4 * MOST_CHARACTERS]).strip() for text in sources.messages]
        subjects = {text: self._subject(text, only_behaviour=bool(said)) for text in messages}
        own, subject = next((each for each in subjects.items() if each[1]), ("", ""))
        if _weight(said) < _ENOUGH_WORDS:
            for text in subjects:
                body = text.partition("\n")[2] if text == own else text
                said += self._kept(passages(_without_later_commits(body)), "message")
        if _ORDERS_AN_EDIT.match(subject) and _weight(said) >= _ENOUGH_WORDS:
            names = self._leaks.tested_names(subject)
            subject = f"This concerns {', '.join(f'`{name}`' for name in names)}." if names else ""
        said = [Passage("paragraph", subject), *said] if subject else said
        return list(_without_idle_colons(list(_within_limit(_without_repeats(said)))))

    def reported(self, text: str) -> list[Passage]:
        """An issue's text, or a doc comment's."""
        return list(self._kept(passages(without_boilerplate(text[: 4 * MOST_CHARACTERS])), "report"))

    def headline(self, messages: Sequence[str]) -> str:
        """The first subject, whatever it says."""
        subjects = (without_boilerplate(text).strip().partition("\n")[0] for text in messages)
        return next(filter(None, (without_references(each, self._sha) for each in subjects)), "")

    def title(self, text: str) -> str:
        """What a test's name or docstring says that it checks. Empty where that tells too little, or too much."""
        first = self._cleaned(next(sentences(" ".join(text.partition("\n\n")[0].split()))))
        is_fit = len(telling_words(first)) >= 3 and not self._leaks.is_about_internals(
            first, private_only=True
        )
        return _SAYS_IT_TESTS.sub("", first) if is_fit else ""

    def _subject(self, message: str, *, only_behaviour: bool) -> str:
        """Empty where it is of no use."""
        subject = " ".join(filter(None, map(self._cleaned, sentences(message.partition("\n")[0]))))
        if only_behaviour:
            is_fit = _ASKS_FOR_BEHAVIOUR.match(subject) and not self._leaks.is_about_internals(subject)
        else:
            is_fit = not (_EDITS.match(subject) and self._leaks.is_about_internals(subject))
            is_fit = is_fit and not _NAMES_THE_MEANS.match(subject)
        return subject if is_fit and telling_words(subject) and not _HOUSEKEEPING.search(subject) else ""

    def _cleaned(self, sentence: str) -> str:
        sentence = self._leaks.without_the_means(_AND_TESTS.sub("", without_references(sentence, self._sha)))
        return "" if self._leaks.in_sentence(sentence) else sentence

    def _kept(self, given: Sequence[Passage], source: Source) -> Iterator[Passage]:
        is_introduced, follows_a_gap = True, False
        for passage in _without_proposals(given):
            if passage.kind == "heading":
                is_introduced = True
            elif passage.kind == "code":
                shows_the_place = source == "message" and self._leaks.holds_replaced_code(passage.text)
                is_leak = (
                    shows_the_place or self._leaks.in_code(passage.text) or self._sha[:7] in passage.text
                )
                if is_introduced and not is_leak:
                    yield passage
            else:
                text = " ".join(self._kept_sentences(passage.text, source, follows_a_gap))
                follows_a_gap = source == "message" and not text.endswith(passage.text[-20:])
                is_introduced = text.endswith(":") or not passage.text.endswith(":")
                if telling_words(text) or (WORD.search(text) and text.endswith(":")):
                    yield Passage(passage.kind, text.replace("::", ":") if text.endswith("::") else text)

    def _kept_sentences(self, prose: str, source: Source, follows_a_gap: bool) -> Iterator[str]:
        for number, sentence in enumerate(sentences(prose)):
            if source == "message" and _turns_to_the_edit(sentence):
                return  # what follows explains the edit
            # A changelog's entry opens with what changed for users, and may go on to say why.
            may_explain = source == "message" or (source == "changelog" and number > 0)
            kept = self._cleaned(without_the_cause(sentence) if may_explain else sentence)
            if source == "message" and not self._is_about_behaviour(kept):
                kept = ""
            if source == "changelog" and _ORDERS_AN_EDIT.match(kept) and not tells_an_outcome(kept):
                kept = "" if self._leaks.is_about_internals(kept) else kept
            if (
                follows_a_gap
                and _REFERS_BACK.match(kept)
                and not (kept[0].isupper() and _NAMES_AN_EFFECT.search(kept))
            ):
                kept = ""
            follows_a_gap = not kept
            if kept:
                yield kept

    def _is_about_behaviour(self, sentence: str) -> bool:
        """Most of a message tells how the change was made, so a sentence has to show that it does not."""
        is_wanted = (
            tells_an_outcome(sentence)
            or self._leaks.quotes_a_case(sentence)
            or sentence.endswith(":")
            or _ASKS_FOR_BEHAVIOUR.match(sentence)
            or _SETS_AN_OPTION.match(sentence)
        )
        is_internal = self._leaks.is_about_internals(sentence) or self._leaks.names_an_inner_step(sentence)
        return bool(is_wanted) and not (is_internal or _HOUSEKEEPING.search(sentence))


def _turns_to_the_edit(sentence: str) -> bool:
    if _SETS_AN_OPTION.match(sentence):
        return False
    return is_about_the_change(sentence) or any(
        _EDITS.match(clause) or (is_an_order(clause) and not _ASKS_FOR_BEHAVIOUR.match(clause))
        for clause in re.split(r"; | -- | \u2014 ", sentence)
    )


def _weight(said: Iterable[Passage]) -> int:
    return len(telling_words(" ".join(each.text for each in said)))


def _without_proposals(given: Iterable[Passage]) -> Iterator[Passage]:
    """Leaves out each section that is headed as being about the fix."""
    is_proposal = False
    for passage in given:
        if passage.kind == "heading":
            is_proposal = bool(_HEADS_A_PROPOSAL.search(passage.text))
        if not is_proposal:
            yield passage


def _without_later_commits(body: str) -> str:
    """A squash lists its commits as `* subject`. All but the first mend what the first did."""
    return "\n\n".join(re.split(r"\n\n\* (?=.*(?:\n\n|\Z))", f"\n\n{body.strip()}")[:2])


def _without_repeats(said: Sequence[Passage]) -> Iterator[Passage]:
    """A subject, a merge and a changelog often say the same. The fullest stays."""
    words = [telling_words(each.text).union(re.findall(r"\d+", each.text)) for each in said]
    for index, (passage, own) in enumerate(zip(said, words, strict=True)):
        fuller = [other for n, other in enumerate(words) if (len(other), -n) > (len(own), -index)]
        # A long account may hold a short line's words by chance.
        fuller = [other for other in fuller if len(said) == 2 or len(other) < 2 * len(own)]
        is_repeat = any(len(own - other) <= len(own) // 6 for other in fuller)
        is_last_label = passage.text.endswith(":") and index == len(said) - 1
        if passage.kind == "code" or not (is_last_label or (is_repeat and not passage.text.endswith(":"))):
            yield passage


def _without_idle_colons(said: Sequence[Passage]) -> Iterator[Passage]:
    """A sentence ends with a full stop where the list that it introduced was dropped."""
    for passage, following in zip_longest(said, said[1:]):
        is_idle = passage.kind == "paragraph" and following and following.kind == "paragraph"
        yield Passage(passage.kind, re.sub(r":$", ".", passage.text)) if is_idle else passage


def _within_limit(said: Iterable[Passage]) -> Iterator[Passage]:
    """No passage is cut in two."""
    room = MOST_CHARACTERS
    for passage in said:
        if len(passage.text) <= room:
            room -= len(passage.text)
            yield passage
