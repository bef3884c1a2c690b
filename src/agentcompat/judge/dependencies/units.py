"""Find the dependency files that a patch changed, and group those that must be compared as one."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agentcompat.config.rules import Rules
from agentcompat.ecosystems.dependency import Format, Role, beside
from agentcompat.judge.dependencies.files import Files, decoded
from agentcompat.judge.dependencies.formats import (
    BY_NAME,
    LISTS,
    format_of,
    format_or_list,
    is_fixture,
    is_list,
)

Use = tuple[str, Role, str]
"""A file, with the role and the group that its packages take."""

_GLANCED_BYTES = 64 * 1024


@dataclass
class Unit:
    """Files among which a line may move without drift."""

    format: Format
    before: list[Use] = field(default_factory=list)
    after: list[Use] = field(default_factory=list)


def changed_uses(paths: Sequence[str], before: Files, after: Files, rules: Rules) -> list[Use]:
    """The changed dependency files, and those whose meaning changed with them."""
    declared: dict[str, Role] = {
        manifest.path: "constraint" if manifest.role == "constraint" else "direct"
        for manifest in rules.dependency_manifests
    }
    before.fetch(paths)
    uses: list[Use] = []
    unsure = []
    for path in paths:
        known = format_of(path)
        if path in declared:
            uses.append((path, declared[path], ""))
        elif known and (not is_list(path) or (LISTS.is_named(path) and not is_fixture(path))):
            uses.append((path, _role_by_name(path), ""))
            uses += [(heir, "direct", "") for heir in _heirs(path, before, after)]
        elif known or _looks_like_a_list(path, before, after):
            unsure.append(path)
    if unsure:
        included = included_files(after, declared)
        for path in unsure:
            by_name = [(path, _role_by_name(path), "")] if format_of(path) else []
            uses += included.get(path) or by_name
    return list(dict.fromkeys(uses))


def _role_by_name(path: str) -> Role:
    return LISTS.role_of(path) if is_list(path) else "direct"


def _heirs(path: str, before: Files, after: Files) -> list[str]:
    """The manifests that inherit settings which the patch changed in this one."""
    if format_or_list(path).kind != "manifest" or before.read(path).inherited == after.read(path).inherited:
        return []
    heirs = list(after.read(path).heirs)
    for heir in heirs:
        heirs += [further for further in after.read(heir).heirs if further not in heirs]
    return heirs


def _looks_like_a_list(path: str, before: Files, after: Files) -> bool:
    """A quick look at the text, which spares most patches the search for a manifest that includes the file."""
    for files in (after, before):
        file = files.get(path)
        if file and LISTS.resembles(decoded(file.content[:_GLANCED_BYTES])):
            return True
    return False


def included_files(files: Files, declared: Mapping[str, Role]) -> dict[str, list[Use]]:
    """How the tree's manifests use each plain list that they take in."""
    endings = (*LISTS.suffixes, *(name for name, known in BY_NAME.items() if known.shares_list))
    roots = {
        path: _role_by_name(path)
        for path in files.tree.paths()
        if path.endswith(endings) and format_of(path) and not is_fixture(path)
    }
    files.fetch(roots)
    uses = defaultdict(list)
    for root, role in {**roots, **declared}.items():
        if LISTS.may_include(files.text(root) or "") or files.resolved(root) != root:
            for use in sorted(files.closure(root, role).reached):
                if use[0] != root:
                    uses[use[0]].append(use)
    return uses


def units_of(uses: Sequence[Use], renames: Mapping[str, str], before: Files, after: Files) -> list[Unit]:
    units: dict[tuple[object, ...], Unit] = {}
    roots = _roots(uses, before, after)
    moved = {**_moved([path for path, _, _ in roots], before, after), **renames}
    renamed = {*moved, *moved.values()}
    for use in roots:
        path = use[0]
        file_format = format_or_list(path)
        home = moved.get(path, path)
        # A project's own metadata is one list, and a file that comes or goes may hand its lines to another.
        pooled = format_or_list(home).shares_list or (
            path not in renamed and not (before.get(path) and after.get(path))
        )
        place = (posixpath.dirname(home), None) if pooled else (home,)
        unit = units.setdefault((file_format.ecosystem, file_format.kind, *place), Unit(file_format))
        unit.before += _standing_for(use, before, after)
        unit.after += _standing_for(use, after, before)
    return list(units.values())


def _roots(uses: Sequence[Use], before: Files, after: Files) -> list[Use]:
    """The changed files that no other changed file takes in."""
    reach = {
        use: {(path, role) for files in (before, after) for path, role, _ in files.closure(*use).reached}
        for use in uses
        if format_or_list(use[0]).ecosystem == LISTS.format.ecosystem
    }
    covered: set[tuple[str, Role]] = set()
    roots = []
    for use in sorted(uses, key=lambda use: -len(reach.get(use, ()))):
        if use[:2] not in covered:
            roots.append(use)
            covered |= reach.get(use, set())
    return roots


def _moved(paths: Sequence[str], before: Files, after: Files) -> dict[str, str]:
    """Moves that git does not call renames, since a small file changed too much: new path to old."""
    gone: dict[str, list[str]] = defaultdict(list)
    come: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        if not is_fixture(path) and not (before.get(path) and after.get(path)):
            (come if after.get(path) else gone)[posixpath.basename(path)].append(path)
    return {new[0]: gone[name][0] for name, new in come.items() if len(new) == len(gone[name]) == 1}


def _standing_for(use: Use, files: Files, other: Files) -> list[Use]:
    """The file itself.

    If it is absent on this side, the files that it includes on the other, whose packages are not new.
    """
    path, _, group = use
    if files.get(path):
        return [use]
    return [
        (target, include.role, include.group or group)
        for include in other.read(path).includes
        if files.get(target := beside(path, include.written))
    ]
