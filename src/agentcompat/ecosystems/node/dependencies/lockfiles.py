"""The lockfiles of npm, pnpm and Yarn."""

import re
from collections.abc import Collection, Iterator

from agentcompat.ecosystems.dependency import Entry, Reading, Source, UnreadableError
from agentcompat.ecosystems.documents import (
    Table,
    as_table,
    load_json,
    load_yaml,
    spelled,
    string,
    table,
)
from agentcompat.ecosystems.node.dependencies.package_json import SECTIONS, split_name

_PNPM_PACKAGE = re.compile(r"""['"]?/?((?:@[^/@\s]+/)?[^/@\s]+)[/@]([^\s('"]*)""")
_YARN_FIELD = re.compile(r'  "?([\w-]+)"?(?::? +"?(.*?)"?|:)')


def _entry(name: str, version: str, url: str, integrity: str, *anchor: str) -> Entry:
    """A registry's own address for this very release counts as that registry, so it stays put in a bump."""
    address, _, fragment = url.partition("#")
    registry, found, tarball = address.replace("%2f", "/").replace("%2F", "/").rpartition(f"/{name}/-/")
    release = f"{name.rpartition('/')[2]}-{version}.tgz"
    hashes = {(digest.partition("-")[0] if "-" in digest else "", digest) for digest in integrity.split()}
    if found and tarball.partition("?")[0] in (release, f"{name}-{version}.tgz"):
        url = registry
        hashes |= {("sha1", fragment)} if fragment else set()
    elif f"/download/{name}/{version}/" in address:  # GitHub's layout
        url = address.partition("/download/")[0]
    return Entry(name, "locked", version=version, source=url, hashes=frozenset(hashes), anchor=anchor)


def _local(name: str, folder: str, *anchor: str) -> Entry:
    return Entry(name, "locked", source=f"path={folder}", local=True, anchor=anchor)


def _asked(project: Table) -> Collection[str]:
    return {name for section in SECTIONS for name in table(project, section)}


def read_npm(source: Source) -> Reading:
    document = load_json(source.text)
    packages = table(document, "packages") or dict(_nested(document))
    records: dict[str, list[tuple[str, Table]]] = {}
    for record in packages.items():
        _, installed, key = record[0].rpartition("node_modules/")
        if installed:
            package = record[1]
            named = type(package) is not dict or "name" in package
            records.setdefault(string(as_table(package, key), "name") if named else key, []).append(record)

    def asked_by(folder: str, _project: str) -> Collection[str] | None:
        return _asked(table(packages, "" if folder == "." else folder)) if "" in packages else None

    return Reading(records=records, describe=_describe_npm, asked_by=asked_by)


def _nested(parent: Table, prefix: str = "") -> Iterator[tuple[str, Table]]:
    """The packages of a version 1 lockfile, as later versions hold them."""
    for key in (packages := table(parent, "dependencies")):
        package, path = dict(table(packages, key)), f"{prefix}node_modules/{key}"
        version = string(package, "version")
        if version.startswith("npm:"):
            package["name"], package["version"] = split_name(version.removeprefix("npm:"))
        elif ":" in version:
            package |= {
                "version": "",
                "resolved": version.removeprefix("file:"),
                "link": version[:5] == "file:",
            }
        yield from _nested(package, f"{path}/")
        yield path, {**package, "dependencies": None, "lockfileVersion": 1}


def _describe_npm(name: str, record: tuple[str, Table]) -> Iterator[Entry]:
    path, package = record
    key = path.rpartition("node_modules/")[2]
    anchor = (f'"{path}":',) if "lockfileVersion" not in package else (f'"{key}": {{',)
    url = str(package.get("resolved") or "")
    if package.get("link"):
        yield _local(name, url, *anchor)
    else:
        entry = _entry(name, string(package, "version"), url, string(package, "integrity"), *anchor)
        yield entry._replace(alias="" if key == name else key)


def read_pnpm(source: Source) -> Reading:
    """YAML is slow to parse, so the packages are cut apart as text, and parsed where they differ."""
    records: dict[str, list[str | tuple[str, Table]]] = {}
    rest = []
    for section in re.split(r"\n(?=[^\s#])", source.text):
        heading, _, body = section.partition("\n")
        if heading in ("packages:", "snapshots:") and re.match(r"\n*  [^\s#]", body):
            rest.append("\n" * section.count("\n"))
            blocks = re.split(r"\n  (?=[^\s#:])", f"\n{body}")[1:] if heading == "packages:" else []
            for block in blocks:
                records.setdefault(_pnpm_name(block), []).append(block.rstrip())
        else:
            rest.append(section)
    documents = load_yaml("\n".join(rest))
    for document in documents:
        for key in (packages := table(document, "packages")):
            package = table(packages, key)
            records.setdefault(string(package, "name") or _pnpm_name(key), []).append((key, package))

    def asked_by(folder: str, _project: str) -> Collection[str] | None:
        projects = (table(doc, "importers", folder) if "importers" in doc else doc for doc in documents)
        return {name for project in projects for name in _asked(project)}

    return Reading(records=records, describe=_describe_pnpm, asked_by=asked_by)


