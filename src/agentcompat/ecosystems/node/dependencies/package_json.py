"""package.json, and pnpm's workspace file with its catalogs and overrides."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, partial

from agentcompat.ecosystems.dependency import SHARED, Entry, Reading, Role, Source, setting
from agentcompat.ecosystems.documents import (
    Table,
    load_json,
    load_yaml,
    string,
    strings,
    table,
)
from agentcompat.git.tree import folders_above

SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_LOCAL = ("workspace:", "file:", "link:", "portal:", "./", "../")


def split_name(text: str) -> tuple[str, str]:
    """ "@scope/name@range" as a name and a range."""
    name, _, rest = text[1:].partition("@")
    return text[:1] + name, rest


def _entry(key: str, wanted: str, role: Role, group: str, *anchor: str) -> Entry:
    name, wanted = key, " ".join(wanted.split())
    if wanted.startswith("npm:"):
        wanted = wanted.removeprefix("npm:")
        if not re.match(r"[\^~<>=*]|\d[\d.x]*($|[-+ ]\S*\d)", wanted):
            name, wanted = split_name(wanted)
    is_source = ":" in wanted or "/" in wanted or wanted.endswith(".tgz")
    return Entry(
        name,
        role,
        group,
        version="" if is_source or wanted == "*" else wanted,
        source="workspace:" if wanted.startswith("workspace:") else wanted if is_source else "",
        alias="" if name == key else key,
        local=wanted.startswith(_LOCAL),
        anchor=anchor,
    )


def read(source: Source) -> Reading:
    document = load_json(source.text)
    catalogs = cache(partial(_catalogs_above, source))
    entries = []
    for section in SECTIONS:
        packages = table(document, section)
        for key in (key for key in packages if not key.startswith("//")):
            wanted = string(packages, key)
            if wanted.startswith("catalog:"):
                catalog = table(catalogs(), wanted.removeprefix("catalog:") or "default")
                wanted = string(catalog, key) or wanted
            group = "" if section == "dependencies" else section
            entries.append(_entry(key, wanted, "direct", group, f'"{section}"', f'"{key}"'))
    entries += [*_overrides(table(document, "overrides")), *_overrides(table(document, "resolutions"))]
    entries += _pnpm_settings(table(document, "pnpm"))
    workspaces = document.get("workspaces")
    members = (
        strings(workspaces, "packages") if isinstance(workspaces, dict) else strings(document, "workspaces")
    )
    return Reading(entries, project=str(document.get("name", "")), members=members)


def _overrides(overrides: Table, within: str = "") -> Iterator[Entry]:
    for key, value in overrides.items():
        selector = within if key == "." else f"{within}>{key}" if within else key
        if isinstance(value, dict):
            yield from _overrides(value, selector)
        elif not key.startswith("//"):
            name = _overridden_name(selector)
            entry = _entry(
                name, string(overrides, key), "constraint", "override", "overrides", '"resolutions"', key
            )
            yield entry._replace(marker="" if selector == name else selector)


def _overridden_name(selector: str) -> str:
    """The last package of "a>b@1", "a/@scope/b" or "**/b"."""
    last = re.split(r">(?=[@A-Za-z])", selector)[-1]
    names = re.findall(r"(?:^|/)((?:@[^/@]+/)?[^/@]+)(?:@[^/]*)?", last)
    return str(names[-1]) if names else selector


def _pnpm_settings(settings: Table) -> Iterator[Entry]:
    yield from _overrides(table(settings, "overrides"))
    for key, patch in table(settings, "patchedDependencies").items():
        anchor = ("patchedDependencies", key)
        yield Entry(split_name(key)[0], "constraint", "patch", source=f"patch:{patch}", anchor=anchor)
    for scope, url in table(settings, "registries").items():
        yield setting(f"registries.{scope}", url)
    if "registry" in settings:
        yield setting("registry", settings["registry"])


def _catalogs(document: Table) -> Table:
    return {"default": table(document, "catalog"), **table(document, "catalogs")}


def _catalogs_above(source: Source) -> Table:
    for folder in folders_above(source.path):
        if (text := source.other(posixpath.join(folder, "pnpm-workspace.yaml"))) is not None:
            return _catalogs(next(iter(load_yaml(text)), {}))
    return {}


def read_pnpm_workspace(source: Source) -> Reading:
    document = next(iter(load_yaml(source.text)), {})
    entries = list(_pnpm_settings(document))
    for name in (catalogs := _catalogs(document)):
        for key in (catalog := table(catalogs, name)):
            entry = _entry(key, string(catalog, key), "direct", SHARED, "catalog", "catalogs", key)
            entries.append(entry._replace(marker="" if name == "default" else f"catalog:{name}"))
    return Reading(entries, members=strings(document, "packages"))
