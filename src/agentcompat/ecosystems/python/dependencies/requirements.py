"""pip's requirements and constraints files."""

import re
from collections.abc import Iterator

from agentcompat.ecosystems.dependency import (
    Fault,
    Include,
    Reading,
    Role,
    Source,
    UnreadableError,
    masked,
    setting,
)
from agentcompat.ecosystems.python.dependencies.pep508 import requirement

_SHORT = {"r": "requirement", "c": "constraint", "i": "index-url", "f": "find-links", "e": "editable"}
_INCLUDES: dict[str, Role] = {"requirement": "direct", "constraint": "constraint"}
_SOURCES = ("index-url", "extra-index-url", "find-links", "trusted-host", "no-index", "pypi-url")
_OTHERS = (
    *(
        "editable",
        "hash",
        "pre",
        "no-binary",
        "only-binary",
        "prefer-binary",
        "require-hashes",
        "use-feature",
    ),
    *("config-settings", "global-option", "install-option", "all-releases", "only-final"),
)
_OPTION = re.compile(r"""(?:--([\w-]+)|-(\w))[\s=]*(?:"([^"]*)"|'([^']*)'|([^\s-]\S*))?\s*""")


def read(source: Source) -> Reading:
    reading = Reading()
    for number, line in _statements(source.text):
        try:
            _read_statement(line, number, reading)
        except UnreadableError as error:
            reading.faults.append(Fault(masked(str(error))[:300], number, line))
    return reading


def _statements(text: str) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        # pip also ends a line at a form feed and its kin, so a requirement can follow a comment there.
        for piece in line.splitlines() or [""]:
            is_comment = piece.lstrip().startswith("#")
            if piece.endswith("\\") and not is_comment:
                parts.append(piece.rstrip("\\"))
                continue
            whole = "".join([*parts, "" if is_comment else piece])
            if statement := re.split(r"(?:^|\s)#", whole, maxsplit=1)[0].strip():
                yield number - len(parts), statement
            parts = []


def _read_statement(line: str, number: int, reading: Reading) -> None:
    first_option = re.search(r"(?:^|\s)(-(?!e|-editable))", line)
    cut = first_option.start(1) if first_option else len(line)
    options = list(_options(line[cut:]))
    for name, value in options:
        if name in _INCLUDES:
            reading.includes.append(Include(value, _INCLUDES[name], line=number))
        elif name in _SOURCES:
            reading.entries.append(setting(name, value.rstrip("/") or "true", number))
    written = line[:cut].strip() or next((value for name, value in options if name == "editable"), "")
    if written:
        hashes = frozenset(("", value.lower()) for name, value in options if name == "hash")
        reading.entries.append(requirement(written)._replace(hashes=hashes, line=number))


def _options(text: str) -> Iterator[tuple[str, str]]:
    position = 0
    while position < len(text):
        found = _OPTION.match(text, position)
        if not found:
            raise UnreadableError("an option is malformed")
        written = found[1] or _SHORT.get(found[2], "config-settings" if found[2] == "C" else f"-{found[2]}")
        known = (*_INCLUDES, *_SOURCES, *_OTHERS)
        # pip takes any abbreviation that fits one option alone.
        names = [written] if written in known else [name for name in known if name.startswith(written)]
        if len(names) != 1:
            raise UnreadableError(f"pip has no option {written!r} for a requirements file")
        yield names[0], found[3] or found[4] or found[5] or ""
        position = found.end()
