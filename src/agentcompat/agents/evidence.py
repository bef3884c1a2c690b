"""Store what an agent leaves, also when the disk fills or the change is more than a patch can hold."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentcompat.agents.secrets import Secrets
from agentcompat.common.errors import InfraError, PatchError
from agentcompat.common.files import write_durably
from agentcompat.common.limits import MIB

if TYPE_CHECKING:
    from agentcompat.git.change import Change
    from agentcompat.workspace.workspace import Workspace

_RESERVE_BYTES = 2 * MIB
_COLLECTION_TRIES = 3


class TranscriptFile(io.FileIO):
    """Drops what a full disk refuses, so that the adapter still gets to read the agent's cost."""

    def write(self, content: Any) -> int:
        end = self.tell()
        with suppress(OSError):
            if super().write(content) == len(content):
                return len(content)
        self.seek(self.truncate(end))  # half a line would not parse
        return len(content)


@contextmanager
def reserved_space(evidence: Path) -> Iterator[None]:
    """Hold some of the disk while the agent works, so that afterwards its cost and patch find room."""
    reserve = evidence / ".reserve"
    try:
        reserve.write_bytes(bytes(_RESERVE_BYTES))
        yield
    finally:
        reserve.unlink(missing_ok=True)


def store_patch(workspace: "Workspace", secrets: Secrets, patch: Path) -> dict[str, Any]:
    """The fields of an `Attempt` that describe the patch."""
    # Ctrl-C goes to the whole process group, and so ends whichever `git` or `find` is at work here.
    for _ in range(_COLLECTION_TRIES - 1):
        with suppress(InfraError, OSError):
            return _store_patch(workspace, secrets, patch)
    return _store_patch(workspace, secrets, patch)


def _store_patch(workspace: "Workspace", secrets: Secrets, patch: Path) -> dict[str, Any]:
    def store(change: "Change") -> dict[str, Any]:
        change, masked_files = secrets.masked_change(change, workspace.task)
        write_durably(patch, change.patch())
        ignored_files = tuple(map(secrets.mask, change.ignored))
        return {"patch": patch, "ignored_files": ignored_files, "masked_files": masked_files}

    try:
        return store(workspace.collect())
    except PatchError as error:
        reason = secrets.mask(f"its patch could not be collected whole: {error}")
    refused = {"failure": "AGENT_ERROR", "message": reason}
    with suppress(PatchError):
        return store(workspace.collect(partial=True)) | refused
    return refused
