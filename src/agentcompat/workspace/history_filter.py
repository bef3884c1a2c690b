"""Find a task's solution and hidden tests in the git history, and rewrite the history without them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from agentcompat.common.cache import CacheEntry, locked, read_sealed, write_sealed
from agentcompat.common.digest import digest
from agentcompat.config.task import Task
from agentcompat.ecosystems import UNKNOWN
from agentcompat.git.program import fields, git
from agentcompat.git.rewriting import moved_tags, record_renamed, rewrite
from agentcompat.git.tree import CommitTree, parents
from agentcompat.workspace.history import ScratchHistory, is_whole, open_history, shared_folder

_TELLS_NOTHING = 16  # bytes


@dataclass(frozen=True)
class TaskAnswers:
    """What would give a task away.

    Other tasks' files are matched by path only, since their tests may be a legitimate part of this task's
    history.
    """

    paths: frozenset[str] = frozenset()
    """Files and folders of the repository."""
    certain: tuple[bytes, ...] = ()
    """Content that is withheld wherever it is found."""
    supporting: tuple[bytes, ...] = ()
    """Content, such as a test helper's, that is withheld unless the start commit has it too."""
    laid_over: Mapping[str, bytes] = field(default_factory=dict)
    """The hidden tests by path. One that the start commit already has at that path is not withheld."""

    def within(self, folder: str) -> "TaskAnswers":
        inner = {path.removeprefix(f"{folder}/") for path in self.paths if folder in parents(path)}
        return replace(self, paths=frozenset(inner), laid_over={})


def answers_of(task: Task, checkout: Path | None) -> TaskAnswers:
    spellings = {
        each for path in task.withheld for each in (path.resolve(), path.parent.resolve() / path.name)
    }
    inside = [path for path in spellings if checkout in path.parents]
    own = [path for path in task.withheld if path == task.file or "rubric" in path.name]
    certain = [
        task.solution or b"",
        *(path.read_bytes() for path in own if path.suffix in (".yaml", ".yml") and path.is_file()),
    ]
    tests = {path: file.content for path, file in task.hidden_tests.items()}
    # By the names usual in any language, so that data such as test_cases.json counts too.
    certain += [content for path, content in tests.items() if UNKNOWN.is_named_like_a_test(path)]
    paths = frozenset(path.relative_to(checkout).as_posix() for path in inside if checkout)
    return TaskAnswers(paths, tuple(certain), tuple(tests.values()), tests)


@dataclass(frozen=True)
class HistoryFilter:
    """What to take out of one repository's history."""

    paths: list[str] = field(default_factory=list)
    blobs: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    """The commits that added any of those paths or blobs."""
    found: list[str] = field(default_factory=list)
    anchor: str | None = None
    submodules: dict[str, "HistoryFilter"] = field(default_factory=dict)

    @property
    def withheld(self) -> list[str]:
        inner = [
            f"{folder}/{path}" for folder, filtered in self.submodules.items() for path in filtered.withheld
        ]
        return self.found + inner


class _Addition(NamedTuple):
    commit: str
    blob: str
    path: str


def make_history_filter(
    tree: CommitTree, answers: TaskAnswers, cached: CacheEntry, *, shares: bool = True
) -> HistoryFilter:
    """Work out what to withhold, with caching. Also makes sure that the history's shared pack exists."""
    record = cached.folder / "plans" / digest(tree.commit, tree.repository.shallow(), answers, shares)
    stored = read_sealed(record)
    if stored is None or (stored["anchor"] and not is_whole(shared_folder(cached, stored["anchor"]))):
        with open_history(tree.repository, tree.commit, cached, shares=shares) as history:
            filtered = _search(tree, history, answers)
            history = _rewritten(history, filtered)
            history.shared_objects()
            stored = vars(replace(filtered, anchor=history.anchor))
        write_sealed(record, stored)
    inner = {
        path: make_history_filter(submodule, answers.within(path), cached, shares=False)
        for path, submodule in tree.submodules.items()
        if submodule and path not in answers.paths and answers.paths.isdisjoint(parents(path))
    }
    return HistoryFilter(**stored | {"submodules": inner})


@contextmanager
def history_without(
    tree: CommitTree, filtered: HistoryFilter, cached: CacheEntry
) -> Iterator[ScratchHistory]:
    with open_history(tree.repository, tree.commit, cached, shares=bool(filtered.anchor)) as history:
        yield _rewritten(history, filtered)


