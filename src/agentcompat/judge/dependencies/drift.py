"""What changed in each group of files, and what of that only follows from another change."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agentcompat.ecosystems.dependency import SHARED, Drift, Entry, Fault, Reading, UnreadableError
from agentcompat.judge.dependencies.compare import compare, meaning
from agentcompat.judge.dependencies.files import Closure, Files
from agentcompat.judge.dependencies.units import Unit, Use


@dataclass
class DriftComparison:
    unit: Unit
    drifts: list[Drift] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    """The parts that are unreadable after the patch, and that the patch touched."""
    repaired: list[str] = field(default_factory=list)
    """Files that could not be read before the patch, so that removals from them are unknown."""
    before: list[Entry] = field(default_factory=list)
    after: list[Entry] = field(default_factory=list)
    options_changed: bool = False


def compare_unit(unit: Unit, before: Files, after: Files) -> DriftComparison:
    settled = _settled_names(unit, before, after)
    old, new = _stated(unit.before, before, settled), _stated(unit.after, after, settled)
    known = {fault.subject for fault in old.faults if fault.subject}
    faults = [
        fault
        for fault in dict.fromkeys(new.faults)
        if fault.subject not in known and not _stayed_unusable(fault, before, after)
    ]
    result = DriftComparison(unit, faults=faults, before=old.entries, after=new.entries)
    if any(not fault.subject for fault in new.faults):
        return result
    result.repaired = [fault.file for fault in old.faults if not fault.subject]
    for path in result.repaired:
        old.entries += _guessed(before.text(path) or "", new.entries)
    result.drifts = compare(unit.format.ecosystem, old.entries, new.entries)
    if faults:  # what seems to have gone may be in the part that cannot be read
        result.drifts = [drift for drift in result.drifts if drift.after]
    result.options_changed = _options(old.entries) != _options(new.entries)
    return result


def _options(entries: Iterable[Entry]) -> set[Entry]:
    return {meaning(entry) for entry in entries if entry.options}


def _stayed_unusable(fault: Fault, before: Files, after: Files) -> bool:
    """Whether a file that cannot be read was not touched, or is a template and always was."""
    if fault.subject or not before.read(fault.file).broken:
        return False
    texts = [files.text(fault.file) or "" for files in (before, after)]
    untouched = before.get(fault.file) == after.get(fault.file)
    return untouched or all(re.search(r"\{\{ ?[\w#]|\{% |<%", text) for text in texts)


def _settled_names(unit: Unit, before: Files, after: Files) -> set[str]:
    """The packages whose records are the same in both versions of a lockfile: nearly all of them."""
    if unit.format.kind != "lockfile" or not len(unit.before) == len(unit.after) == 1:
        return set()
    old, new = before.read(unit.before[0][0]).records, after.read(unit.after[0][0]).records
    return {name for name, records in new.items() if old.get(name) == records}


def _stated(uses: Sequence[Use], files: Files, settled: set[str]) -> Closure:
    stated = Closure()
    for use in uses:
        closure = files.closure(*use)
        stated.entries += closure.entries
        stated.faults += closure.faults
        try:
            stated.entries += _locked(use[0], files.read(use[0]), settled)
        except UnreadableError as error:
            stated.faults.append(files.fault(use[0], error))
    return stated


def _locked(path: str, reading: Reading, settled: set[str]) -> list[Entry]:
    names = [name for name in reading.records if name not in settled]
    return [entry._replace(file=path) for name in names for entry in reading.locked(name)]


def _words(text: str) -> set[str]:
    """The text's words, normalised as package names are."""
    return {re.sub(r"[-_.]+", "-", word.lower()) for word in re.findall(r"\w[\w.-]*", text)}


def _guessed(text: str, entries: Iterable[Entry]) -> Iterable[Entry]:
    """The entries of a repaired file, as far as the words of its broken version bear them out."""
    words = _words(text)

    def mentioned(value: str) -> bool:
        return words.issuperset(_words(value))

    for entry in entries:
        if mentioned(entry.anchor[-1] if entry.role == "setting" and entry.anchor else entry.name):
            addresses = " ".join(re.findall(r"\w+://\S+", entry.source))
            yield entry._replace(
                version=entry.version if mentioned(entry.version) else "unknown",
                source=entry.source if mentioned(addresses) else "unknown",
            )


def reconcile(comparisons: Sequence[DriftComparison], own: set[tuple[str, str]]) -> None:
    """Drop or rename the drift that another file explains. `own` holds the repository's own packages."""
    direct = {
        (drift.kind, drift.ecosystem, drift.entry.name)
        for comparison in comparisons
        for drift in comparison.drifts
        if drift.entry.role == "direct"
    }
    held_before = {
        (comparison.unit.format.ecosystem, entry.name, entry.version, entry.source)
        for comparison in comparisons
        for entry in comparison.before
        if entry.role == "direct"
    }

    packages_before = {held[:2] for held in held_before}

    def explained(drift: Drift) -> bool:
        entry, package = drift.entry, (drift.ecosystem, drift.entry.name)
        released = drift.kind == "version" and entry.role != "locked"
        relocated = drift.before and drift.after and drift.before.local and drift.after.local
        if package in own and (released or relocated):
            return True
        pin = entry.role == "constraint" and drift.kind == "version"
        if not drift.before and (pin or entry.group == SHARED):
            hoisted = (*package, entry.version, entry.source) in held_before
            return hoisted or (pin and ("added", *package) in direct and package not in packages_before)
        return pin and not drift.after and ("removed", *package) in direct

    def renamed(drift: Drift) -> Drift:
        """A lockfile keeps the old version while others need it, so a bump can look like an addition."""
        bumped = ("version", drift.ecosystem, drift.entry.name) in direct
        if drift.kind == "added" and drift.entry.role == "locked" and bumped:
            return drift._replace(kind="version")
        return drift

    for comparison in comparisons:
        comparison.drifts = [renamed(drift) for drift in comparison.drifts if not explained(drift)]
