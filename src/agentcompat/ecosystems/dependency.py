"""What every dependency file is read into."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Role = Literal["direct", "constraint", "locked", "checksum", "setting"]
"""A constraint or override installs nothing itself. A checksum is of a package that is only consulted."""

BUILD = "build"
SHARED = "workspace"
"""The group of a workspace's common list, from which its members take their versions."""


class Format(NamedTuple):
    ecosystem: str
    reader: str
    """`module.function` under ecosystems/, imported when a file needs it."""
    kind: Literal["manifest", "lockfile", "settings"] = "manifest"
    lockfiles: tuple[str, ...] = ()
    """The lockfiles that are made from this manifest."""
    workspace: tuple[str, ...] = ()
    """The files that, in a folder above, can make this manifest a workspace's member."""
    mirrors_manifest: bool = False
    """A lockfile with a copy or a digest of its manifest's list, so that any change to the list changes it."""
    unlocked_groups: tuple[str, ...] = ()
    """The manifest's groups that no lockfile covers, in addition to `BUILD`."""
    shares_list: bool = False
    """Manifests of this kind in one folder form a single list, so a dependency may move between them."""
    links_members: bool = False
    """A manifest whose workspace's other members are linked, and may be missing from the lockfile."""


class PlainLists(NamedTuple):
    """The one format whose files may have any name, and include each other."""

    format: Format
    suffixes: tuple[str, ...]
    """The suffixes of the files that can be recognised by path alone."""
    is_named: Callable[[str], bool]
    """Whether a file's name alone marks it as such a list."""
    resembles: Callable[[str], bool]
    """Whether a file's text begins like such a list."""
    may_include: Callable[[str], bool]
    """False for the text of a manifest that certainly includes no list."""
    role_of: Callable[[str], Role]
    lockfiles_of: Callable[[str], tuple[str, ...]]
    """The lockfiles that are made from the list with this file name."""


class Entry(NamedTuple):
    """One statement about one package, or one registry setting."""

    name: str
    role: Role = "direct"
    group: str = ""
    version: str = ""
    source: str = ""
    """Empty for the default registry."""
    marker: str = ""
    extras: frozenset[str] = frozenset()
    hashes: frozenset[tuple[str, str]] = frozenset()
    """Pairs of a file name (empty where the format gives none) and its digest."""
    alias: str = ""
    local: bool = False
    """The package is a folder of this repository, so its version is the project's own."""
    indirect: bool = False
    options: str = ""
    """What else decides the installation without being drift, such as Cargo features."""
    anchor: tuple[str, ...] = ()
    """Words that lead, one after another, to the entry's line. For formats whose parser gives no lines."""
    line: int | None = None
    file: str = ""


def setting(name: str, value: object, line: int | None = None) -> Entry:
    return Entry(name, "setting", source=str(value), anchor=(name.rpartition(".")[2],), line=line)


class Include(NamedTuple):
    """A plain list that another file takes in."""

    written: str
    role: Role = "direct"
    group: str = ""
    line: int | None = None


class Fault(NamedTuple):
    """A part of a file that could not be read."""

    message: str
    line: int | None = None
    subject: str = ""
    """The unreadable text. It does not count against a patch that leaves it unchanged."""
    file: str = ""
    installable: bool = False
    """We cannot read it, but the package manager may well install it."""


class UnreadableError(Exception):
    def __init__(self, message: str, line: int | None = None, *, near: str = "") -> None:
        super().__init__(message)
        self.line = line
        self.near = near


@dataclass
class Reading:
    entries: list[Entry] = field(default_factory=list)
    includes: list[Include] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    broken: bool = False
    """Nothing of the file could be read."""
    project: str = ""
    """The name of the package that a manifest defines."""
    members: list[str] = field(default_factory=list)
    """Globs for the folders that share this manifest's lockfile; "!" excludes."""
    inherited: Mapping[str, str] = field(default_factory=dict)
    heirs: list[str] = field(default_factory=list)
    """The manifests whose meaning depends on `inherited`."""

    # A lockfile's records stay raw, by name, so that only those that differ need to be understood.
    records: Mapping[str, list[Any]] = field(default_factory=dict)
    describe: Callable[[str, Any], Iterable[Entry]] = lambda name, record: ()
    asked_by: Callable[[str, str], Collection[str] | None] = lambda folder, project: None
    """The direct dependencies that a lockfile records for a project, given its relative folder and name."""
    may_keep: Callable[[Entry], bool] = lambda entry: False
    """Whether a lockfile can rightly stay as it is once this dependency is removed."""
    has_range: Callable[[Entry], bool] | None = None
    """For a lockfile that records the very ranges which were asked for."""

    def locked(self, name: str) -> list[Entry]:
        return [entry for record in self.records.get(name, ()) for entry in self.describe(name, record)]


@dataclass(frozen=True)
class Source:
    """What a reader is given."""

    path: str
    text: str
    other: Callable[[str], str | None]
    """The text of another file of the same tree."""


class Drift(NamedTuple):
    """One difference between two entries. An addition has no `before`, and a removal no `after`."""

    kind: Literal["added", "removed", "version", "source"]
    ecosystem: str
    before: Entry | None
    after: Entry | None

    @property
    def entry(self) -> Entry:
        entry = self.after or self.before
        assert entry is not None
        return entry


def beside(path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative.replace("\\", "/")))


_USER = re.compile(r"(?<=://)(?!git@)(?:[^/\s]*|[^/\s:@]+:(?!\d+/)[^\s@]{0,1000})@")
_SECRET = re.compile(
    r"(?i)([?&;][\w-]{0,40}(?:token|key|secret|sig|pass|auth|credential)[\w-]{0,40}=)[^&\s#]+"
)


def masked(text: str) -> str:
    """Hide the credentials of each URL in the text."""
    if "@" in text:
        text = _USER.sub("***@", text)
    return _SECRET.sub(r"\1***", text) if "?" in text else text


_PLAIN_RANGE = re.compile(r"(\^|~|==?|>=|)\s*v?(\d{1,18}(?:\.\d{1,18}){0,2})")
_RELEASE = re.compile(r"(\d{1,18})\.?(\d{0,18})\.?(\d{0,18})")


def semver_admits(wanted: str, version: str, bare: str) -> bool:
    """False only where the version is certainly outside the range. `bare` is assumed if that has no operator."""
    plain, release = _PLAIN_RANGE.fullmatch(wanted), _RELEASE.fullmatch(version)
    if not plain or not release:
        return True
    least = [int(part) for part in plain[2].split(".")]
    found = [int(part or 0) for part in release.groups()]
    significant = next((index + 1 for index, part in enumerate(least) if part), len(least))
    fixed = {"^": significant, "~": min(2, len(least)), ">=": 0}.get(plain[1] or bare, len(least))
    return found >= least and found[:fixed] == least[:fixed]
