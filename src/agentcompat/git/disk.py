"""Read and write the files of a working tree that anyone may have arranged to mislead us."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from agentcompat.common.cache import remove
from agentcompat.common.errors import PatchError
from agentcompat.common.files import EXECUTABLE, REGULAR, SYMLINK, File
from agentcompat.common.limits import MIB, PATCH_BYTES, PATCH_DEPTH, PATCH_FILES
from agentcompat.git.tree import is_safe, parents

_LONGEST_PATH = 3000  # with the workspace's own before it, still less than Linux can name


def check_size(size: int, what: str) -> None:
    if size > PATCH_BYTES:
        raise PatchError(
            f"{what} is larger than the limit of {PATCH_BYTES // MIB} MiB for a patch; "
            "if it is build output, list it in the start commit's .gitignore"
        )


def check_paths(paths: Collection[str]) -> None:
    """Refuse a change that has too many, or too deep ones, before any work is spent on each."""
    if len(paths) > PATCH_FILES:
        busiest = Counter(path.partition("/")[0] for path in paths).most_common(1)[0][0]
        raise PatchError(
            f"the change has {len(paths):,} files, most of them in {busiest}, and the limit for a patch is "
            f"{PATCH_FILES:,}; if they are build output, list them in the start commit's .gitignore"
        )
    if deep := next(filter(is_too_deep, paths), None):
        raise PatchError(
            f"{deep[:60]}... is nested deeper than the limit of {PATCH_DEPTH} folders for a patch"
        )


def is_too_deep(path: str) -> bool:
    return path.count("/") > PATCH_DEPTH or len(path) > _LONGEST_PATH


def what_fits(root: Path, paths: Iterable[str], first: Collection[str]) -> list[str]:
    """As many of the paths as one patch can hold: those in `first`, then the shallowest."""
    kept, room = [], PATCH_BYTES // 4  # a patch is larger than its files
    for path in sorted(paths, key=lambda path: (path not in first, path.count("/"), path))[:PATCH_FILES]:
        size = status.st_size if (status := status_of(root, path)) else 0
        if size <= room and not is_too_deep(path):
            kept.append(path)
            room -= size
    return kept


def status_of(root: Path, path: str) -> os.stat_result | None:
    """`lstat` of a path. None if it is missing, or if a folder above it is a link."""
    try:
        above = (os.lstat(f"{root}/{folder}") for folder in reversed(list(parents(path))))
        return os.lstat(f"{root}/{path}") if all(stat.S_ISDIR(each.st_mode) for each in above) else None
    except FileNotFoundError:
        return None


def read_from_disk(root: Path, paths: Collection[str]) -> dict[str, File | None]:
    """Read files as git would: a folder, a pipe or a socket counts as absent. Refuses more than a patch may hold."""
    check_paths(paths)
    found = {path: status_of(root, path) for path in paths}
    sizes = {
        path: status.st_size for path, status in found.items() if status and stat.S_ISREG(status.st_mode)
    }
    if sizes:
        check_size(
            sum(sizes.values()), f"the change (its largest file is {max(sizes, key=sizes.__getitem__)})"
        )
    files: dict[str, File | None] = dict.fromkeys(found)
    for path, status in found.items():
        if status and stat.S_ISLNK(status.st_mode):
            files[path] = File(os.readlink(os.fsencode(root / path)), SYMLINK)  # noqa: PTH115 - Path would tidy it
        elif status and stat.S_ISREG(status.st_mode):
            mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR
            files[path] = File((root / path).read_bytes(), mode)
    return files


def walk(root: Path, top: str, enter: Callable[[str], bool]) -> Iterator[str]:
    """The files and links at or under `top`, in those folders that `enter` allows.

    A folder that is too deep to go into is given as if it were a file.
    """
    pending = [(top, stat.S_IFMT(os.lstat(root / top).st_mode) == stat.S_IFDIR)]
    while pending:
        path, is_folder = pending.pop()
        if not is_folder or is_too_deep(path):
            yield path
        elif enter(path):
            with os.scandir(f"{root}/{path}") as children:
                pending += [(f"{path}/{each.name}", each.is_dir(follow_symlinks=False)) for each in children]


def make_way(root: Path, path: str) -> None:
    """Leave nothing at the path, and real folders above it."""
    if not is_safe(path):
        raise PatchError(f"{path!r} is not a path within the repository")
    folder = path.rpartition("/")[0]
    if folder and not ((status := status_of(root, folder)) and stat.S_ISDIR(status.st_mode)):
        make_way(root, folder)
        (root / folder).mkdir()
    elif os.path.lexists(f"{root}/{path}"):
        remove(root / path)


def write_to_disk(root: Path, path: str, file: File) -> None:
    make_way(root, path)
    if file.mode == SYMLINK:
        if not file.content or b"\0" in file.content:
            raise PatchError(f"{path} is a symlink without a possible target")
        os.symlink(file.content, root / path)  # noqa: PTH211 - Path would tidy the target
    else:
        descriptor = os.open(f"{root}/{path}", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        with os.fdopen(descriptor, "wb") as written:
            os.fchmod(descriptor, 0o755 if file.mode == EXECUTABLE else 0o644)
            written.write(file.content)
