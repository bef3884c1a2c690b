"""What a user's working tree holds that a commit does not. Their index is read for its times alone."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.common.files import EXECUTABLE, REGULAR, SYMLINK, File, cache_folder
from agentcompat.git.attributes import as_committed
from agentcompat.git.disk import read_from_disk, status_of, walk
from agentcompat.git.ignoring import check_ignore, ignored_among, is_python_environment
from agentcompat.git.lfs import LARGEST_POINTER, pointed_at
from agentcompat.git.program import fields, git, scratch_repository
from agentcompat.git.repository import Repository, find_repository
from agentcompat.git.tree import GITLINK, CommitTree, is_safe


@dataclass(frozen=True)
class _Scan:
    root: Path
    settings: dict[str, str]
    maybe_changed: set[str]
    """Paths that may differ from the commit."""
    indexed: dict[str, int]
    """The mode of each of those paths that is in the index."""


def working_files(tree: CommitTree) -> dict[str, File | None]:
    """The working tree's files as they would be committed, for at least each path that differs from `tree`."""
    scan = _scan(tree)
    maybe_changed = scan.maybe_changed - _same_as_committed(tree, scan)
    on_disk = read_from_disk(scan.root, maybe_changed)
    files = as_committed(tree, on_disk, _setting(scan.settings, "autocrlf", "false"))
    for path, mode in scan.indexed.items():
        file = files.get(path)
        if mode == GITLINK:
            files |= _submodule_files(tree, scan.root, path)
        elif file and _trusts_index_mode(scan, file.mode, mode):
            files[path] = File(file.content, mode)
    return files


def uncommitted_paths(tree: CommitTree) -> list[str]:
    scan = _scan(tree)
    paths = scan.maybe_changed - _same_as_committed(tree, scan)
    return sorted(path for path in paths if scan.indexed.get(path) != GITLINK)


def untracked_entries(repository: Repository) -> list[str]:
    """The topmost paths that the index lacks, ignored or not. A folder's ends in a slash."""
    with _reading_index(repository) as env:
        return fields(git("ls-files", "-z", "--others", "--directory", cwd=repository.checkout, env=env))


@contextmanager
def _reading_index(repository: Repository) -> Iterator[dict[str, str]]:
    """Variables under which git sees the user's files and index, but none of their filters or hooks."""
    with scratch_repository(repository.object_format, [repository.objects]) as folder:
        for shared in repository.git_dir.glob("sharedindex.*"):
            shutil.copy(shared, folder / ".git")
        yield {
            "GIT_DIR": str(folder / ".git"),
            "GIT_WORK_TREE": str(repository.checkout),
            "GIT_INDEX_FILE": str(repository.git_dir / "index"),
        }


def _scan(tree: CommitTree) -> _Scan:
    repository, root = tree.repository, tree.repository.checkout
    if root is None:
        raise ConfigError("this repository has no working tree to check; give --head or --patch")
    with _reading_index(repository) as env, ThreadPoolExecutor(1) as beside:
        listed = beside.submit(
            git, "ls-files", "-zv", "--cached", "--others", "--directory", cwd=root, env=env
        )
        asked = ("config", "-z", "--type=path", "--get-regexp", r"^core\.[a-z]*$")
        answer = git(*asked, git_dir=repository.git_dir, as_user=True, statuses=(0, 1, 128))
        settings = dict(line.removeprefix("core.").partition("\n")[::2] for line in fields(answer))
        passed = [
            f"core.{name}=false"
            for name in ("filemode", "symlinks")
            if _setting(settings, name, "true") == "false"
        ]
        compare = ("diff-index", "-z", "--ignore-submodules=dirty", tree.commit)
        raw = fields(git(*(word for each in passed for word in ("-c", each)), *compare, cwd=root, env=env))
        listing = b"\0" + listed.result()
    indexed = {path: int(about.split()[1], 8) for about, path in zip(raw[::2], raw[1::2], strict=True)}
    indexed |= {path: GITLINK for path in tree.submodules if path not in indexed}
    scan = _Scan(root, settings, set(indexed), indexed)
    untracked = []
    for flag, name in re.findall(rb"\0([^H]) ([^\0]+)", listing):
        path = os.fsdecode(name)
        if flag == b"?":
            untracked.append(path)
        elif (
            flag not in b"Ss"
            or _setting(scan.settings, "sparsecheckout", "false") == "false"
            or status_of(root, path)
        ):
            scan.maybe_changed.add(path)  # git was told not to look at this one
    scan.maybe_changed.update(_unignored(tree, scan, untracked))
    return scan


