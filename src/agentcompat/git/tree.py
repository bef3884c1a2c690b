"""The files of a commit, read as they are asked for. A submodule's files count as its parent's."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agentcompat.common.files import File
from agentcompat.git.program import GitError, fields, git
from agentcompat.git.repository import Repository
from agentcompat.git.submodules import find_submodule

FOLDER = 0o040000
GITLINK = 0o160000
"""The mode of a submodule. As a `File`, its content is the commit's SHA."""

_MOST_PATHS_BY_NAME = 200
_MOST_LOOKUPS_BY_NAME = 20
_LARGEST_REMEMBERED = 64 * 1024
_MOST_REMEMBERED = 256

# Git refuses these on every system, since some system takes them for .git.
_UNSAFE = re.compile(r"(^|/)\.{0,2}(/|\Z)|\0|(^|[/\\])(\.git|git~1)[. ]*([/\\:]|\Z)", re.IGNORECASE)


def is_safe(path: str) -> bool:
    """Whether the path stays within a tree and out of every .git."""
    return not _UNSAFE.search(path)


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def folders_above(path: str) -> tuple[str, ...]:
    """The same, ending with the root, which is ""."""
    return *parents(path), ""


class TreeEntry(NamedTuple):
    mode: int
    sha: str


class Tree(ABC):
    @abstractmethod
    def paths(self) -> Collection[str]:
        """Every file and symlink."""

    @abstractmethod
    def files(self, paths: Iterable[str]) -> dict[str, File | None]:
        """Read many files at once, which is much quicker than `get` for each."""

    @abstractmethod
    def __contains__(self, path: str) -> bool: ...

    def get(self, path: str) -> File | None:
        return self.files([path])[path]


class CommitTree(Tree):
    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        self._lookups = 0
        self._blobs: dict[str, bytes] = {}

    def paths(self) -> Collection[str]:
        return self._paths

    def __contains__(self, path: str) -> bool:
        entry = self.entries([path]).get(path)
        return entry is not None and entry.mode not in (FOLDER, GITLINK)

    def files(self, paths: Iterable[str]) -> dict[str, File | None]:
        files: dict[str, File | None] = dict.fromkeys(paths)
        entries = {path: entry for path, entry in self.entries(files).items() if entry.mode != FOLDER}
        unread = {path: entry for path, entry in entries.items() if entry.sha not in self._blobs}
        if unread:
            files |= read_files(unread, self.repository.git_dir, self.object_folders())
        for path, entry in entries.items():
            file = files[path] = files[path] or File(self._blobs[entry.sha], entry.mode)
            if len(file.content) <= _LARGEST_REMEMBERED and len(self._blobs) < _MOST_REMEMBERED:
                self._blobs[entry.sha] = file.content
        return files

    def entries(self, paths: Iterable[str]) -> dict[str, TreeEntry]:
        """The entries of those paths that exist, folders and submodules included."""
        paths = list(paths)
        if "listing" not in vars(self) and self._look_up(paths):
            return {path: entry for path in paths if (entry := self._found.get(path))}
        return {path: self.listing[path] for path in paths if path in self.listing}

    def containing(self, word: str, within: str = "") -> list[str]:
        """The text files that hold the word, in one folder or in all. Submodules are not searched."""
        search = ("grep", "-lzIFw", "--full-name", "-e", word, self.commit, "--", within or ".")
        return [found.partition(":")[2] for found in fields(self.repository.git(*search, statuses=(0, 1)))]

    def _look_up(self, paths: list[str]) -> bool:
        """Look the paths up by name. Returns False where listing the whole tree is better."""
        unknown = {
            path for path in paths if path not in self._found and is_safe(path) and self._may_be_inside(path)
        }
        if len(unknown) > _MOST_PATHS_BY_NAME or (unknown and self._lookups >= _MOST_LOOKUPS_BY_NAME):
            return False
        if unknown:
            self._lookups += 1
            self._found |= dict.fromkeys(unknown) | self._list("-t", self.commit, "--", *unknown)
        return ".gitmodules" not in self._found

    @cached_property
    def _found(self) -> dict[str, TreeEntry | None]:
        """The root folder's entries, which answer most questions, and whatever was looked up below it."""
        return dict(self._list(self.commit))

    def _may_be_inside(self, path: str) -> bool:
        folder, slash, _ = path.partition("/")
        return bool(slash) and folder in self._found

    def _list(self, *arguments: str) -> dict[str, TreeEntry]:
        lines = fields(self.repository.git("ls-tree", "-z", "--full-tree", *arguments))
        split = (line.partition("\t") for line in lines)
        return {path: TreeEntry(int(about[:6], 8), about.rpartition(" ")[2]) for about, _, path in split}

    @cached_property
    def own_listing(self) -> dict[str, TreeEntry]:
        return self._list("-r", "-t", self.commit)

    @cached_property
    def listing(self) -> dict[str, TreeEntry]:
        inner = {
            f"{folder}/{path}": entry
            for folder, tree in self.submodules.items()
            if tree
            for path, entry in tree.listing.items()
        }
        return self.own_listing | inner if inner else self.own_listing

    @cached_property
    def _paths(self) -> Collection[str]:
        return {
            path: None for path, entry in self.listing.items() if entry.mode not in (FOLDER, GITLINK)
        }.keys()

    @cached_property
    def submodules(self) -> dict[str, "CommitTree | None"]:
        """Each submodule's tree, or None if its commit is not available."""
        if ".gitmodules" not in self._found:
            return {}
        links = {path: entry.sha for path, entry in self.own_listing.items() if entry.mode == GITLINK}
        return {path: self.submodule_at(path, commit) for path, commit in links.items()}

    def submodule_at(self, path: str, commit: str) -> "CommitTree | None":
        found = find_submodule(self.repository, self.commit, path, commit)
        return CommitTree(found, commit) if found else None

    def repositories(self) -> list[Repository]:
        """Its repository, then those of its submodules."""
        inner = [each for tree in self.submodules.values() if tree for each in tree.repositories()]
        return [self.repository, *inner]

    def object_folders(self) -> list[Path]:
        return [repository.objects for repository in self.repositories()]


