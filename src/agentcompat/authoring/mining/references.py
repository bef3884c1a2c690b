"""Take out of people's text what leads to the answer or says nothing: links, numbers, trailers and thanks."""

import re

_ADDRESS = r"https?://[^\s)>\]]*[^\s)>\].,;:]"
_FORGE_ADDRESS = (
    rf"(?=[^\s)>\]]{{0,300}}?(?:/(?:pulls?|pull-requests|merge_requests|commits?|compare|issues|blob|tree|discussions|c)/"
    rf"|\.(?:patch|diff)\b|\b[0-9a-f]{{12,}}|//(?:www\.)?github\.com/)){_ADDRESS}"
)
_SHA = r"\b(?=[0-9a-f]{0,63}\d)(?=[0-9a-f]{0,63}[a-f])[0-9a-f]{7,64}\b"
_NUMBER = (
    r"(?:\b[\w.-]{1,100}/[\w.-]{1,100})?(?<![&])[#!]\d+\b|\b(?i:gh|pr|issue|bug|ticket)s?[- ]?\d+\b"
    r"|\bGHSA(?:-\w{4}){3}\b|\bCVE-\d+-\d+|\bCWE-\d+|(?:^|(?<=\[))(?!UTF|ISO|RFC|SHA)[A-Z]{2,10}-\d+\b"
)
_ROLE = r"[:{](?:issue|pr|gh|commit|user|ghsa|cve)[:}]`[^`]*`"
_PERSON = r"(?<=by )\[?@[\w-]+\]?"
_SPHINX_MARKUP = re.compile(r"[:{](?:func|class|meth|attr|mod|exc|data|obj|ref|doc)[:}](`+)[~!]?")
_MARK = "\0"
_LEADS_TO_ONE = (
    r"(?:clos|fix|resolv|address|supersed)(?:e[sd]?|ing)?|refs?|references|see|also|related|cf\.?|issues?|PR"
    r"|pull request|commit|discussion|reported|introduced|as|in|by|from|for|of|per|to|since|and"
)
_POINTER = rf"(?i:\b(?:(?:{_LEADS_TO_ONE}):? ){{1,4}})?{_MARK}"
_BOILERPLATE = re.compile(
    r"""(?mx) ^[ \t]*(
        [\w-]+-(?i:by|id|on|url|to|link|with|session): .* | (?i:cc|fixes|closes|refs|bug): \s* \S*
      | https?://\S+ | \(cherry\ picked\ from .* | \W{0,4}Generated\ (with|by)\ .*
      | Merge\ (pull\ request\ [#!]\d+\ from|(remote-tracking\ )?branch(es)?\ |tag\ |commit\ |\S+\ into\ |'|remote) .*
      | Merged\ in\ .* | See\ merge\ request .* | Squashed\ commit\ of .* | (Author|Date):\ .*
      | \#?\ ?Conflicts:(\n\#?\t.*)* | [-*]\ \[[ xX]\] .* | (fixup|squash)!\ .*
    )$"""
)
_THANKS = r"(?:thanks?|thx|kudos|courtesy|(?:reported|discovered|found|contributed|suggested) by)\b"


def without_boilerplate(text: str) -> str:
    text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", text.replace("\r\n", "\n").replace(_MARK, ""))
    return _BOILERPLATE.sub("", text)


def without_references(sentence: str, sha: str) -> str:
    """Empty where it makes no sense without them."""
    text = re.sub(rf"\[([^][\n]*)\]\({_FORGE_ADDRESS}\)", r"\1", sentence)
    text = re.sub(rf"{_FORGE_ADDRESS}|{_ROLE}|{_PERSON}", _MARK, text)
    # Quoted, `#123` or `c0ffee42` is more likely a colour or a digest.
    text = re.sub(rf"(`[^`]*`)|(?i:{_SHA})|{_NUMBER}", lambda found: found[1] or _MARK, text)
    text = _SPHINX_MARKUP.sub(r"\1", re.sub(rf"(?i){sha[:7]}[0-9a-f]*", _MARK, text))
    text = re.sub(rf"`+{_MARK}`+|<{_MARK}>|\[{_MARK}\]", _MARK, text)
    text = re.sub(rf"{_MARK}(?:[,/]? ?{_POINTER})+", _MARK, text)
    text = re.sub(rf"(?i) ?\((?:[^()]*(?:{_MARK}|{_THANKS})[^()]*|by [\w-]+)\)", "", text)
    text = re.sub(
        rf"(?i)^{_POINTER}(?:[.:] | (?-i:(?=[A-Z]))|[.:]?$)|[,;]? {_POINTER}(?=[.,;:]?$|[,;:] )", "", text
    )
    text = re.sub(rf"(?i) (?:in|by|from|since) {_POINTER}|[,;] {_THANKS}.*?(?=\.?$)", "", text)
    is_pointer = _MARK in text or (text != sentence and text.endswith(":"))
    return "" if is_pointer or re.search(rf"(?i)\b{_THANKS}(?! to (the|an?)\b)", text) else text.strip()
