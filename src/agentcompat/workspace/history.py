"""The git directory that an agent gets: the start commit's ancestors, the tags on them, and nothing else."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agentcompat.common.cache import CacheEntry, locked, read_sealed, remove, write_sealed
from agentcompat.git.program import create_git_dir, git, scratch_repository
from agentcompat.git.repository import Repository
from agentcompat.git.rewriting import peeled

# Packing a long history takes seconds. So every STRETCH-th commit is an anchor, and the commits after it share
# one pack of everything up to it.
STRETCH = 512


@dataclass(frozen=True)
class ScratchHistory:
    """A commit in a scratch repository that reads the source's objects."""

    folder: Path
    commit: str
    source: Repository
    cached: CacheEntry
    tags: dict[str, str]
    """The SHA of each tag, by ref name."""
    shares: bool
    """Whether it may use a shared pack in the cache, which the sandbox must then mount."""

    @cached_property
    def anchor(self) -> str | None:
        if not self.shares or self.source.shallow():  # a shallow clone's line starts anywhere
            return None
        line = git("rev-list", "--first-parent", "--reverse", self.commit, cwd=self.folder).split()
        depth = (len(line) - 1) // STRETCH * STRETCH
        return line[depth].decode() if depth else None

    @property
    def recent(self) -> list[str]:
        """The range of commits after the anchor."""
        return [self.commit, f"^{self.anchor}"] if self.anchor else [self.commit]

    def shared_objects(self) -> Path | None:
        """An object folder with the anchor, its ancestors and nothing else."""
        if not self.anchor:
            return None
        objects = shared_folder(self.cached, self.anchor)
        with locked(objects.with_suffix(".lock")):
            if not is_whole(objects):
                remove(objects)
                self._pack(self._objects([], [self.anchor]), objects)
                sizes = _sizes(objects)
                write_sealed(objects.with_suffix(".seal"), sizes)
                self.cached.grew(sum(size for size, _ in sizes.values()))
        return objects

    def write(self, git_dir: Path) -> None:
        """Write a git directory with a detached HEAD, and no branch, remote or reflog."""
        shared = self.shared_objects()
        create_git_dir(git_dir, self.source.object_format, [shared] if shared else [])
        recent = set(git("rev-list", *self.recent, cwd=self.folder).decode().split())
        targets = peeled(self.folder, self.tags)
        merged = recent | (self.present(set(targets.values()), shared) if shared else set())
        tags = {name: sha for name, sha in self.tags.items() if targets[name] in merged}
        # Listed apart, since walking from old tags would mean reading the whole history.
        annotations = self._objects(["--no-walk", "--filter=tree:0"], tags.values()) if tags else b""
        self._pack(self._objects([], self.recent) + annotations, git_dir / "objects")
        (git_dir / "packed-refs").write_bytes(lines(f"{sha} {name}" for name, sha in sorted(tags.items())))
        (git_dir / "HEAD").write_text(f"{self.commit}\n")
        for name in ("refs/heads", "refs/tags", "hooks", "info"):
            (git_dir / name).mkdir()
        if ends := sorted(recent.intersection(self.source.shallow())):
            (git_dir / "shallow").write_bytes(lines(ends))

    def present(self, shas: set[str], objects: Path | None = None) -> set[str]:
        """Those of the SHAs that are in an object folder, by default the source's."""
        if not shas:
            return shas
        env = {"GIT_OBJECT_DIRECTORY": str(objects)} if objects else {}
        answer = git("cat-file", "--batch-check=%(objectname)", cwd=self.folder, stdin=lines(shas), env=env)
        return shas.intersection(answer.decode().splitlines())

    def _objects(self, options: list[str], revisions: Iterable[str]) -> bytes:
        listing = ("rev-list", "--objects", "--missing=allow-any", *options, "--stdin")
        return git(*listing, cwd=self.folder, stdin=lines(revisions))

    def _pack(self, listing: bytes, objects: Path) -> None:
        (objects / "pack").mkdir(parents=True, exist_ok=True)
        git(
            *("pack-objects", "--quiet", "--delta-base-offset", "--compression=1", objects / "pack/pack"),
            cwd=self.folder,
            stdin=listing,
            env={
                "GIT_OBJECT_DIRECTORY": str(objects),  # its temporary files must be on the same file system
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self.folder / ".git/objects"),
            },
        )


@contextmanager
def open_history(
    source: Repository, commit: str, cached: CacheEntry, *, shares: bool
) -> Iterator[ScratchHistory]:
    with scratch_repository(source.object_format, [source.objects]) as folder:
        if shallow := source.shallow():
            (folder / ".git/shallow").write_bytes(lines(shallow))
        yield ScratchHistory(folder, commit, source, cached, tags_of(source), shares)


def tags_of(source: Repository) -> dict[str, str]:
    listing = source.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/tags")
    return dict(line.partition(" ")[::2] for line in os.fsdecode(listing).split("\n")[:-1])


def shared_folder(cached: CacheEntry, anchor: str) -> Path:
    return cached.folder / "histories" / anchor


def is_whole(objects: Path) -> bool:
    return bool(sizes := _sizes(objects)) and sizes == read_sealed(objects.with_suffix(".seal"))


def _sizes(objects: Path) -> dict[str, list[int]]:
    # The inode's times say nothing here: git touches a pack to keep it from being pruned.
    return {pack.name: [pack.stat().st_size, _tail(pack)] for pack in objects.glob("pack/*")}


def _tail(pack: Path) -> int:
    with pack.open("rb") as file:
        file.seek(max(0, pack.stat().st_size - 8))
        return int.from_bytes(file.read())


def lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))
