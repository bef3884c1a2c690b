"""pyproject.toml with its Poetry, PDM and uv tables, and the kindred Pipfile and uv.toml."""

from collections.abc import Iterator

from agentcompat.ecosystems.dependency import BUILD, Entry, Include, Reading, Role, Source, setting
from agentcompat.ecosystems.documents import (
    Table,
    array,
    as_table,
    load_toml,
    spelled,
    string,
    strings,
    table,
    tables,
)
from agentcompat.ecosystems.python.dependencies.names import python_name
from agentcompat.ecosystems.python.dependencies.pep508 import marker, requirement, version_range

_ORIGIN = (
    *("git", "hg", "svn", "bzr", "url", "file", "path", "workspace", "source", "index"),
    *("rev", "ref", "tag", "branch", "subdirectory"),
)
_CONDITIONS = ("python", "platform", "sys_platform", "os_name", "platform_machine", "python_version")
_UV_SETTINGS = (
    "index-url",
    "extra-index-url",
    "find-links",
    "no-index",
    "index-strategy",
    "allow-insecure-host",
)
_PIPFILE_OTHER = ("source", "requires", "scripts", "pipenv", "pipfile")


def read(source: Source) -> Reading:
    document = load_toml(source.text)
    project, tool = table(document, "project"), table(document, "tool")
    poetry, pdm, uv = table(tool, "poetry"), table(tool, "pdm"), table(tool, "uv")
    entries = _listed(project, "dependencies", "") + _listed(
        table(document, "build-system"), "requires", BUILD
    )
    entries += _listed(uv, "dev-dependencies", "group:dev")
    for key, parent, prefix in (
        ("optional-dependencies", project, "extra"),
        ("dependency-groups", document, "group"),
        ("dev-dependencies", pdm, "group"),
    ):
        for name in (groups := table(parent, key)):
            entries += _listed(groups, name, f"{prefix}:{python_name(name)}", within=key)
    for name, environment in table(tool, "hatch", "envs").items():
        for key in ("dependencies", "extra-dependencies"):
            listed = [text for text in strings(as_table(environment, name), key) if "{" not in text]
            entries += _listed({key: listed}, key, f"environment:{name}", within=name)
    entries += _poetry(poetry)
    entries = list(_with_uv_sources(entries, table(uv, "sources")))
    entries += [*_uv_settings(uv), *_indexes(poetry, "source"), *_indexes(pdm, "source")]
    entries += _named(table(pdm, "resolution", "overrides"), "override", "overrides", "constraint")
    workspace = table(uv, "workspace")
    return Reading(
        entries,
        list(_dynamic(tool)),
        project=python_name(string(project, "name") or string(poetry, "name")),
        members=strings(workspace, "members") + [f"!{glob}" for glob in strings(workspace, "exclude")],
    )


def _listed(parent: Table, key: str, group: str, role: Role = "direct", within: str = "") -> list[Entry]:
    # An included group is compared where it is defined.
    written = [
        item for item in array(parent, key) if not (isinstance(item, dict) and "include-group" in item)
    ]
    entries = [requirement(text, group, role) for text in strings({key: written}, key)]
    return [entry._replace(anchor=(within, key, *entry.anchor)) for entry in entries]


def _dynamic(tool: Table) -> Iterator[Include]:
    dynamic = table(tool, "setuptools", "dynamic")
    hatch = table(tool, "hatch", "metadata", "hooks", "requirements_txt")
    paths = strings(table(dynamic, "dependencies"), "file") + strings(hatch, "files")
    yield from map(Include, paths)
    for extra in table(dynamic, "optional-dependencies"):
        for path in strings(table(dynamic, "optional-dependencies", extra), "file"):
            yield Include(path, group=f"extra:{python_name(extra)}")


def _poetry(poetry: Table) -> Iterator[Entry]:
    yield from _named(table(poetry, "dependencies"), "", "poetry.dependencies")
    yield from _named(table(poetry, "dev-dependencies"), "group:dev", "poetry.dev-dependencies")
    for name in table(poetry, "group"):
        packages = table(poetry, "group", name, "dependencies")
        yield from _named(packages, f"group:{python_name(name)}", f"group.{name}")


def _named(packages: Table, group: str, heading: str, role: Role = "direct") -> Iterator[Entry]:
    """Packages as Poetry and Pipenv list them: a name, and a range, a table or several tables."""
    for name, value in packages.items():
        for choice in () if name.lower() == "python" else value if isinstance(value, list) else [value]:
            fields = {"version": choice} if isinstance(choice, str) else as_table(choice, name)
            conditions = (marker(string(fields, "markers")), spelled(fields, _CONDITIONS))
            version = string(fields, "version")
            yield Entry(
                python_name(name),
                role,
                group,
                "" if "://" in version else version_range(version),
                version if "://" in version else spelled(fields, _ORIGIN),
                " ".join(filter(None, conditions)),
                frozenset(map(python_name, strings(fields, "extras"))),
                local="path" in fields,
                options=spelled(fields, ["optional", "develop", "editable"]),
                anchor=(heading, name),
            )


def _with_uv_sources(entries: list[Entry], sources: Table) -> Iterator[Entry]:
    origins = {}
    for name, value in sources.items():
        choices = [as_table(choice, name) for choice in (value if isinstance(value, list) else [value])]
        origin = "; ".join(spelled(choice, (*_ORIGIN, "marker", "extra", "group")) for choice in choices)
        local = all("path" in choice or "workspace" in choice for choice in choices)
        origins[python_name(name)] = Entry(
            python_name(name),
            "constraint",
            "override",
            source=origin,
            local=local,
            anchor=("uv.sources", name),
        )
    for entry in entries:
        chosen = origins.get(entry.name)
        yield entry._replace(source=chosen.source, local=chosen.local) if chosen else entry
    named = {entry.name for entry in entries}
    yield from (origin for name, origin in origins.items() if name not in named)


def _uv_settings(uv: Table) -> Iterator[Entry]:
    yield from _listed(uv, "override-dependencies", "override", "constraint")
    yield from _listed(uv, "constraint-dependencies", "", "constraint")
    yield from _listed(uv, "build-constraint-dependencies", BUILD, "constraint")
    yield from _indexes(uv, "index")
    for settings in (uv, table(uv, "pip")):
        for key in _UV_SETTINGS:
            values = settings.get(key, [])
            yield from (setting(key, value) for value in (values if isinstance(values, list) else [values]))


def _indexes(parent: Table, key: str) -> Iterator[Entry]:
    fields = ("name", "url", "priority", "default", "explicit", "secondary", "verify_ssl", "include_packages")
    for index in tables(parent, key):
        yield setting(key, spelled(index, fields))._replace(anchor=(key, string(index, "url")))


def read_uv_settings(source: Source) -> Reading:
    return Reading(list(_uv_settings(load_toml(source.text))))


def read_pipfile(source: Source) -> Reading:
    document = load_toml(source.text)
    entries = list(_indexes(document, "source"))
    for name in document:
        if name not in _PIPFILE_OTHER:
            group = {"packages": "", "dev-packages": "group:dev"}.get(name, f"group:{python_name(name)}")
            entries += _named(table(document, name), group, f"[{name}]")
    return Reading(entries)
