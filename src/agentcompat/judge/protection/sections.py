"""Put back the runner's sections of a file that also holds the product's own settings."""

import configparser
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agentcompat.common.files import File
from agentcompat.judge.protection.scripts import Scripts

Table = dict[str, Any]
Key = tuple[str, ...]

_PYPROJECT = (
    *(("tool", name) for name in ("pytest", "coverage", "tox", "pytest_env", "pytest-enabler")),
    ("tool", "hatch", "envs"),
    ("tool", "pdm", "scripts"),
    ("tool", "poe"),
    ("project", "entry-points", "pytest11"),
    ("tool", "poetry", "plugins", "pytest11"),
)
_CARGO = (
    ("test",),
    ("package", "autotests"),
    *(("lib", name) for name in ("test", "doctest", "harness")),
    ("profile", "test"),
    ("profile", "dev", "debug-assertions"),
    ("profile", "dev", "overflow-checks"),
)
_PACKAGE = tuple((name,) for name in ("jest", "vitest", "mocha", "ava", "nyc", "c8", "tap", "jasmine"))
# A linter's settings are the runner's only where the test command runs that linter.
_LINTERS = ("ruff", "mypy", "flake8", "pylint", "black", "isort", "pyright", "pycodestyle")

SHARED_FILES = frozenset(("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml"))


def with_start_sections(name: str, start: File | None, patched: File | None, scripts: Scripts) -> File | None:
    """`patched` itself where the patch left the runner's sections alone."""
    parse, dump = _FORMATS[name.rpartition(".")[2]]
    before, after = _table(parse, start), _table(parse, patched)
    if before is None:
        return patched  # the patch may be what mends it
    if after is None:
        return start  # the runner's own parser may be more lenient than ours
    differing = [key for key in _keys(name, before, after, scripts) if _get(before, key) != _get(after, key)]
    if not differing:
        return patched
    if patched is None:
        return start
    for key in differing:
        _put(after, key, _get(before, key))
    return File(dump(after).encode(), (start or patched).mode)


def _table(parse: Callable[[str], Any], file: File | None) -> Table | None:
    try:
        table = parse(file.content.decode("utf-8-sig")) if file else {}
    except (ValueError, configparser.Error, RecursionError):
        return None
    return table if isinstance(table, dict) else None


def _keys(name: str, before: Table, after: Table, scripts: Scripts) -> Iterable[Key]:
    linters = [linter for linter in _LINTERS if linter in scripts.programs]
    if name == "pyproject.toml":
        return (*_PYPROJECT, *(("tool", linter) for linter in linters))
    if name == "Cargo.toml":
        return _CARGO
    if name == "setup.cfg":
        owners = ("tool:pytest", "pytest", "coverage:", "tox:", "testenv", *linters)
        sections = ((section,) for section in before | after if section.startswith(owners))
        return (*sections, ("options.entry_points", "pytest11"))
    named = filter(scripts.runs_package_script, _script_names(before, after))
    return (*_PACKAGE, *(("scripts", script) for script in named))


def _script_names(*manifests: Table) -> Iterator[str]:
    for manifest in manifests:
        if isinstance(manifest.get("scripts"), dict):
            yield from manifest["scripts"]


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