def _unignored(tree: CommitTree, scan: _Scan, untracked: list[str]) -> set[str]:
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    personal = Path(scan.settings.get("excludesfile") or home / "git/ignore")

    def unignored(paths: set[str]) -> set[str]:
        paths = paths - ignored_among(None, paths)
        return paths - _ignored_locally(tree.repository, paths, personal)

    tops = unignored(set(untracked))
    cache = cache_folder()

    def enter(folder: str) -> bool:
        inside = scan.root / folder
        is_link = scan.indexed.get(folder) == GITLINK
        return is_safe(folder) and not (inside == cache or is_link or is_python_environment(inside))

    found = {path for top in tops for path in walk(scan.root, top.rstrip("/"), enter) if is_safe(path)}
    return (found & tops) | unignored(found - tops)


def _ignored_locally(repository: Repository, paths: set[str], personal: Path) -> set[str]:
    """What `git add` would leave out here and now. No commit will hold it, and it may well be a secret."""
    if not paths:
        return set()
    with _reading_index(repository) as env:
        if (exclude := repository.common_dir / "info/exclude").is_file():
            Path(env["GIT_DIR"], "info").mkdir()
            shutil.copyfile(exclude, Path(env["GIT_DIR"], "info/exclude"))
        return check_ignore(paths, personal, cwd=repository.checkout, env=env)


def _same_as_committed(tree: CommitTree, scan: _Scan) -> set[str]:
    """Files that were merely touched. They may be many or huge, so they are hashed where they lie."""
    same, other = set(), {}
    for path, entry in tree.entries(scan.maybe_changed).items():
        status = status_of(scan.root, path)
        if not status or status.st_mode & 0o170100 != entry.mode & 0o170100 or entry.mode == SYMLINK:
            continue
        if entry.mode in (REGULAR, EXECUTABLE):
            header = b"blob %d\0" % status.st_size
            if _hash(scan.root / path, tree.repository.object_format, header) == entry.sha:
                same.add(path)
            else:
                other[path] = entry
    if (tree.repository.common_dir / "lfs").is_dir():
        for path, file in tree.files(other).items():
            sha = pointed_at(file.content[: LARGEST_POINTER + 1]) if file else None
            if sha and sha == _hash(scan.root / path, "sha256"):
                same.add(path)
    return same


def _hash(path: Path, algorithm: str, header: bytes = b"") -> str:
    with path.open("rb", buffering=0) as file:
        hashed = hashlib.new(algorithm, header)
        while chunk := file.read(1 << 16):
            hashed.update(chunk)
    return hashed.hexdigest()


def _setting(settings: dict[str, str], name: str, default: str) -> str:
    value = settings.get(name, default).lower()
    return "false" if value in ("no", "off", "0") else value or "true"


def _trusts_index_mode(scan: _Scan, on_disk: int, indexed: int) -> bool:
    """Whether to take the mode from the index: `core.filemode` or `core.symlinks` says that the disk's is
    unreliable.
    """
    if on_disk == SYMLINK or not indexed:
        return False
    return _setting(scan.settings, "symlinks" if indexed == SYMLINK else "filemode", "true") == "false"


def _submodule_files(tree: CommitTree, root: Path, path: str) -> dict[str, File | None]:
    repository = find_repository(root / path) if (root / path / ".git").exists() else None
    head = repository.resolve("HEAD") if repository else None
    if not repository or not head:
        return {path: tree.get(path)}
    files: dict[str, File | None] = {path: File(head.encode(), GITLINK)}
    if tree.get(path) == files[path]:
        files |= {
            f"{path}/{inner}": file for inner, file in working_files(CommitTree(repository, head)).items()
        }
    return files
