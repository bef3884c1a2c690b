"""Where a contract and the files that it names are read from."""

import glob
from pathlib import Path
from typing import Protocol

from agentcompat.common import limits
from agentcompat.common.files import EXECUTABLE, REGULAR, File


class FileReader(Protocol):
    def read(self, path: Path) -> File:
        """Raises OSError."""

    def files_under(self, folder: Path) -> list[Path] | None:
        """None where it is no folder."""

    def find(self, folder: Path, pattern: str) -> list[Path]:
        """The files that a glob matches, sorted."""


class DiskReader:
    def read(self, path: Path) -> File:
        if (status := path.stat()).st_size > limits.PATCH_BYTES:
            raise OSError(0, f"it is larger than {limits.PATCH_BYTES // limits.MIB} MiB")
        with path.open("rb") as stream:  # a device or a pipe has no size
            content = stream.read() if status.st_size else stream.read(limits.YAML_BYTES + 1)
        return File(content, EXECUTABLE if status.st_mode & 0o100 else REGULAR)

    def files_under(self, folder: Path) -> list[Path] | None:
        if not folder.is_dir():
            return None
        return [path for path in self.find(folder, "**") if "__pycache__" not in path.parts]

    def find(self, folder: Path, pattern: str) -> list[Path]:
        names = glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
        return sorted(folder / name for name in names if (folder / name).is_file())


DISK = DiskReader()
