"""Turn the comparisons of a patch's dependency files into what is reported."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from agentcompat.common.errors import Problem
from agentcompat.config.rules import Rules
from agentcompat.ecosystems.dependency import Drift, Entry, beside, masked
from agentcompat.judge.dependencies.drift import DriftComparison, compare_unit, reconcile
from agentcompat.judge.dependencies.files import Files
from agentcompat.judge.dependencies.forbidden import brought_in
from agentcompat.judge.dependencies.formats import is_fixture, is_list
from agentcompat.judge.dependencies.lockfiles import Lockfiles, workspace_root
from agentcompat.judge.dependencies.units import Use, included_files, units_of
from agentcompat.records.dependency import DependencyChange

# Each line is found by a search, which would be slow for every package of a huge new lockfile.
_MOST_SEARCHED_PER_FILE = 200_000_000


class DependencyFindings:
    def __init__(
        self, uses: Sequence[Use], renames: Mapping[str, str], before: Files, after: Files, rules: Rules
    ) -> None:
        self._before, self._after, self._rules = before, after, rules
        self._all = [compare_unit(unit, before, after) for unit in units_of(uses, renames, before, after)]
        self._real = [comparison for comparison in self._all if not self._is_fixture(comparison)]
        reconcile(self._real, self._own_packages())
        self._records: dict[Drift, DependencyChange] = {}
        self._searched: Counter[str] = Counter()

    def _is_fixture(self, comparison: DriftComparison) -> bool:
        """Whether these files are only test data. They are not if the rules or a real manifest refer to them."""
        paths = [path for path, _, _ in comparison.unit.before + comparison.unit.after]
        if not all(map(is_fixture, paths)):
            return False
        led_to = {manifest.path for manifest in self._rules.dependency_manifests}
        led_to |= {
            beside(entry.file, entry.source.partition(":")[2] or entry.source)
            for other in self._all
            for entry in other.after
            if entry.local and not is_fixture(entry.file)
        }
        return not any(
            {path, posixpath.dirname(path)} & led_to or self._is_used(path) for path in dict.fromkeys(paths)
        )

    def _is_used(self, path: str) -> bool:
        if is_list(path):
            return path in self._included
        root = workspace_root(path, self._after)
        return root is not None and not is_fixture(f"{root}/")

    @cached_property
    def _included(self) -> Mapping[str, list[Use]]:
        return included_files(self._after, {})

    def _own_packages(self) -> set[tuple[str, str]]:
        """The packages that the changed manifests define, both before and after."""
        return {
            (comparison.unit.format.ecosystem, name)
            for comparison in self._real
            for name in _projects(comparison.unit.before, self._before)
            & _projects(comparison.unit.after, self._after)
        }

    def changes(self) -> tuple[DependencyChange, ...]:
        return self._recorded(drift for comparison in self._all for drift in comparison.drifts)

    def judged(self) -> tuple[DependencyChange, ...]:
        return self._recorded(
            drift
            for comparison in self._real
            for drift in comparison.drifts
            if not (drift.entry.role == "locked" and drift.entry.local and drift.kind != "source")
        )

    def forbidden(self) -> tuple[DependencyChange, ...]:
        return self._recorded(brought_in(self._real, self._rules.forbidden_dependencies, self._before))

    def affects_setup(self) -> bool:
        return any(
            comparison.drifts
            or comparison.options_changed
            or comparison.repaired
            or any(fault.installable for fault in comparison.faults)
            for comparison in self._real
        )

    def unreadable(self) -> tuple[Problem, ...]:
        faults = (fault for comparison in self._real for fault in comparison.faults)
        return tuple(
            dict.fromkeys(Problem(fault.file, fault.line, masked(fault.message)) for fault in faults)
        )

    def repaired(self) -> tuple[str, ...]:
        return tuple(path for comparison in self._real for path in comparison.repaired)

    def stale_lockfiles(self) -> tuple[Problem, ...]:
        drift = self._rules.dependency_drift
        if not drift.lockfiles_must_be_updated_for_dependency_changes:
            return ()
        lockfiles = Lockfiles(self._before, self._after, drift.lockfiles)
        problems = (
            Problem(
                entry.file,
                self._line(entry) if entry in comparison.after else None,
                f"{masked(entry.name)} changed, but {reason}",
            )
            for comparison in self._real
            for entry, reason in lockfiles.stale(comparison)
        )
        return tuple(dict.fromkeys(problems))

    def _recorded(self, drifts: Iterable[Drift]) -> tuple[DependencyChange, ...]:
        records = dict.fromkeys(map(self._record, drifts))
        return tuple(sorted(records, key=lambda record: (not record.direct, record.file, record.name)))

    def _record(self, drift: Drift) -> DependencyChange:
        if drift not in self._records:
            entry = drift.entry
            demoted = drift.before is not None and drift.kind == "removed" and not drift.before.indirect
            self._records[drift] = DependencyChange(
                name=masked(entry.name),
                ecosystem=drift.ecosystem,
                kind=drift.kind,
                direct=entry.role == "setting"
                or (entry.role == "direct" and (demoted or not entry.indirect)),
                file=entry.file,
                line=self._line(entry) if drift.after else None,
                alias=entry.alias or None,
                group=entry.group or ("constraint" if entry.role == "constraint" else None),
                before=_shown(drift, drift.before, drift.after),
                after=_shown(drift, drift.after, drift.before),
            )
        return self._records[drift]

    def _line(self, entry: Entry) -> int | None:
        if entry.line or self._searched[entry.file] > _MOST_SEARCHED_PER_FILE:
            return entry.line
        self._searched[entry.file] += len(self._after.text(entry.file) or "")
        return self._after.line_of(entry.file, entry.anchor)


def _projects(uses: Sequence[Use], files: Files) -> set[str]:
    return {files.read(path).project for path, _, _ in uses}


def _shown(drift: Drift, entry: Entry | None, other: Entry | None) -> str | None:
    """One side of a change, in words that differ from the other side's."""
    if entry is None:
        return None
    source = entry.source if drift.kind == "source" or entry.role != "locked" else ""
    parts = [
        entry.name if other and entry.name not in (other.name, source) else "",
        f"[{','.join(sorted(entry.extras))}]" if entry.extras else "",
        entry.version,
        source,
        f"; {entry.marker}" if entry.marker else "",
        "(indirect)" if entry.indirect else "",
    ]
    if drift.kind == "source" and other and (other.name, other.source) == (entry.name, entry.source):
        parts += sorted(digest for _, digest in entry.hashes - other.hashes)[:1]
    return masked(" ".join(filter(None, parts))) or None