def _rewritten(history: ScratchHistory, filtered: HistoryFilter) -> ScratchHistory:
    if not filtered.commits:
        return history
    paths, blobs = set(filtered.paths), set(filtered.blobs)
    renamed = rewrite(
        history.folder, history.commit, filtered.commits, lambda path, blob: blob in blobs or path in paths
    )
    record_renamed(history.cached, history.commit, renamed)
    return replace(
        history, commit=renamed[history.commit], tags=moved_tags(history.folder, history.tags, renamed)
    )


def _search(tree: CommitTree, history: ScratchHistory, answers: TaskAnswers) -> HistoryFilter:
    by_path = _at_paths(history, sorted(answers.paths)) if answers.paths else []
    paths = {addition.path for addition in by_path}
    by_content = []
    if blobs := _secret_blobs(tree, history, answers, by_path):
        additions = _additions(history, *history.recent)
        if history.anchor and history.present(blobs, history.shared_objects()):
            additions += _additions(history, history.anchor)
        by_content = [each for each in additions if each.blob in blobs and each.path not in paths]
    return HistoryFilter(
        paths=sorted(paths),
        blobs=sorted({addition.blob for addition in by_content}),
        commits=sorted({addition.commit for addition in by_path + by_content}),
        found=sorted(paths | {addition.path for addition in by_content}),
    )


def _at_paths(history: ScratchHistory, paths: list[str]) -> list[_Addition]:
    additions = _additions(history, *history.recent, "--", *paths)
    if history.anchor:  # the slow part, and the same for all tasks with this anchor
        record = history.cached.folder / "plans" / digest(history.anchor, paths)
        with locked(record.with_suffix(".lock")):
            if (older := read_sealed(record)) is None:
                write_sealed(record, older := _additions(history, history.anchor, "--", *paths))
        additions += [_Addition(*each) for each in older]
    return additions


def _secret_blobs(
    tree: CommitTree, history: ScratchHistory, answers: TaskAnswers, by_path: list[_Addition]
) -> set[str]:
    def names(contents: Iterable[bytes]) -> set[str]:
        telling = [content for content in contents if len(content.strip()) > _TELLS_NOTHING]
        telling += [content.replace(b"\r\n", b"\n") for content in telling]
        algorithm = tree.repository.object_format
        return {hashlib.new(algorithm, b"blob %d\0%s" % (len(each), each)).hexdigest() for each in telling}

    certain = names(answers.certain)
    blobs = history.present(certain | names(answers.supporting))
    if not blobs:
        return blobs
    holders = {addition.path for addition in by_path if addition.blob in certain}
    drafts = _with_former_names(history, [addition for addition in by_path if addition.path in holders])
    blobs |= {draft.blob for draft in drafts}
    withheld = {addition.path for addition in by_path}
    return blobs - {
        entry.sha
        for path, entry in tree.own_listing.items()
        if entry.sha in blobs and path not in withheld
        if entry.sha not in certain or entry.sha in names([answers.laid_over.get(path, b"")])
    }


def _with_former_names(history: ScratchHistory, drafts: list[_Addition]) -> set[_Addition]:
    """The drafts, with their versions from before the file was renamed, even if the rename edited it."""
    found, pending = set(drafts), list(drafts)
    options = ("-z", "-r", "-M", "--diff-filter=R", "--name-status", "--no-commit-id")
    renames = cache(lambda commit: fields(git("diff-tree", *options, commit, cwd=history.folder)))
    while pending:
        draft = pending.pop()
        words = renames(draft.commit)
        if former := dict(zip(words[2::3], words[1::3], strict=True)).get(draft.path):
            earlier = set(_additions(history, draft.commit, "--", former)) - found
            found |= earlier
            pending += earlier
    return found


def _additions(history: ScratchHistory, *revisions: str) -> list[_Addition]:
    """Every point in the history at which a commit gave a path new content."""
    options = ("-z", "-c", "--raw", "--root", "--no-abbrev", "--no-renames", "--full-history", "--format=%H")
    words = iter(fields(git("log", *options, *revisions, cwd=history.folder)))
    additions, commit = [], ""
    for word in words:
        if word.lstrip("\n").startswith(":"):
            blob, path = word.split()[-2], next(words)
            if blob.strip("0"):
                additions.append(_Addition(commit, blob, path))
        elif word.strip():
            commit = word.strip()
    return additions
