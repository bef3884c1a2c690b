"""Whether each project's lockfile followed the changes to its manifest."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from agentcompat.config.globs import matches
from agentcompat.ecosystems import with_packages
from agentcompat.ecosystems.dependency import (
    BUILD,
    SHARED,
    Drift,
    Entry,
    Reading,
    UnreadableError,
)
from agentcompat.git.tree import folders_above
from agentcompat.judge.dependencies.drift import DriftComparison
from agentcompat.judge.dependencies.files import Files
from agentcompat.judge.dependencies.formats import BY_NAME, LISTS, format_or_list, is_list


def workspace_root(manifest: str, files: Files) -> str | None:
    """The folder above whose workspace has this manifest's project as a member."""
    folder, *above = folders_above(manifest)
    for root in above:
        for name in format_or_list(manifest).workspace:
            globs = files.read(posixpath.join(root, name)).members
            relative = posixpath.relpath(folder, root or ".")
            covering = [glob for glob in globs if _covers(glob.lstrip("!"), relative)]
            if covering and not any(glob.startswith("!") for glob in covering):
                return root
    return None


def _covers(glob: str, folder: str) -> bool:
    from wcmatch import glob as wildcards

    glob = posixpath.normpath(glob)
    flags = wildcards.GLOBSTAR | (wildcards.BRACE if glob.count("{") == 1 and ".." not in glob else 0)
    return wildcards.globmatch(f"{folder}/", glob, flags=flags, limit=0)


