"""Cargo.toml, Cargo.lock and .cargo/config.toml."""

import posixpath
from collections.abc import Collection, Iterator
from functools import cache, partial

from agentcompat.ecosystems.dependency import (
    SHARED,
    Entry,
    Reading,
    Role,
    Source,
    beside,
    setting,
)
from agentcompat.ecosystems.documents import (
    Table,
    as_table,
    load_toml,
    spelled,
    string,
    strings,
    table,
    tables,
)
from agentcompat.git.tree import folders_above

_KINDS = ("dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies")
_ORIGIN = ("git", "rev", "tag", "branch", "path", "registry", "registry-index")


def read(source: Source) -> Reading:
    document = load_toml(source.text)
    shared = cache(partial(_shared_above, source))
    entries = []
    targets = {name: table(document, "target", name) for name in table(document, "target")}
    for target, parent in {"": document, **targets}.items():
        for kind in _KINDS:
            for key, value in table(parent, kind).items():
                fields, home = _fields(key, value), source.path
                if fields.get("workspace"):
                    home, packages = shared()
                    fields = {**fields, **_fields(key, packages.get(key, ""))}
                group = "" if kind == "dependencies" else kind.replace("_", "-")
                entry = _entry(key, fields, "direct", group, home)
                entries.append(entry._replace(marker="".join(target.split()), anchor=(target, kind, key)))
    workspace = table(document, "workspace")
    for key, value in table(workspace, "dependencies").items():
        entry = _entry(key, _fields(key, value), "direct", SHARED, source.path)
        entries.append(entry._replace(anchor=("workspace.dependencies", key)))
    members = strings(workspace, "members") + [f"!{glob}" for glob in strings(workspace, "exclude")]
    return Reading(
        [*entries, *_patches(document, source.path)],
        project=string(table(document, "package"), "name"),
        members=members,
    )


def _fields(key: str, value: object) -> Table:
    return {"version": value} if isinstance(value, str) else as_table(value, key)


def _entry(key: str, fields: Table, role: Role, group: str, home: str) -> Entry:
    name, local = string(fields, "package") or key, "path" in fields
    clauses = sorted(
        clause.removeprefix("^") for clause in "".join(string(fields, "version").split()).split(",")
    )
    features = {**fields, "features": sorted(strings(fields, "features"))} if "features" in fields else fields
    return Entry(
        name,
        role,
        group,
        "" if local else ",".join(clauses),
        f"path={beside(home, string(fields, 'path'))}" if local else spelled(fields, _ORIGIN),
        alias="" if name == key else key,
        local=local,
        options=spelled(features, ["features", "default-features", "optional"]),
    )


def _shared_above(source: Source) -> tuple[str, Table]:
    """The workspace's manifest, and the list that `workspace = true` refers to."""
    for folder in folders_above(source.path):
        path = posixpath.join(folder, "Cargo.toml")
        if "workspace" in (document := load_toml(source.other(path) or "")):
            return path, table(document, "workspace", "dependencies")
    return source.path, {}


def _patches(document: Table, home: str) -> Iterator[Entry]:
    patches = [table(document, "patch", registry) for registry in table(document, "patch")]
    for packages in (*patches, table(document, "replace")):
        for key, value in packages.items():
            entry = _entry(key.partition(":")[0], _fields(key, value), "constraint", "override", home)
            yield entry._replace(anchor=("[patch", "[replace", key))


def read_settings(source: Source) -> Reading:
    document = load_toml(source.text)
    entries = [
        *_patches(document, source.path),
        *(setting("paths", path) for path in strings(document, "paths")),
    ]
    for kind in ("source", "registries"):
        for name in table(document, kind):
            keys = ("replace-with", "index", "directory", "local-registry", *_ORIGIN)
            if value := spelled(table(document, kind, name), keys):
                entries.append(setting(f"{kind}.{name}", value))
    if default := string(table(document, "registry"), "default"):
        entries.append(setting("registry.default", default))
    return Reading(entries)


def read_lock(source: Source) -> Reading:
    records: dict[str, list[Table]] = {}
    document = load_toml(source.text)
    for package in filter(None, [table(document, "root"), *tables(document, "package")]):
        records.setdefault(string(package, "name"), []).append(package)

    def describe(name: str, package: Table) -> Iterator[Entry]:
        origin, checksum = string(package, "source"), string(package, "checksum")
        yield Entry(
            name,
            "locked",
            version=string(package, "version") if origin else "",
            source=origin or "path",
            hashes=frozenset([("", checksum)] if checksum else []),
            local=not origin,
            anchor=(f'\nname = "{name}"', f'version = "{package.get("version")}"'),
        )

    def asked_by(_folder: str, project: str) -> Collection[str] | None:
        own = [package for package in records.get(project, ()) if "source" not in package]
        return {name.partition(" ")[0] for package in own for name in strings(package, "dependencies")}

    return Reading(records=records, describe=describe, asked_by=asked_by, may_keep=lambda entry: True)
