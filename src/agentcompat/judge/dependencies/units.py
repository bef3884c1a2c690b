"""Find the dependency files that a patch changed, and group those that must be compared as one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from agentcompat.config.rules import Rules
from agentcompat.ecosystems.dependency import Format, Role, beside
from agentcompat.ecosystems.python.dependencies.names import has_pip_name
from agentcompat.judge.dependencies.files import Files, decoded
from agentcompat.judge.dependencies.formats import PIP, format_of, is_fixture

Use = tuple[str, Role, str]
"""A file, with the role and the group that its packages take."""

_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_STATEMENT = re.compile(r"^[ \t]*+([^#\s].{0,200})", re.MULTILINE)
_PIP_STATEMENT = re.compile(
    r"--?[a-z]|\.(\.?/|\[|$)|[\w+]+://"
    r"|[A-Za-z0-9][\w./-]*+(\[[\w ,.-]*\])?\s*+($|[@#\\]|;\s*\S|--|\(?([=~!]=|[<>]))"
)
_GLANCED_BYTES = 64 * 1024
_GLANCED_STATEMENTS = 3
_MAY_INCLUDE = re.compile(r"^[ \t]*+(-[rc]|--(req|con))|\bfiles?\s*+[:=]|\.(txt|in)['\"]", re.MULTILINE)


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
        elif known and (known is not PIP or (has_pip_name(path) and not is_fixture(path))):
            uses.append((path, _role_by_name(path), ""))
            uses += [(heir, "direct", "") for heir in _heirs(path, before, after)]
        elif known or _looks_like_pip(path, before, after):
            unsure.append(path)
    if unsure:
        included = included_files(after, declared)
        for path in unsure:
            by_name = [(path, _role_by_name(path), "")] if format_of(path) else []
            uses += included.get(path) or by_name
    return list(dict.fromkeys(uses))


def _role_by_name(path: str) -> Role:
    return "constraint" if "constraint" in "/".join(path.lower().split("/")[-2:]) and _pip(path) else "direct"


def _pip(path: str) -> bool:
    return format_of(path) in (PIP, None)


def _heirs(path: str, before: Files, after: Files) -> list[str]:
    if not path.endswith("pom.xml") or before.read(path).inherited == after.read(path).inherited:
        return []
    heirs = list(after.read(path).heirs)
    for heir in heirs:
        heirs += [further for further in after.read(heir).heirs if further not in heirs]
    return heirs


def _looks_like_pip(path: str, before: Files, after: Files) -> bool:
    """A glance that spares most patches the search for a file's includer."""
    for files in (after, before):
        file = files.get(path)
        text = decoded(file.content[:_GLANCED_BYTES]) if file else ""
        statements = [found[1] for found in islice(_STATEMENT.finditer(text), _GLANCED_STATEMENTS)]
        if statements and all(map(_PIP_STATEMENT.match, statements)):
            return True
    return False


def included_files(files: Files, declared: Mapping[str, Role]) -> dict[str, list[Use]]:
    """How the tree's Python manifests use each file that they take in."""
    endings = (".txt", ".in", ".pip", *_PROJECT_FILES)
    roots = {
        path: _role_by_name(path)
        for path in files.tree.paths()
        if path.endswith(endings) and format_of(path) and not is_fixture(path)
    }
    files.fetch(roots)
    uses = defaultdict(list)
    for root, role in {**roots, **declared}.items():
        if _MAY_INCLUDE.search(files.text(root) or "") or files.resolved(root) != root:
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
        file_format = format_of(path) or PIP
        home = moved.get(path, path)
        # A project's own metadata is one list, and a file that comes or goes may hand its lines to another.
        pooled = home.endswith(_PROJECT_FILES) or (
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
        if (format_of(use[0]) or PIP).ecosystem == "python"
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
    """The file itself; or, where it is absent, what it includes on the other side, which is no news."""
    path, _, group = use
    if files.get(path):
        return [use]
    return [
        (target, include.role, include.group or group)
        for include in other.read(path).includes
        if files.get(target := beside(path, include.written))
    ]
