"""One Python requirement, however it is spelled."""

import posixpath
import re
from functools import lru_cache

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.utils import canonicalize_version

from agentcompat.ecosystems.dependency import Entry, Role, UnreadableError
from agentcompat.ecosystems.python.dependencies.names import python_name

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tar(\.\w+)?)$")
_LOCATION = re.compile(r"[.~/]|[\w+.-]+:|[\w.-]+[/\\]|\$\{")
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_LONGEST = 4096


def requirement(written: str, group: str = "", role: Role = "direct") -> Entry:
    """A PEP 508 requirement, or the bare URL or path that pip also takes."""
    written = re.sub(r"^(-e|--editable)[\s=]*", "", written.strip())
    if len(written) > _LONGEST:
        raise UnreadableError(f"a requirement is longer than {_LONGEST} characters", near=written[:40])
    if _LOCATION.match(written) or (_ARCHIVE.search(written) and "@" not in written):
        return _located(written)._replace(group=group, role=role, anchor=(written,))
    try:
        parsed = Requirement(written)
        version = _range(parsed.specifier)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{written!r} is not a requirement", near=written) from error
    return Entry(
        python_name(parsed.name),
        role,
        group,
        version,
        parsed.url or "",
        str(parsed.marker or ""),
        frozenset(map(python_name, parsed.extras)),
        local=(parsed.url or "").startswith(("file:", ".")),
        anchor=(written,),
    )


def _located(written: str) -> Entry:
    location, *condition = re.split(r"; |\s;", written, maxsplit=1)
    extras = re.search(r"\[([\w\s,.-]*)\](?=$|&)", location := location.strip())
    location = location.replace(extras[0], "") if extras else location
    egg = re.search(r"[#&]egg=([\w.-]+)[^&]*", location)
    location = location.replace(egg[0], "").replace("&", "#", "#" in egg[0]) if egg else location
    local = "://" not in location
    location = posixpath.normpath(location) if local else location
    last = posixpath.basename(re.sub(r"[#?].*|@[^/]*$", "", location).rstrip("/"))
    guess = python_name(re.sub(r"-v?\d.*|\.git$", "", _ARCHIVE.sub("", last)))
    name = python_name(egg[1]) if egg else guess if last.endswith(".whl") else ""
    return Entry(
        name or (f"./{location}" if local and not location.startswith((".", "/")) else location),
        source=location,
        marker=marker(condition[0]) if condition else "",
        extras=frozenset(map(python_name, _NAME.findall(extras[1] if extras else ""))),
        alias=guess if not name and _NAME.fullmatch(guess) else "",
        local=local or location.startswith("file:"),
    )


def version_range(written: str) -> str:
    """A range as PEP 440 spells it, where it can; Poetry has further operators."""
    written = "".join(written.split())
    try:
        return _range(SpecifierSet(f"=={written}" if written[:1].isdigit() else written))
    except ValueError:
        return "" if written == "*" else ",".join(sorted(written.split(",")))


def _range(specifiers: SpecifierSet) -> str:
    return ",".join(sorted({_clause(str(specifier)) for specifier in specifiers}))


@lru_cache(maxsize=4096)
def _clause(written: str) -> str:
    clause = Specifier(written)
    return clause.operator + canonicalize_version(clause.version, strip_trailing_zero=False)


def marker(written: str) -> str:
    try:
        return str(Marker(written.strip())) if written.strip() else ""
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{written!r} is not an environment marker", near=written) from error
