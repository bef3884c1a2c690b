"""Read and write the files of a working tree that anyone may have arranged to mislead us."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from agentcompat.common.cache import remove
from agentcompat.common.errors import PatchError
from agentcompat.common.files import EXECUTABLE, REGULAR, SYMLINK, File
from agentcompat.common.limits import MIB, PATCH_BYTES
from agentcompat.git.tree import is_safe, parents


def check_size(size: int, what: str) -> None:
    if size > PATCH_BYTES:
        raise PatchError(
            f"{what} is larger than the limit of {PATCH_BYTES // MIB} MiB for a patch; "
            "if it is build output, list it in the start commit's .gitignore"
        )


def status_of(root: Path, path: str) -> os.stat_result | None:
    """None where nothing is there, or only by way of a link."""
    try:
        above = (os.lstat(f"{root}/{folder}") for folder in reversed(list(parents(path))))
        return os.lstat(f"{root}/{path}") if all(stat.S_ISDIR(each.st_mode) for each in above) else None
    except FileNotFoundError:
        return None


def read_from_disk(root: Path, paths: Iterable[str]) -> dict[str, File | None]:
    """As git would: a folder, a pipe or a socket is no file. Refuses more than a patch may hold."""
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
    """The files and links at or under `top`, in those folders that `enter` allows."""
    pending = [(top, stat.S_IFMT(os.lstat(root / top).st_mode) == stat.S_IFDIR)]
    while pending:
        path, is_folder = pending.pop()
        if not is_folder:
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
