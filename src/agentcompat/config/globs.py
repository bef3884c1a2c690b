"""Paths and globs as people write them, and what they match."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from agentcompat.common.errors import ConfigError


def normal_path(written: str) -> str:
    """A path within the workspace, as git spells it."""
    path = written.strip().replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if not path or "\0" in path:
        raise ValueError("no path is empty or holds a NUL; write one such as src/app.py")
    if path.startswith(("/", "~/")) or re.match("[A-Za-z]:/", path):
        raise ValueError(f"{written!r} is absolute and can match nothing; start from the repository's root")
    if ".." in parts:
        raise ValueError(f"{written!r} can match nothing; write it from the repository's root, without '..'")
    if ".git" in map(str.lower, parts):
        raise ValueError(f"{written!r} can match nothing, since .git is never part of a patch; remove it")
    return "/".join(parts) or "."


def normal_glob(written: str) -> str:
    glob = normal_path(written)
    if glob.startswith("!"):
        raise ValueError(f"{written!r}: a glob cannot be negated; list the paths that are meant")
    if glob == ".":
        return "**"
    if written.rstrip().endswith(("/", "\\")) and not glob.endswith("**"):
        glob += "/**"
    glob = re.sub(r"(^|/)\*\*(?=[^/*])", r"\1**/*", glob)  # "**.py" plainly crosses folders
    _pattern(glob)
    return glob


def option_globs(option: str, written: Iterable[str]) -> tuple[str, ...]:
    """Globs from the command line, where a mistake has no file and line to name."""
    try:
        return tuple(map(normal_glob, written))
    except ValueError as error:
        raise ConfigError(f"{option}: {error}") from None


WorkspacePath = Annotated[str, AfterValidator(normal_path)]
Glob = Annotated[str, AfterValidator(normal_glob)]


def matches(path: str, globs: Iterable[str]) -> bool:
    """Whether any of the normalised globs covers the path."""
    return any(_pattern(glob).match(_composed(path)) for glob in globs)


def _composed(text: str) -> str:
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text)  # macOS and editors disagree on how to spell accents


@lru_cache(maxsize=4096)
def _pattern(glob: str) -> re.Pattern[str]:
    from wcmatch import glob as wildcards

    glob = _composed(glob)
    # Try both readings: brackets are often literal (app/[id]/page.tsx). A plain name also matches all that is
    # under it.
    readings = {glob, re.sub(r"([\[\]{}])", r"\\\1", glob)}
    if "*" not in glob.rpartition("/")[2]:
        readings |= {f"{reading}/**" for reading in readings}
    flags = wildcards.GLOBSTAR | wildcards.DOTGLOB | wildcards.BRACE | wildcards.FORCEUNIX
    if glob.count(",") > 200 or glob.count("{") > 4:
        raise ValueError(f"{glob!r} has too many alternatives; split it into several globs")
    return re.compile("|".join(wildcards.translate(sorted(readings), flags=flags, limit=0)[0]))
