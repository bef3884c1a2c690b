"""go.mod, go.work and go.sum."""

import re
from collections.abc import Iterator

from agentcompat.ecosystems.dependency import Entry, Reading, Source, UnreadableError

_TOKEN = re.compile(r'//.*|"[^"]*"|`[^`]*`|=>|[()]|(?:(?!//|=>)[^\s()])+')
_OTHER_DIRECTIVES = ("go", "toolchain", "godebug", "retract", "tool", "ignore", "use")


def read(source: Source) -> Reading:
    reading = Reading()
    for number, directive, words, comment in _statements(source.text):
        if directive == "module" and len(words) == 1:
            reading.project = words[0]
        elif directive == "require" and len(words) == 2:
            indirect = bool(re.match(r"//\s*indirect\s*(;|$)", comment))
            reading.entries.append(Entry(words[0], version=words[1], indirect=indirect, line=number))
        elif directive == "exclude" and len(words) == 2:
            reading.entries.append(Entry(words[0], "constraint", "exclude", f"!={words[1]}", line=number))
        elif directive == "replace" and "=>" in words[1:3] and 1 < len(words) - words.index("=>") < 4:
            reading.entries += _replacement(words, number)
        elif directive not in _OTHER_DIRECTIVES:
            raise UnreadableError(f"{directive!r} is not a well-formed directive", number)
    return reading


def _replacement(words: list[str], number: int) -> Iterator[Entry]:
    arrow = words.index("=>")
    name, (target, *version) = words[0], words[arrow + 1 :]
    entry = Entry(
        name, "constraint", "override", "".join(version), target, "".join(words[1:arrow]), line=number
    )
    yield entry._replace(local=not version)
    if version and target != name:
        yield entry._replace(name=target, alias=name)


def _statements(text: str) -> Iterator[tuple[int, str, list[str], str]]:
    """Each line's directive, words and comment, with blocks unfolded."""
    block, opened = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        tokens = _TOKEN.findall(line)
        comment = tokens.pop() if tokens and tokens[-1].startswith("//") else ""
        words = [token.strip('"`') for token in tokens]
        if not words or words[1:] == ["(", ")"]:
            continue
        if block and words == [")"]:
            block = ""
        elif block:
            yield number, block, words, comment
        elif words[1:] == ["("]:
            block, opened = words[0], number
        else:
            yield number, words[0], words[1:], comment
    if block:
        raise UnreadableError("this block is never closed", opened)


def read_sums(source: Source) -> Reading:
    records: dict[str, list[str]] = {}
    for line in source.text.split("\n"):
        if line:
            records.setdefault(line.partition(" ")[0], []).append(line)
    return Reading(records=records, describe=_describe_sum)


def _describe_sum(_name: str, line: str) -> Iterator[Entry]:
    words = line.split()
    if len(words) == 3 and ":" in words[2]:
        # A module whose go.mod alone is summed takes part in choosing versions, but is never built.
        version, only_manifest, _ = words[1].partition("/go.mod")
        hashes = frozenset([("", words[2])])
        yield Entry(
            words[0],
            "checksum" if only_manifest else "locked",
            version=version,
            hashes=hashes,
            anchor=(line,),
        )
    elif words:
        raise UnreadableError("expected a module, a version and a hash", near=line)
