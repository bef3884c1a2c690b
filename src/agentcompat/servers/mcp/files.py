"""List and read an attempt's workspace, for a client on another machine. No link is ever followed."""

import os
import stat
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from agentcompat.common.limits import MCP_FILE_BYTES, MIB
from agentcompat.git.disk import status_of, walk
from agentcompat.git.ignoring import ALWAYS_IGNORED, is_python_environment
from agentcompat.git.tree import is_safe
from agentcompat.servers.mcp.attempts import AttemptError


def list_files(root: Path, folder: str = "") -> list[str]:
    """List files recursively. Installed packages and caches are skipped unless `folder` names them."""
    top = _within(root, folder)

    def enter(path: str) -> bool:
        unasked = f"{path.rpartition('/')[2]}/" in ALWAYS_IGNORED or is_python_environment(root / path)
        return path == top or (is_safe(path) and not unasked)

    try:
        status = None if root.is_symlink() else status_of(root, top)
        if status and stat.S_ISDIR(status.st_mode):
            tops = [top] if top else os.listdir(root)  # noqa: PTH208
            return sorted(path for each in tops for path in walk(root, each, enter) if is_safe(path))
    except OSError as error:
        raise AttemptError(f"{folder[:200]!r} cannot be listed ({error.strerror})") from None
    raise AttemptError(f"{folder[:200]!r} is not a folder of the workspace; links are not followed")


def read_file(root: Path, path: str) -> bytes:
    # Each part is opened from the last, so a link that is swapped in meanwhile is not followed either.
    with ExitStack() as stack:
        opened = None
        try:
            for part in (str(root), *_within(root, path).split("/")):
                opened = os.open(part or ".", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=opened)
                stack.callback(os.close, opened)
        except OSError as error:
            raise AttemptError(
                f"{path[:200]!r} cannot be read ({error.strerror}); links are not followed, "
                "and list_files shows what is there"
            ) from None
        if opened is None or not stat.S_ISREG(os.fstat(opened).st_mode):
            raise AttemptError(f"{path[:200]!r} is not a file; list_files shows what is there")
        with open(opened, "rb", closefd=False) as file:
            content = file.read(MCP_FILE_BYTES + 1)
    if len(content) > MCP_FILE_BYTES:
        raise AttemptError(f"{path[:200]!r} is larger than the limit of {MCP_FILE_BYTES // MIB} MiB")
    return content


def _within(root: Path, written: str) -> str:
    """Make a client's path relative to the root ("" for the root itself), and refuse unsafe paths."""
    path = PurePosixPath(written)
    relative = str(path.relative_to(root) if path.is_relative_to(root) else path)
    if relative != "." and not is_safe(relative):
        raise AttemptError(
            f"{written[:200]!r} is outside the workspace's files; give a path such as src/app.py"
        )
    return "" if relative == "." else relative