class EditedTree(Tree):
    def __init__(self, base: Tree, edits: Mapping[str, File | None]) -> None:
        self._base = base
        self._edits = edits

    def paths(self) -> Collection[str]:
        return self._paths

    @cached_property
    def _paths(self) -> Collection[str]:
        kept = [path for path in self._base.paths() if path not in self._edits]
        return dict.fromkeys(sorted(kept + [path for path in self._edits if path in self])).keys()

    def files(self, paths: Iterable[str]) -> dict[str, File | None]:
        paths = list(paths)
        kept = self._base.files(path for path in paths if path not in self._edits)
        return {path: self._edits[path] if path in self._edits else kept[path] for path in paths}

    def __contains__(self, path: str) -> bool:
        if path not in self._edits:
            return path in self._base
        file = self._edits[path]
        return file is not None and file.mode != GITLINK


def read_files(
    entries: Mapping[str, TreeEntry], git_dir: Path, more_objects: Iterable[Path] = ()
) -> dict[str, File]:
    files = {
        path: File(entry.sha.encode(), GITLINK) for path, entry in entries.items() if entry.mode == GITLINK
    }
    blobs = {path: entry for path, entry in entries.items() if entry.mode != GITLINK}
    if not blobs:
        return files
    asked = "".join(f"{entry.sha}\n" for entry in blobs.values()).encode()
    alternates = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(map(str, more_objects))}
    answers = io.BytesIO(git("cat-file", "--batch", "--buffer", git_dir=git_dir, stdin=asked, env=alternates))
    for path, entry in blobs.items():
        size = answers.readline().split()[-1]
        if not size.isdigit():
            raise GitError("setup", f"{git_dir} lacks the content of {path}; fetch it, or use a full clone")
        files[path] = File(answers.read(int(size)), entry.mode)
        answers.readline()
    return files
