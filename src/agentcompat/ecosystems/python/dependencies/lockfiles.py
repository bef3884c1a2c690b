"""The lockfiles of Poetry, PDM, uv and Pipenv, and pylock.toml."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from agentcompat.ecosystems.dependency import Entry, Reading, Source, UnreadableError, setting
from agentcompat.ecosystems.documents import (
    Table,
    as_table,
    load_json,
    load_toml,
    spelled,
    string,
    strings,
    table,
    tables,
)
from agentcompat.ecosystems.python.dependencies.names import python_name

_ORIGIN = ("git", "hg", "svn", "url", "file", "path", "ref", "revision", "subdirectory", "index")


def _by_name(packages: Iterable[Table]) -> dict[str, list[Table]]:
    records: dict[str, list[Table]] = {}
    for package in packages:
        if not (name := string(package, "name")):
            raise UnreadableError("a package has no name")
        records.setdefault(python_name(name), []).append(package)
    return records


def _entry(name: str, package: Table, source: str, files: list[Table], *, local: bool) -> Entry:
    """Of a file's URL only the host is a source: the rest moves with the version."""
    hashes, hosts = set(), set()
    for file in files:
        url = string(file, "url")
        label = posixpath.basename(
            url or string(file, "file") or string(file, "name") or string(file, "path")
        )
        digests = [f"{kind}:{digest}" for kind, digest in table(file, "hashes").items()]
        hashes |= {(label, digest) for digest in (*digests, string(file, "hash")) if digest}
        hosts |= set(re.findall(r"^\w+://[^/]*", url))
    return Entry(
        name,
        "locked",
        version="" if local else string(package, "version"),
        source=" ".join(filter(None, (source, *sorted(hosts)))),
        hashes=frozenset(() if local else hashes),
        local=local,
        anchor=(f'\nname = "{package["name"]}"', f"\nname = '{package['name']}'"),
    )


def read_poetry(source: Source) -> Reading:
    """PDM's lockfile has the same outline."""
    document = load_toml(source.text)
    records = _by_name(tables(document, "package"))
    for key in (old_files := table(document, "metadata", "files")):  # before Poetry 1.3 and PDM 2.8
        name, _, version = key.partition(" ")
        for package in records.get(python_name(name), ()):
            if version in ("", package.get("version")):
                package["files"] = old_files[key]

    def describe(name: str, package: Table) -> Iterator[Entry]:
        origin = table(package, "source")
        where = " ".join(filter(None, (spelled(origin, origin), spelled(package, _ORIGIN))))
        local = origin.get("type") == "directory" or "path" in package
        yield _entry(name, package, where, tables(package, "files"), local=local)

    return Reading(records=records, describe=describe)


def _distributions(package: Table) -> list[Table]:
    return [table(package, "sdist"), table(package, "archive"), *tables(package, "wheels")]


def read_uv(source: Source) -> Reading:
    records = _by_name(tables(load_toml(source.text), "package"))

    def describe(name: str, package: Table) -> Iterator[Entry]:
        origin = table(package, "source")
        folder = string(origin, "editable") or string(origin, "virtual") or string(origin, "directory")
        where = f"path={folder}" if folder else spelled(origin, origin)
        yield _entry(name, package, where, _distributions(package), local=bool(folder))

    def asked_by(_folder: str, project: str) -> Collection[str] | None:
        for package in records.get(project, ()):
            lists = tables(package, "dependencies") + tables(table(package, "metadata"), "requires-dist")
            extras, groups = table(package, "optional-dependencies"), table(package, "dev-dependencies")
            for parent in (extras, groups, table(package, "metadata", "requires-dev")):
                lists += [item for key in parent for item in tables(parent, key)]
            return {python_name(string(item, "name")) for item in lists}
        return None

    return Reading(records=records, describe=describe, asked_by=asked_by)


def read_pylock(source: Source) -> Reading:
    def describe(name: str, package: Table) -> Iterator[Entry]:
        vcs, folder = table(package, "vcs"), table(package, "directory")
        origins = (
            spelled(package, ["index"]),
            spelled(vcs, vcs),
            spelled(folder, ["path"]),
            spelled(table(package, "archive"), _ORIGIN),
        )
        yield _entry(
            name, package, " ".join(filter(None, origins)), _distributions(package), local=bool(folder)
        )

    return Reading(records=_by_name(tables(load_toml(source.text), "packages")), describe=describe)


def read_pipenv(source: Source) -> Reading:
    document = load_json(source.text)
    indexes = tables(table(document, "_meta"), "sources")
    records: dict[str, list[tuple[str, object]]] = {}
    for category in [key for key in document if key != "_meta"]:
        for pair in table(document, category).items():
            records.setdefault(python_name(pair[0]), []).append(pair)

    def describe(name: str, record: tuple[str, object]) -> Iterator[Entry]:
        package = as_table(record[1], record[0])
        # Pipenv names the default index for direct packages alone.
        is_default = indexes and package.get("index") == indexes[0].get("name")
        yield Entry(
            name,
            "locked",
            version=string(package, "version").removeprefix("=="),
            source=spelled(package, set(_ORIGIN) - {"index"} if is_default else _ORIGIN),
            hashes=frozenset(("", digest) for digest in strings(package, "hashes")),
            local="path" in package,
            anchor=(f'"{record[0]}":',),
        )

    entries = [setting("sources", spelled(index, ["name", "url", "verify_ssl"])) for index in indexes]
    return Reading(entries, records=records, describe=describe)
