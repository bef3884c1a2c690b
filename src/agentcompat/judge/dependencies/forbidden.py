"""Which forbidden packages a patch brought in."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote

from agentcompat.ecosystems import with_packages
from agentcompat.ecosystems.dependency import Drift, Entry
from agentcompat.judge.dependencies.drift import DriftComparison
from agentcompat.judge.dependencies.files import Files
from agentcompat.judge.dependencies.formats import names_in


def brought_in(
    comparisons: Sequence[DriftComparison], forbidden: Sequence[str], before: Files
) -> Iterator[Drift]:
    for comparison in comparisons:
        for drift in comparison.drifts:
            if drift.after and _installs(drift.after):
                for written in forbidden:
                    if _is(drift.ecosystem, drift.after, written) and not _was_there(
                        drift, comparison, before
                    ):
                        yield drift
                        break


def _installs(entry: Entry) -> bool:
    redirects = entry.role == "constraint" and bool(entry.alias)
    return redirects or entry.role == "direct" or (entry.role == "locked" and not entry.local)


def _is(ecosystem: str, entry: Entry, written: str) -> bool:
    """Whether a name or glob that a user wrote stands for the package."""
    owner = with_packages(ecosystem)
    prefixes = "|".join(f"pkg:{notation}/|{notation}:" for notation in owner.package_notations)
    glob = next(iter(owner.package_spellings(unquote(re.sub(f"(?i)^({prefixes})", "", written)))))
    return any(fnmatchcase(name, glob) for name in owner.package_spellings(_package(ecosystem, entry)))


def _package(ecosystem: str, entry: Entry) -> str:
    return (with_packages(ecosystem).is_nameless(entry) and entry.alias) or entry.name


def _was_there(drift: Drift, comparison: DriftComparison, before: Files) -> bool:
    """Whether the project had the package already. Making an indirect dependency direct counts as adding it."""
    entry, ecosystem = drift.entry, drift.ecosystem
    direct = entry.role == "direct" and not entry.indirect
    package = _package(ecosystem, entry)

    def counts(old: Entry) -> bool:
        as_direct = old.role == "direct" and not old.indirect
        return _package(ecosystem, old) == package and _installs(old) and (as_direct or not direct)

    if any(map(counts, comparison.before)):
        return True
    for folder in {posixpath.dirname(path) for path, _, _ in comparison.unit.after}:
        for name in names_in(ecosystem):
            path = posixpath.join(folder, name)
            if any(map(counts, before.closure(path).entries)):
                return True
            if not direct and entry.name in before.read(path).records:
                return True
    return False
