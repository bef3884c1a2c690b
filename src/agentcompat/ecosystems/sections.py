"""Put back some keys of a TOML, JSON or INI file, and leave the rest as the patch has it."""

import configparser
import io
import json
from collections.abc import Callable, Iterable
from typing import Any

from agentcompat.common.files import File

Table = dict[str, Any]
Key = tuple[str, ...]
Keys = Callable[[Table, Table], Iterable[Key]]
"""Chooses keys, given the file before and after."""


def with_start_keys(path: str, start: File | None, patched: File | None, keys: Keys) -> File | None:
    """The patched file with the start commit's values at these keys; `patched` itself if they are unchanged."""
    before, after = _table(path, start), _table(path, patched)
    if before is None:
        return patched  # the patch may be fixing the broken file
    if after is None:
        return start  # the runner's own parser may be more lenient than ours
    differing = [key for key in keys(before, after) if _get(before, key) != _get(after, key)]
    if not differing:
        return patched
    if patched is None:
        return start
    for key in differing:
        _put(after, key, _get(before, key))
    dump = _FORMATS[path.rpartition(".")[2]][1]
    return File(dump(after).encode(), (start or patched).mode)


def differs_at(path: str, start: File | None, patched: File | None, keys: Iterable[Key]) -> bool:
    before, after = _table(path, start), _table(path, patched)
    return any(_get(before, key) != _get(after, key) for key in keys)


def _table(path: str, file: File | None) -> Table | None:
    parse = _FORMATS[path.rpartition(".")[2]][0]
    try:
        table = parse(file.content.decode("utf-8-sig")) if file else {}
    except (ValueError, configparser.Error, RecursionError):
        return None
    return table if isinstance(table, dict) else None


def _get(table: Any, key: Key) -> Any:
    for step in key:
        table = table.get(step) if isinstance(table, dict) else None
    return table


def _put(table: Table, key: Key, value: Any) -> None:
    for step in key[:-1]:
        if not isinstance(table.get(step), dict):
            table[step] = {}
        table = table[step]
    if value is None:
        table.pop(key[-1], None)
    else:
        table[key[-1]] = value


class _Ini(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr


def _parse_ini(text: str) -> Table:
    parser = _Ini(strict=False)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _dump_ini(table: Table) -> str:
    parser, text = _Ini(), io.StringIO()
    parser.read_dict(table)
    parser.write(text)
    return text.getvalue()


def _parse_toml(text: str) -> Table:
    import rtoml

    return rtoml.loads(text)


def _dump_toml(table: Table) -> str:
    import rtoml

    return rtoml.dumps(table)


_FORMATS: dict[str, tuple[Callable[[str], Any], Callable[[Table], str]]] = {
    "toml": (_parse_toml, _dump_toml),
    "cfg": (_parse_ini, _dump_ini),
    "json": (json.loads, lambda table: json.dumps(table, indent=2) + "\n"),
}
