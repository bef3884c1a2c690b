"""TOML, JSON, YAML and INI as plain values, and checks that those have the shape which a format demands."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from agentcompat.common.limits import YAML_DEPTH
from agentcompat.judge.dependencies.model import UnreadableError

if TYPE_CHECKING:
    from configparser import ConfigParser

Table = dict[str, Any]

_MOST_YAML_VALUES = 5_000_000  # counted with aliases expanded


def load_toml(text: str) -> Table:
    import rtoml

    try:
        return rtoml.loads(text)
    except ValueError as error:
        raise _syntax_error("TOML", error) from error


def load_json(text: str) -> Table:
    from pydantic_core import from_json

    try:
        return as_table(from_json(text, cache_strings="keys"), "the file")
    except ValueError as error:
        raise _syntax_error("JSON", error) from error


def _syntax_error(language: str, error: ValueError) -> UnreadableError:
    reason, _, place = str(error).partition(" at line ")
    line = re.match(r"\d+", place)
    return UnreadableError(f"invalid {language}: {reason[:200]}", int(line[0]) if line else None)


def load_yaml(text: str) -> list[Table]:
    """Each document, with every scalar as the text typed."""
    import yaml

    try:
        return [
            as_table(document or {}, "the file") for document in _built(yaml.parse(text, yaml.CBaseLoader))
        ]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", "it holds a control character")
        raise UnreadableError(f"invalid YAML: {reason}", mark.line + 1 if mark else None) from error


def _built(events: Iterable[Any]) -> list[Any]:
    """PyYAML's own composer recurses in C, and crashes on deep nesting."""
    import yaml

    open_nodes: list[tuple[str | None, int, list[Any]]] = [(None, 0, [])]
    anchors: dict[str | None, tuple[Any, int]] = {}
    count = 0
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, count, []))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, began, items = open_nodes.pop()
            is_mapping = isinstance(event, yaml.MappingEndEvent)
            node = dict(zip(map(str, items[::2]), items[1::2], strict=True)) if is_mapping else items
            anchors[anchor] = (node, count - began + 1)
            open_nodes[-1][2].append(node)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (event.value, 1)
            open_nodes[-1][2].append(event.value)
        elif isinstance(event, yaml.AliasEvent):
            node, size = anchors.get(event.anchor, ("", 1))
            open_nodes[-1][2].append(node)
            count += size
        count += 1
        if len(open_nodes) > YAML_DEPTH or count > _MOST_YAML_VALUES:
            raise UnreadableError(
                "it is nested too deeply or holds too many values", event.start_mark.line + 1
            )
    return open_nodes[0][2]


def load_ini(text: str) -> "ConfigParser":
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(None,)])[0][0]
        raise UnreadableError("invalid INI: expected a [section] or `key = value`", line) from error
    return parser


def as_table(value: object, what: str) -> Table:
    if not isinstance(value, dict):
        raise UnreadableError(f"{what} is not a table of names and values", near=what)
    return value


def table(parent: Table, *keys: str) -> Table:
    """The table under the keys, which is empty where one is missing."""
    for key in keys:
        parent = as_table(parent.get(key) or {}, key)
    return parent


def array(parent: Table, key: str) -> list[Any]:
    value = parent.get(key) or []
    if not isinstance(value, list):
        raise UnreadableError(f"{key} is not a list", near=key)
    return value


def tables(parent: Table, key: str) -> list[Table]:
    return [as_table(item, key) for item in array(parent, key)]


def string(parent: Table, key: str) -> str:
    value = parent.get(key, "")
    if not isinstance(value, str):
        raise UnreadableError(f"{key} is not a string", near=key)
    return value


def strings(parent: Table, key: str) -> list[str]:
    """A list of strings, or a single one."""
    values = [parent[key]] if isinstance(parent.get(key), str) else array(parent, key)
    return [string({key: value}, key) for value in values]


def spelled(parent: Table, keys: Iterable[str]) -> str:
    """Those of the keys that the table sets, as one text that does not depend on their order."""
    return " ".join(f"{key}={parent[key]}" for key in sorted(keys) if key in parent)
