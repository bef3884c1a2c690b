"""With no `setup`, a workspace uses what the user has installed already."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from agentcompat.ecosystems.host import hosts
from agentcompat.git.ignoring import ignored_among, is_python_environment
from agentcompat.git.start import Start
from agentcompat.git.working import untracked_entries
from agentcompat.workspace.inventory import PACKAGE_FOLDERS
from agentcompat.workspace.snapshot import HOME, TREE

# These are copied and not mounted, since tools write caches into them and their links are relative.
_COPIED = (*PACKAGE_FOLDERS, *(glob for host in hosts().values() for glob in host.borrowed))
_TOOLS_OWN = tuple(name for host in hosts().values() for name in host.caches)


@dataclass(frozen=True)
class UserPackages:
    checkout: Path | None = None
    environments: tuple[str, ...] = ()
    """Python virtual environments in the checkout. They hold absolute paths, so they are mounted in place."""
    copies: tuple[str, ...] = ()
    downloads: tuple[tuple[str, Path], ...] = ()
    """The user's download caches: the path within a home, and the real folder."""

    @property
    def environment_folders(self) -> list[Path]:
        return [self.checkout / path for path in self.environments if self.checkout]

    @property
    def shown(self) -> list[Path]:
        return self.environment_folders + [folder for _, folder in self.downloads]

    def fingerprint(self) -> object:
        copied = [sorted(_times(f"{self.checkout}/{path}")) for path in self.copies]
        return self, copied, [folder.stat().st_mtime_ns for _, folder in self.downloads]

    def lay_out(self, slot: Path, *, mounted: bool) -> None:
        for path in (*self.environments, *self.copies):
            source, target = Path(f"{self.checkout}/{path}"), slot / TREE / path
            if (
                target.parent.resolve() != target.parent
                or not target.parent.is_dir()
                or os.path.lexists(target)
            ):
                continue
            if path in self.environments:
                target.mkdir() if mounted else target.symlink_to(source)
            elif source.is_dir():
                shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(*_TOOLS_OWN))
            else:
                shutil.copy2(source, target)
            with (slot / TREE / ".git/info/exclude").open("ab") as excluded:
                excluded.write(os.fsencode(f"/{path}\n"))
        for path, folder in self.downloads:
            (slot / HOME / path).parent.mkdir(parents=True, exist_ok=True)
            (slot / HOME / path).symlink_to(folder)


def find_user_packages(start: Start) -> UserPackages:
    checkout = start.checkout
    if not checkout or not (checkout / ".git").exists():  # a cluster's worker knows only its path
        return UserPackages(downloads=_downloads())
    untracked = sorted(untracked_entries(start.repository))
    named = [path for path in untracked if any(fnmatch(Path(path).name, each) for each in _COPIED)]
    copies = [
        path.rstrip("/")
        for path in ignored_among(start.tree, named) | set(filter(_is_linked_packages, named))
    ]
    environments = [path.rstrip("/") for path in untracked if is_python_environment(checkout / path)]
    return UserPackages(checkout, tuple(environments), tuple(sorted(copies)), _downloads())


def _is_linked_packages(path: str) -> bool:
    return path.rpartition("/")[2] in PACKAGE_FOLDERS


def _downloads() -> tuple[tuple[str, Path], ...]:
    places = {path: folder for host in hosts().values() for path, folder in host.downloads().items()}
    return tuple((path, folder.resolve()) for path, folder in places.items() if os.path.isdir(folder))


def _times(top: str) -> Iterator[tuple[str, int, int]]:
    pending = [top]
    while pending:
        path = pending.pop()
        with suppress(FileNotFoundError):
            if (path == top or not os.path.islink(path)) and os.path.isdir(path):
                pending += [f"{path}/{name}" for name in os.listdir(path) if name not in _TOOLS_OWN]
            else:
                status = os.lstat(path)
                yield path, status.st_size, status.st_mtime_ns


def refuse_editable(borrowed: UserPackages) -> None:
    """Refuse an editable install under `--sandbox none`: tests would import the user's checkout, and not the
    workspace.
    """
    if borrowed.checkout:
        for host in hosts().values():
            host.refuse_links_to(borrowed.checkout, borrowed.environment_folders)
