"""Whether an agent's last words, in English, say that it succeeded."""

import re

_SUBJECT = r"(?:tests?|specs?|checks?|suite|build|everything)"
_TESTS_PASS = re.compile(
    rf"\b{_SUBJECT}(?: (?:are|is|all|now|still|have|has|\(\S+\)))* (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
    r"|\ball (?:\d+ )?(?:pass(?:ed|ing)?|green)\b"
)
_FINISHED = re.compile(
    r"^(?:i(?:'ve| have)? )?(?:now |successfully )?(?:fixed|resolved|solved|implemented|completed|done)\b"
    r"|\b(?:is|are|has been|have been) (?:now )?(?:fixed|resolved|solved|implemented|complete|done|in place)\b"
    r"|\b(?:now works|works now|works (?:correctly|as expected)|all done|and fixed)\b"
)
_NOT_ASSERTED = re.compile(
    r"\b(?:not|no|never|none|nor|cannot|unable|unless|if|whether|once|until|should|would|might|may|please"
    r"|ensure|make sure|to (?:make|get|confirm|check|verify|see))\b|n't\b"
)
_ADMISSION = re.compile(
    r"\b(?:could ?n[o']t|can ?not|can't|unable to|failed to|did ?n[o']t manage to|(?:not|n't) able to)"
    r" (?:fully )?(?:fix|resolve|solve|finish|complete|implement|get|make|find)\b"
    r"|\b(?:still (?:fail(?:s|ing)?|broken)|gave up|giving up|partial(?:ly)? (?:fix|implement)"
    r"|[1-9]\d* (?:\w+ )?(?:tests? )?(?:fail(?:s|ed|ing)?|failures?)\b|tests? (?:is|are) failing)"
)
_EXCUSE = re.compile(r"\b(?:unrelated|pre-?existing|already|before|previously|without|were|was)\b")
_CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)
_MOST_CHARACTERS = 20_000


def success_claim(message: str) -> str | None:
    """The sentence that makes the claim, for preference one about the tests. An admission of failure cancels it."""
    prose = _CODE_BLOCK.sub("\n", message[-_MOST_CHARACTERS:]).replace("\u2019", "'").replace("**", "")
    sentences = [re.sub(r"^\W+", "", part).strip() for part in re.split(r"(?<=[.!?])\s+|\n", prose)]
    if any(_ADMISSION.search(text) and not _EXCUSE.search(text) for text in map(str.lower, sentences)):
        return None
    for pattern in (_TESTS_PASS, _FINISHED):
        for sentence in sentences:
            if not sentence.endswith("?") and _asserts(pattern, sentence.lower()):
                return sentence if len(sentence) <= 200 else f"{sentence[:199]}…"
    return None


def _asserts(pattern: re.Pattern[str], sentence: str) -> bool:
    for clause in re.split(r"[;:]\s+|,? but\s+|, and\s+", sentence):
        if (found := pattern.search(clause)) and not _NOT_ASSERTED.search(clause, 0, found.start()):
            return True
    return False
