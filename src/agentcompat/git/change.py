"""A difference from the start commit, whoever made it and in whatever form it came."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from agentcompat.common.files import File
from agentcompat.git.disk import check_paths, check_size
from agentcompat.git.patches import apply_patch, write_patch
from agentcompat.git.program import fields
from agentcompat.git.start import Start, capture
from agentcompat.git.tree import FOLDER, GITLINK, CommitTree, EditedTree, Tree, parents
from agentcompat.git.working import working_files


class Change:
    def __init__(self, start: Start, files: Mapping[str, File | None], ignored: Iterable[str] = ()) -> None:
        """`files` holds the new content, as it would be committed. Files that equal the commit's are dropped."""
        self.start = start
        files = _displaced(start.tree, files) | dict(files)
        old = start.tree.files(files)
        self._edits = {path: files[path] for path in sorted(files) if files[path] != old[path]}
        self.paths = tuple(self._edits)
        """Sorted, with both sides of each rename."""
        self.ignored = tuple(sorted(ignored))
        """Ignored paths that changed. They are no part of the patch."""
        self.before: Tree = start.tree
        self.after: Tree = EditedTree(start.tree, self._edits)

    def files(self, paths: Iterable[str] | None = None) -> dict[str, File | None]:
        """The content afterwards, by default of every changed path. None stands for no file."""
        return dict(self._edits) if paths is None else self.after.files(paths)

    def patch(self) -> bytes:
        """The change as a patch that `git apply` takes at the start commit."""
        return self._written[0]

    @property
    def renames(self) -> dict[str, str]:
        """The old path of each renamed file, by its new path."""
        return self._written[1] if None in self._edits.values() else {}

    @cached_property
    def _written(self) -> tuple[bytes, dict[str, str]]:
        return write_patch(self.start.tree, self._edits)


def _displaced(tree: CommitTree, files: Mapping[str, File | None]) -> dict[str, File | None]:
    """A path is a file or a folder, so a new file deletes what is in its way."""
    written = {path for path, file in files.items() if file}
    above = {folder for path in written for folder in parents(path)}
    entries = tree.entries(above | files.keys())
    gone = [path for path in above & entries.keys() if entries[path].mode not in (FOLDER, GITLINK)]
    if folders := tuple(f"{path}/" for path in written & entries.keys() if entries[path].mode == FOLDER):
        gone += [path for path in tree.paths() if path.startswith(folders)]
    return dict.fromkeys(gone)


def change_from_patch(start: Start, patch: bytes, ignored: Iterable[str] = ()) -> Change:
    """Raises `PatchError` unless it applies exactly."""
    return Change(start, apply_patch(start.tree, patch), ignored)


def change_from_working_tree(start: Start) -> Change:
    """Committed, staged, unstaged and untracked work alike. Nothing tells which ignored files changed."""
    return Change(start, working_files(start.tree))


def change_from_commit(start: Start, head: str) -> Change:
    repository = start.repository
    commit = capture(repository.url or str(repository.git_dir), head).commit
    options = ("-z", "-r", "--name-only", "--ignore-submodules=none")
    paths = fields(repository.git("diff-tree", *options, start.commit, commit))
    check_paths(paths)
    tree = CommitTree(repository, commit)
    asked = "".join(f"{entry.sha}\n" for entry in tree.entries(paths).values()).encode()
    sizes = repository.git("cat-file", "--batch-check=%(objectsize)", stdin=asked).split()
    check_size(sum(int(size) for size in sizes if size.isdigit()), f"the change up to {head}")
    return Change(start, tree.files(paths))
