"""Keep what users and agents wrote as text, wherever it is shown."""

import re
from collections.abc import Iterable

# Controls other than tab and newline, lone surrogates, non-characters, and the marks that reorder a line.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Spell out each character that a terminal or an XML parser would act on or reject."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", text)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """ "1 file", "2 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(rate: float | None) -> str:
    if rate is None:
        return "-"
    # Rounding must not turn "nearly all" into "all".
    return f"{min(max(rate, 0.01), 0.99) if 0 < rate < 1 else rate:.0%}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """The first few names, for a sentence."""
    everything = list(names)
    shown = ", ".join(everything[:most])
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most:,} more"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "..."


# CI runners obey a line that starts with `::`, and `##[`, `##vso[` or `##teamcity[` anywhere in one.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##\w*(?=\[)", re.MULTILINE)


def log_safe(text: str) -> str:
    """`inert`, for whole lines that may end up in a CI log."""
    return _CI_COMMAND.sub(r"\g<0>\\", inert(text))