@dataclass
class Lockfiles:
    before: Files
    after: Files
    globs: Sequence[str]
    """The lockfiles that the rules name, if they name any."""

    def stale(self, comparison: DriftComparison) -> Iterator[tuple[Entry, str]]:
        """Each changed dependency that a lockfile does not reflect, with the reason."""
        if comparison.unit.format.kind != "manifest":
            return
        drifts = [drift for drift in comparison.drifts if _needs_lock(drift)]
        roots = [path for path, _, _ in comparison.unit.after]
        for drift in drifts if roots else ():
            manifest = drift.entry.file if drift.entry.file in roots else roots[0]
            for lock in self._paired(manifest):
                try:
                    reason = self._objection(drift, manifest, lock, comparison.after)
                except UnreadableError as error:
                    reason = f"cannot be read: {error}"
                if reason:
                    yield drift.entry, f"{lock} {reason}"

    def _paired(self, manifest: str) -> list[str]:
        folder, name = posixpath.split(manifest)
        names = LISTS.lockfiles_of(name) if is_list(manifest) else format_or_list(manifest).lockfiles
        found = self._existing(folder, names)
        if not found and (root := workspace_root(manifest, self.after)) is not None:
            found = self._existing(root, names)
        if not self.globs:
            return found
        return [lock for lock in found if matches(lock, self.globs)] or self._named_for(manifest)

    def _existing(self, folder: str, names: Sequence[str]) -> list[str]:
        """The lockfiles in this folder. A deleted one counts, unless another took its place."""
        paths = [posixpath.join(folder, name) for name in names]
        self.after.fetch(paths)
        self.before.fetch(paths)
        return list(filter(self.after.get, paths)) or list(filter(self.before.get, paths))

    @cached_property
    def _named(self) -> list[str]:
        literal = [glob for glob in self.globs if not re.search(r"[*?\[{]", glob)]
        paths = {*self.before.tree.paths(), *self.after.tree.paths()}
        found = {path for path in paths if matches(path, self.globs)}
        return sorted(found | {glob for glob in literal if not any(matches(path, [glob]) for path in found)})

    def _named_for(self, manifest: str) -> list[str]:
        """For lockfiles that the rules name in unusual places: the nearest ones that no other project owns."""
        ecosystem = format_or_list(manifest).ecosystem
        name = posixpath.basename(manifest)
        free = [
            lock
            for lock in self._named
            if lock != manifest and format_or_list(lock).ecosystem == ecosystem
            if (owner := posixpath.join(posixpath.dirname(lock), name)) == manifest
            or not self.after.get(owner)
        ]
        for folder in folders_above(manifest):
            if near := [lock for lock in free if not folder or lock.startswith(f"{folder}/")]:
                return near
        return []

    def _objection(self, drift: Drift, manifest: str, lock: str, stated: Sequence[Entry]) -> str | None:
        if self.after.get(lock) is None:
            return "was deleted" if self.before.get(lock) else "does not exist"
        reading = self.after.read(lock)
        if reading.broken:
            return f"cannot be read (line {reading.faults[0].line}: {reading.faults[0].message})"
        if format_or_list(lock).mirrors_manifest and self._unchanged(lock):
            return "did not change"
        entry = drift.entry
        if entry.role != "direct" or entry.group == SHARED:  # these bind a package only if something needs it
            binds = drift.after and entry.group != "override"
            return _out_of_range(drift, _locked(reading, entry.name)) if binds else None
        reason = self._disagreement(drift, manifest, lock, stated)
        return None if reason and self._is_own(entry, manifest) else reason

    def _unchanged(self, lock: str) -> bool:
        return self.before.text(lock) == self.after.text(lock)

    def _disagreement(self, drift: Drift, manifest: str, lock: str, stated: Sequence[Entry]) -> str | None:
        entry, reading = drift.entry, self.after.read(lock)
        if not entry.local and self._unchanged(lock) and self._must_change(drift, lock, stated):
            return "did not change"
        folder = posixpath.relpath(posixpath.dirname(manifest) or ".", posixpath.dirname(lock) or ".")
        asked = reading.asked_by(folder, self.after.read(manifest).project)
        listed = asked is not None and (entry.alias in asked or entry.name in asked)
        if not drift.after:
            keys = {other.name for other in stated} | {other.alias for other in stated if other.alias}
            return "still lists it" if listed and keys.isdisjoint((entry.name, entry.alias)) else None
        owner = with_packages(drift.ecosystem)
        if owner.is_nameless(entry):
            return None  # it is locked under a name that only the package knows
        if asked is not None and not listed:
            return "does not list it"
        if entry.local or self._overridden(entry, lock, stated):
            return None
        if locked := _locked(reading, entry.name):
            return _out_of_range(drift, locked)
        excluded = owner.may_stay_unlocked(entry) and not self._unchanged(lock)
        return None if excluded else "does not list it"

    def _is_own(self, entry: Entry, manifest: str) -> bool:
        """Whether it is the project itself, or a fellow member that is linked and not locked."""
        if entry.name == self.after.read(manifest).project:
            return True
        return format_or_list(manifest).links_members and entry.name in self._members

    @cached_property
    def _members(self) -> set[str]:
        names = tuple(f"/{name}" for name, known in BY_NAME.items() if known.links_members)
        paths = [path for path in self.after.tree.paths() if path.endswith(names)]
        members = [path for path in paths if workspace_root(path, self.after) is not None]
        self.after.fetch(members)
        return {self.after.read(path).project for path in members}

    def _must_change(self, drift: Drift, lock: str, stated: Sequence[Entry]) -> bool:
        entry, reading = drift.entry, self.after.read(lock)
        if not drift.after:
            still_wanted = any(other.name == entry.name for other in stated)
            return not (still_wanted or entry.indirect or reading.may_keep(entry))
        return not reading.has_range(entry) if reading.has_range else drift.kind == "source"

    def _overridden(self, entry: Entry, lock: str, stated: Sequence[Entry]) -> bool:
        folder = posixpath.dirname(lock)
        names = format_or_list(entry.file).workspace
        above = [other for name in names for other in self.after.read(posixpath.join(folder, name)).entries]
        return any(
            other.group == "override" and entry.name in (other.name, other.alias)
            for other in (*stated, *above)
        )


def _locked(lock: Reading, name: str) -> list[Entry]:
    return lock.locked(name) or [entry for entry in lock.entries if entry.name == name]


def _out_of_range(drift: Drift, locked: Sequence[Entry]) -> str | None:
    wanted = drift.entry.version
    admits = with_packages(drift.ecosystem).admits
    if wanted and locked and not any(not entry.version or admits(wanted, entry.version) for entry in locked):
        return f"has no version within {wanted}"
    return None


def _needs_lock(drift: Drift) -> bool:
    unlocked = (BUILD, *format_or_list(drift.entry.file).unlocked_groups)
    return drift.entry.role != "setting" and drift.entry.group.partition(":")[0] not in unlocked
