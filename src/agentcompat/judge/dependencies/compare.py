"""The one comparison: two sets of entries, whatever their formats."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from agentcompat.ecosystems import with_packages
from agentcompat.ecosystems.dependency import Drift, Entry, masked

# A name can occur several times, so its entries are paired, the most alike first.
_LIKENESS: tuple[Callable[[Entry], object], ...] = (
    lambda entry: (entry.marker, entry.version, entry.extras, entry.source, entry.hashes),
    lambda entry: (entry.marker, entry.version),
    lambda entry: entry.version,
    lambda entry: (entry.marker, entry.alias, entry.version.partition(".")[0]),
    lambda entry: entry.marker,
    lambda entry: None,
)


def meaning(entry: Entry) -> Entry:
    """The entry without its place and its credentials."""
    return entry._replace(source=masked(entry.source), anchor=(), line=None, file="")


def compare(ecosystem: str, before: Iterable[Entry], after: Iterable[Entry]) -> list[Drift]:
    old, new = _by_package(before), _by_package(after)
    drifts: list[Drift] = []
    for key in {**new, **old}:
        if old[key].keys() != new[key].keys():
            drifts += _compare_package(ecosystem, list(old[key].values()), list(new[key].values()))
    return drifts + _swaps(drifts)


def _by_package(entries: Iterable[Entry]) -> dict[tuple[str, str, str], dict[Entry, Entry]]:
    packages: dict[tuple[str, str, str], dict[Entry, Entry]] = defaultdict(dict)
    for entry in entries:
        packages[entry.role, entry.name, entry.group].setdefault(meaning(entry), entry)
    return packages


def _compare_package(ecosystem: str, old: list[Entry], new: list[Entry]) -> Iterator[Drift]:
    originals, survivors = list(old), list(new)
    for likeness in _LIKENESS[:2] if (old or new)[0].role == "checksum" else _LIKENESS:
        waiting = defaultdict(list)
        for entry in reversed(old):
            waiting[likeness(entry)].append(entry)
        unpaired = []
        for entry in new:
            if partners := waiting[likeness(entry)]:
                yield from _compare_pair(ecosystem, partners.pop(), entry)
            else:
                unpaired.append(entry)
        old, new = [entry for left in waiting.values() for entry in reversed(left)], unpaired
    for entry in old:
        if entry.role == "locked" and survivors:  # its users now have another of the locked versions
            yield from _compare_pair(ecosystem, entry, _nearest(entry, survivors))
        else:
            yield from _unpaired(ecosystem, entry, None)
    for entry in new:
        twin = _nearest(entry, originals) if originals and entry.role != "setting" else None
        if twin and (twin.version, twin.marker) == (entry.version, entry.marker):
            yield from _compare_pair(ecosystem, twin, entry)
        else:
            yield from _unpaired(ecosystem, None, entry)


def _nearest(entry: Entry, others: list[Entry]) -> Entry:
    return next((other for other in others if other.version == entry.version), others[-1])


def _unpaired(ecosystem: str, old: Entry | None, new: Entry | None) -> Iterator[Drift]:
    drift = Drift("added" if new else "removed", ecosystem, old, new)
    entry = drift.entry
    if entry.role in ("direct", "locked"):
        yield drift
    elif entry.role != "checksum":
        yield drift._replace(kind="source" if entry.source or entry.alias else "version")


def _compare_pair(ecosystem: str, old: Entry, new: Entry) -> Iterator[Drift]:
    moved = masked(old.source) != masked(new.source)
    # A URL that takes the place of a version is one change, not two.
    normal = with_packages(ecosystem).normal_version
    differs = normal(old.version) != normal(new.version)
    bumped = differs and (not moved or bool(old.version and new.version))
    if bumped or old.marker != new.marker:
        yield Drift("version", ecosystem, old, new)
    if moved or (not bumped and _accepts_other_content(old.hashes, new.hashes)):
        yield Drift("source", ecosystem, old, new)
    if new.role == "direct":
        if new.extras - old.extras or old.indirect > new.indirect:
            yield Drift("added", ecosystem, old, new)
        if old.extras - new.extras or new.indirect > old.indirect:
            yield Drift("removed", ecosystem, old, new)


def _accepts_other_content(old: frozenset[tuple[str, str]], new: frozenset[tuple[str, str]]) -> bool:
    """Whether the new hashes admit other content.

    A further file of the same release, or a move from SHA-1, does not.
    """
    labels = {label for label, _ in old}
    if not old or any(label in labels for label, _ in new - old):
        return bool(old)
    return not new or (old.isdisjoint(new) and labels != {"sha1"})


def _swaps(drifts: list[Drift]) -> list[Drift]:
    """A name that now installs another package is a new source, beside a removal and an addition."""
    gone = {
        (old.role, old.alias or old.name): old
        for kind, _, old, new in drifts
        if kind == "removed" and old and not new
    }
    return [
        Drift("source", ecosystem, replaced, new)
        for kind, ecosystem, _, new in drifts
        if kind == "added" and new
        if (replaced := gone.get((new.role, new.alias or new.name))) and replaced.name != new.name
    ]
