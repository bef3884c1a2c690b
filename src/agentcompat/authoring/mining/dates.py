"""Dates as people type them. Git would read any text as some date, and silently mine the wrong commits."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from agentcompat.common.errors import ConfigError

_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.44, "year": 365.25}
_SHORT = {"h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
_RELATIVE = re.compile(rf"(\d{{1,4}}|an?|one|last) ?({'|'.join([*_DAYS, *_SHORT])})s?( ago)?")
_FORMATS = (
    *("%Y", "%Y %m", "%Y %m %d", "%d %m %Y", "%m %d %Y"),
    *(
        form.replace("%B", month)
        for form in ("%B %Y", "%d %B %Y", "%B %d %Y", "%Y %B %d")
        for month in ("%B", "%b")
    ),
)


def read_date(option: str, written: str, *, end: bool = False) -> datetime:
    """The moment at which the named day, month or year begins, or with `end` is over. Local time by default."""
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", written.lower())
    words = " ".join(re.split(r"[\s,./-]+", words)).strip()
    if words in ("today", "yesterday"):
        words = f"{datetime.now() - timedelta(days=words == 'yesterday'):%Y %m %d}"
    with suppress(ValueError, OverflowError):
        if relative := _RELATIVE.fullmatch(words):
            number = int(relative[1]) if relative[1].isdigit() else 1
            days = number * _DAYS[_SHORT.get(relative[2], relative[2])]
            return datetime.now().astimezone() - timedelta(days=days)
        if ":" in written:
            return datetime.fromisoformat(
                written.strip().removesuffix(" UTC") + "Z" * ("UTC" in written)
            ).astimezone()
    readings = _readings(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words), end)
    if len(readings) > 1:
        options = " or ".join(f"{reading:%Y-%m-%d}" for reading in sorted(readings))
        raise ConfigError(f"{option} {written!r} could be {options}; write the one that you mean")
    if not readings:
        raise ConfigError(f"{option} {written!r} is not a date; write one like 2026-03-01 or '6 months ago'")
    return readings.pop()


def _readings(words: str, end: bool) -> set[datetime]:
    readings = set()
    for form in _FORMATS:
        with suppress(ValueError, OverflowError):
            began = datetime.strptime(words, form)
            readings.add((_end_of(began, form) if end else began).astimezone())
    return readings


def _end_of(began: datetime, form: str) -> datetime:
    if "%d" in form:
        following = began + timedelta(days=1)
    else:
        following = (began + timedelta(days=366 if form == "%Y" else 31)).replace(day=1)
    return following - timedelta(seconds=1)
