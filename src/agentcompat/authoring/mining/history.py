"""A history's commits in the order to try them: newest first, and a merge after the commits that it brought in."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from agentcompat.git.program import fields
from agentcompat.git.repository import Repository

_BATCH = 200


@dataclass(frozen=True)
class Commit:
    sha: str
    parent: str | None
    """The first."""
    date: str
    message: str
    paths: tuple[str, ...]
    """Those that differ from the first parent's."""
    brought_in: tuple[str, ...] | None
    """For a merge, the commits that entered the history through it, oldest first."""
    merged_by: str | None
    """The merge that brought in this commit and no other. Its message tells of the same change."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class History:
    def __init__(
        self, repository: Repository, tips: Sequence[str], since: datetime | None, until: datetime | None
    ) -> None:
        self._repository, self._tips = repository, tips
        listing = repository.git("rev-list", "--timestamp", "--parents", *tips, "--").decode().splitlines()
        rows = [line.split() for line in listing]
        self._parents = {sha: parents for _, sha, *parents in rows}
        self._oldest_first: list[str] = []
        self._spans: dict[str, slice] = {}
        for tip in tips:
            self._walk(tip)
        self._merged_by = {
            self._oldest_first[span.start]: merge
            for merge, span in self._spans.items()
            if span.stop - span.start == 1
        }
        # Git's own --since stops at the first old commit, and misses newer ones behind it.
        earliest, latest = since.timestamp() if since else 0, until.timestamp() if until else float("inf")
        dated = {sha for time, sha, *_ in rows if earliest <= int(time) <= latest}
        self.shas = [sha for sha in self._newest_first() if sha in dated]

    def commits(self) -> Iterator[Commit]:
        """Read lazily, since `--max` may need only the first few of a long history."""
        for first in range(0, len(self.shas), _BATCH):
            yield from self._read(self.shas[first : first + _BATCH])

    def reverts_before(self, commit: Commit) -> Iterator[Commit]:
        """Those among its ancestors that touch mostly the same files."""
        for revert in self._reverts:
            if 2 * len(set(revert.paths).intersection(commit.paths)) >= len(commit.paths):
                beyond = self._repository.git("rev-list", "-1", revert.sha, f"^{commit.parent}", "--")
                if not beyond:
                    yield revert

    def messages(self, commit: Commit) -> list[str]:
        """All that its authors wrote about a change."""
        own = [sha for sha in commit.brought_in or () if sha not in self._spans]
        shas = [commit.sha, *own, *filter(None, [commit.merged_by])]
        return [message for _, message in self._described(shas).values()]

    def repeats_others(self, merge: Commit) -> bool:
        """Whether it brings in commits that also enter by another way, as when main is merged into a branch."""
        count = self._repository.git("rev-list", "--count", merge.sha, f"^{merge.parent}", "--")
        return int(count) - 1 != len(merge.brought_in or ())

    @cached_property
    def _reverts(self) -> list[Commit]:
        asked = (
            "rev-list",
            "--no-merges",
            '--grep=^Revert "',
            "--grep=^This reverts commit ",
            *self._tips,
            "--",
        )
        shas = self._repository.git(*asked).decode().split()
        return self._read(shas) if shas else []

    def _read(self, shas: Sequence[str]) -> list[Commit]:
        paths, described = self._paths(shas), self._described(shas)
        return [
            Commit(
                sha,
                next(iter(self._parents[sha]), None),
                *described[sha],
                paths=tuple(paths[sha]),
                brought_in=tuple(self._oldest_first[self._spans[sha]]) if sha in self._spans else None,
                merged_by=self._merged_by.get(sha),
            )
            for sha in shas
        ]

    def _walk(self, tip: str) -> None:
        """Depth first and first parent first, so that what a merge brings in comes just before it."""
        seen, order = set(self._oldest_first), self._oldest_first
        began: dict[str, int] = {}
        stack = [] if tip in seen else [(tip, 0)]
        while stack:
            sha, turn = stack.pop()
            seen.add(sha)
            parents = self._parents[sha]
            if turn == 1:
                began[sha] = len(order)
            if turn < len(parents):
                stack.append((sha, turn + 1))
                if parents[turn] not in seen:
                    stack.append((parents[turn], 0))
                continue
            if len(parents) > 1:
                self._spans[sha] = slice(began[sha], len(order))
            order.append(sha)

    def _newest_first(self) -> Iterator[str]:
        waiting: list[str] = []
        for index, sha in reversed(list(enumerate(self._oldest_first))):
            waiting.append(sha)
            while waiting and self._spans.get(waiting[-1], slice(index, index)).start >= index:
                yield waiting.pop()

    def _described(self, shas: Sequence[str]) -> dict[str, tuple[str, str]]:
        options = ("--no-walk=unsorted", "--stdin", "-z", "--encoding=UTF-8", "--format=%H %cs %B")
        output = self._repository.git("log", *options, stdin="".join(f"{sha}\n" for sha in shas).encode())
        records = (record.split(" ", 2) for record in output.decode(errors="replace").split("\0")[:-1])
        return {sha: (date, message.replace("\r\n", "\n").strip()) for sha, date, message in records}

    def _paths(self, shas: Sequence[str]) -> dict[str, list[str]]:
        pairs = "".join(f"{' '.join([sha, *self._parents[sha][:1]])}\n" for sha in shas)
        options = ("--stdin", "-r", "-z", "--name-only", "--no-renames")
        paths: dict[str, list[str]] = {sha: [] for sha in shas}
        current: list[str] = []
        for word in fields(self._repository.git("diff-tree", *options, stdin=os.fsencode(pairs))):
            if word in paths:
                current = paths[word]
            else:
                current.append(word)
        return paths
