"""The names, paths and dates of a scenario: exactly those that git and a forge can hold."""

import re
from datetime import UTC, datetime, timedelta, timezone

_NAME_BYTES = 255
_PATH_BYTES = 768  # leaves room for the folder above it where a whole path may have 1,024 bytes
# What Windows and macOS open as .git, and so what git refuses to check out and GitHub to receive.
_DOT_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_DATE = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:(?:T|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d*)?)?)?"
    r"\s*(?:Z|UTC|GMT|(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?)?",
    re.IGNORECASE | re.ASCII,
)


def repository_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,100}", name) or name in (".", ".."):
        raise ValueError(f"{name!r} is not a GitHub repository name; use up to 100 of a-z A-Z 0-9 . _ -")
    if name.lower().endswith((".git", ".wiki")):
        raise ValueError(f"{name!r} ends in a suffix that GitHub reserves; remove .git or .wiki")
    return name


def tracked_path(path: str) -> str:
    """Paths are hashed, so they are refused rather than tidied."""
    parts = path.split("/")
    if "\\" in path:
        raise ValueError(f"{path!r} holds a backslash; separate folders with /")
    if path.startswith("/") or re.match("[A-Za-z]:/", path):
        raise ValueError(f"{path!r} is absolute; write it relative to the repository's root")
    if ".." in parts:
        raise ValueError(f"{path!r} has a '..' part; write it relative to the repository's root")
    if "" in parts or "." in parts or "\0" in path:
        raise ValueError(f"{path!r} has a NUL, an empty part or a '.' part; write it like src/app.py")
    if any(_DOT_GIT.fullmatch(_IGNORED_BY_MACOS.sub("", part)) for part in parts):
        raise ValueError(f"{path!r} has a part that git takes for .git; rename it")
    if {".gitmodules", ".gitattributes"} & set(path.lower().split("/")[:-1]):
        raise ValueError(f"{path!r} makes a folder of a name that git expects to be a file; rename it")
    encoded = path.encode()
    if len(encoded) > _PATH_BYTES or max(map(len, encoded.split(b"/"))) > _NAME_BYTES:
        raise ValueError(f"is too long; keep each name to {_NAME_BYTES} bytes and the path to {_PATH_BYTES}")
    return path


def commit_date(written: object) -> datetime:
    """In UTC and in whole seconds, which is all that a commit holds."""
    text = str(written).strip()
    found = _DATE.fullmatch(text)
    if not found:
        raise ValueError(f"{text[:60]!r} is not a date; write it like 2026-02-01T09:00:00Z")
    year, month, day, hour, minute, second = (int(number or 0) for number in found.groups()[:6])
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    try:
        zone = timezone(-offset if found["sign"] == "-" else offset)
        date = datetime(year, month, day, hour, minute, second, tzinfo=zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a real date and time; check each number") from None
    if date.year < 1970:
        raise ValueError(f"{text!r} is before 1970, which git cannot hold; choose a later date")
    return date
