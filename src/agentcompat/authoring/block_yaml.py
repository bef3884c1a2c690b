"""Write YAML that a project's formatter leaves as it is: in block style, and quoted only where it must be."""

import re
import sys
from collections.abc import Iterator, Mapping

import yaml

from agentcompat.ecosystems.project import Folder
from agentcompat.git.tree import Tree

_MOST_SAMPLES = 30


def block_yaml(value: object, quote: str) -> Iterator[str]:
    """The lines for nested mappings, lists and texts."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            if isinstance(item, str):
                yield f"{_scalar(key, quote)}: {_scalar(item, quote)}"
            else:
                yield f"{_scalar(key, quote)}:"
                yield from (f"  {line}" for line in block_yaml(item, quote))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from (
                f"{' ' if number else '-'} {line}" for number, line in enumerate(block_yaml(item, quote))
            )
    else:
        yield _scalar(str(value), quote)


def usual_quote(tree: Tree) -> str:
    """The quote character that the repository's own YAML uses most."""
    written = [path for path in tree.paths() if path.endswith((".yml", ".yaml")) and "lock" not in path]
    text = Folder(tree).text(*sorted(written)[:_MOST_SAMPLES])
    return max("\"'", key=lambda quote: sum(text.count(f"{before}{quote}") for before in (": ", "- ", "[")))


def _scalar(text: str, quote: str) -> str:
    if not text.isprintable():
        return _dumped(text, '"')
    # A contract's scalars stay text, so these need no quotes.
    if re.fullmatch(r"true|false|0|[1-9][0-9]*", text) or _dumped(text, None) == text:
        return text
    # Formatters take whichever quote needs no escapes.
    if "\\" in text or '"' in text:
        return _dumped(text, "'")
    return _dumped(text, '"' if "'" in text else quote)


def _dumped(text: str, style: str | None) -> str:
    listed = yaml.safe_dump([text], default_style=style, width=sys.maxsize, allow_unicode=True)
    return listed.rstrip("\n").removeprefix("- ")
