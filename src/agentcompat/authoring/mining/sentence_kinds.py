"""Tell, by its English grammar, a sentence about what a user sees from one about how the code was changed."""

import re

LABEL = r"(?:\[[^]]*\]:? |\([A-Z]+\) )*(?:[\w()/!,. `-]{1,40}: )?"
_LEAD_IN = r"(?:(?:so|also|now|instead|just|simply|then|only|always|never|first|finally|\w+ly),? )*+"
# English has few words that open a statement, and any number of verbs that open an order.
_OPENS_A_STATEMENT = frozenset(
    """a about after all although an and another any as at because before below between both but by despite each
    either even every few for from given here how however i if in it its many more most my neither no none nor not
    note nothing on once one or other otherwise our per prior same several since some such that the their there
    therefore these they this those though three thus to two under unless unlike until upon we what when whenever
    where whereas whether which while with within without yet you your""".split()  # noqa: SIM905
)
_FIRST_WORDS = re.compile(rf"(?i:{LABEL}{_LEAD_IN})([A-Za-z][a-z-]+) (\S+)")
_INFLECTED = re.compile(r"\w{2,}(?:[^su]s|[^e]ed)|\w{3,}ing")
_FOLLOWS_A_SUBJECT = re.compile(
    r"(?:is|are|was|were|ha[sd]|have|d(?:o|oes|id)|can|[wc]ould|should|will|may|must|now|of)\b"
)
_ITSELF = r"(?:this|the) (?:change|commit|patch|pr|pull request|revision|fix|approach|implementation)"
_ABOUT_THE_CHANGE = re.compile(
    rf"(?i)(?<!before )(?<!prior to )(?<!without )\b{_ITSELF}\b"
    r"(?! (?:also )?(?:adds|allows|fixes|introduces|lets|makes) )|^to (?:address|avoid|solve) th"
)
_OUTCOME = re.compile(
    r"(?i)\b(?:return|rais|thr[oe]w|panic|crash|hang|fail|br[eo]a?k|leak|los[et]|produc|yield|giv|gave|print|show|"
    r"render|appear|disappear|output|display|report|warn|exit|pars|serializ|accept|reject|allow|support|ignor|treat|becom|becam|result)"
    r"(?:e?[sdn]?|en|ing|[pg]?ed|ked|ks)\b"
    r"|\b(?:errors?|exceptions?|wrong\w*|incorrect\w*|inconsistent\w*|invalid|unexpected\w*|expect\w*|silently|twice"
    r"|should|cannot|can't|could not|no longer|now|used to|previously|instead of|rather than|by default|users?|"
    r"e\.g|for example)\b|\w(?:Error|Exception|Warning)\b"
)
_THEREFORE = re.compile(r", (?:and )?so (?!that\b)")
_A_CONDITION = re.compile(r"(?i)(?:when|if|with|for|on|under)\b")


def is_an_order(sentence: str) -> bool:
    """Whether it opens with a bare verb, as "Anchor on the last dot" does and "Anchors are lost" does not."""
    if not (found := _FIRST_WORDS.match(sentence)):
        return False
    first, second = found[1].lower(), found[2]
    has_a_subject = _FOLLOWS_A_SUBJECT.match(second) or (second.endswith("ed") and second.islower())
    return not (first in _OPENS_A_STATEMENT or _INFLECTED.fullmatch(first) or has_a_subject)


def is_about_the_change(sentence: str) -> bool:
    return bool(_ABOUT_THE_CHANGE.search(sentence))


def tells_an_outcome(sentence: str) -> bool:
    """Whether it says what the program does, did or should do."""
    return bool(_OUTCOME.search(sentence))


def without_the_cause(sentence: str) -> str:
    """In "X, so Y" the user sees Y, and finding X is the task. A condition for Y is no cause."""
    cause, *effect = _THEREFORE.split(sentence, maxsplit=1)
    if not effect or cause.count("`") % 2 or _A_CONDITION.match(cause) or is_an_order(cause):
        return sentence
    is_plain_word = re.match(r"[a-z]+[ ,]", effect[0])
    return effect[0][0].upper() + effect[0][1:] if is_plain_word else effect[0]