def _pnpm_name(block: str) -> str:
    if "\n    name: " in block:
        return block.partition("\n    name: ")[2].partition("\n")[0].strip("'\" ")
    found = _PNPM_PACKAGE.match(block.removeprefix("? "))
    return found[1] if found else block.partition(":")[0]


def _describe_pnpm(name: str, record: str | tuple[str, Table]) -> Iterator[Entry]:
    try:
        packages = load_yaml(f"  {record}")[0] if isinstance(record, str) else dict([record])
    except UnreadableError as error:
        raise UnreadableError(str(error), near=str(record).partition("\n")[0]) from error
    for key in packages:
        package = table(packages, key)
        resolution = table(package, "resolution")
        found = _PNPM_PACKAGE.match(key)
        version = string(package, "version") or (found[2].partition("_")[0] if found else "")
        if "directory" in resolution:
            yield _local(name, string(resolution, "directory"), key)
        else:
            url = string(resolution, "tarball") or spelled(resolution, ["repo", "commit", "path"])
            yield _entry(name, version, url, string(resolution, "integrity"), "\npackages:", key)


def read_yarn(source: Source) -> Reading:
    """Classic Yarn's own syntax and Berry's YAML differ only in a colon after each key."""
    records: dict[str, list[str]] = {}
    name = ""
    for block in re.split(r"\n(?=[^\s#])", f"\n{source.text}")[1:]:
        heading = block[: block.find("\n")] if "\n" in block else block
        if heading.startswith("__metadata"):
            continue
        if not (heading.rstrip().endswith(":") or heading.startswith("? ")):
            if heading.startswith(":") and records:  # the value of a key too long for one line
                records[name][-1] += "\n " + block[1:]
                continue
            raise UnreadableError("expected a package's ranges and a colon", near=heading)
        name, wanted = split_name(heading.lstrip('?" '))
        if "\n  resolution: " in block:
            name = split_name(block.partition("\n  resolution: ")[2].partition("\n")[0].strip('" '))[0]
        elif alias := re.match(r'npm:(@?[^@",:]+)', wanted):
            name = alias[1]
        records.setdefault(name, []).append(block.rstrip())

    def is_needed_by_others(entry: Entry) -> bool:
        return bool(re.search(rf'(?m)^    "?{re.escape(entry.alias or entry.name)}"?[: ]', source.text))

    def has_range(entry: Entry) -> bool:
        key, asked = re.escape(entry.alias or entry.name), re.escape(entry.source or entry.version)
        return bool(re.search(rf'{key}@(npm:)?{asked}[",:]', source.text))

    return Reading(
        records=records, describe=_describe_yarn, may_keep=is_needed_by_others, has_range=has_range
    )


def _describe_yarn(name: str, block: str) -> list[Entry]:
    heading, *lines = block.split("\n")
    fields = {}
    for line in lines:
        if found := _YARN_FIELD.fullmatch(line.rstrip()):
            fields[found[1]] = found[2] or ""
        elif line.strip() and not line.startswith("    ") and not line.lstrip().startswith("#"):
            raise UnreadableError("expected a field and its value", near=line)
    if "version" not in fields:
        raise UnreadableError("a package has no version", near=heading)
    key, wanted = split_name(heading.lstrip('?" '))
    version, url = fields["version"], fields.get("resolved", "")
    if "resolution" in fields:
        wanted = split_name(fields["resolution"])[1]
        url = "" if wanted == f"npm:{version}" else wanted
        if re.search(r"#.*builtin<", wanted):  # Yarn's own fix for the entry beside this one
            return []
    if wanted.startswith(("workspace:", "link:", "portal:", "file:")) and "resolved" not in fields:
        return [_local(name, wanted.rstrip('":').partition(":")[2], heading)]
    entry = _entry(name, version, url, fields.get("integrity") or fields.get("checksum", ""), heading)
    return [entry._replace(alias="" if key == name else key)]
