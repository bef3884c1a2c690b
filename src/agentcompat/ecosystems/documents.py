"""TOML, JSON, YAML and INI as plain values, and checks that those have the shape which a format demands."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from agentcompat.common.errors import ConfigError
from agentcompat.ecosystems.dependency import UnreadableError

if TYPE_CHECKING:
    from configparser import ConfigParser

Table = dict[str, Any]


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
    from agentcompat.config.yaml_reader import parse_yaml

    documents, lines_before = [], 0
    for part in re.split(r"(?m)^---$", text):
        try:
            documents.append(parse_yaml(part.encode(), "").data)
        except ConfigError as error:
            problem = error.problems[0]
            raise UnreadableError(problem.message, lines_before + (problem.line or 1)) from error
        lines_before += part.count("\n")
    return [as_table(document, "the file") for document in documents if document]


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
    value = parent.get(key)
    if value is None:
        return ""
    if not isinstance(value, str):
        raise UnreadableError(f"{key} is not a string", near=key)
    return value


def strings(parent: Table, key: str) -> list[str]:
    """A list of strings, or a single one."""
    values = [parent[key]] if isinstance(parent.get(key), str) else array(parent, key)
    return [string({key: value}, key) for value in values]


def spelled(parent: Table, keys: Iterable[str]) -> str:
    """The given keys and their values as one string, sorted so that order does not matter."""
    return " ".join(f"{key}={parent[key]}" for key in sorted(keys) if key in parent)
