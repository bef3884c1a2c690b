"""Something that happened on a forge, as the webhook receiver keeps it."""

from datetime import datetime
from typing import NamedTuple

from agentcompat.records.base import Record, Text


class ForgeEvent(Record):
    delivery: Text
    """The forge's id for the delivery. The signature does not cover it."""
    received_at: datetime
    kind: Text
    """GitHub's name, such as push or pull_request."""
    action: Text | None = None
    repo: str | None = None
    repo_id: int | None = None
    """Tells a repository from an earlier one of the same name."""
    actor: Text | None = None
    ref: Text | None = None
    sha: str | None = None
    number: int | None = None
    """The number of the issue or pull request."""
    text: Text = ""
    """A commit's message, a title, or the words of a comment or review."""

    @property
    def brings_commit(self) -> bool:
        if self.kind == "push":
            wanted = not (self.ref or "").startswith("refs/tags/")
        else:  # Gitea says "synchronized"
            updates = ("opened", "reopened", "ready_for_review", "synchronize", "synchronized")
            wanted = self.kind == "pull_request" and self.action in updates
        return wanted and self.repo is not None and self.sha is not None


class InboxEntry(NamedTuple):
    """A stored event, and how far the judging of its commit has come."""

    id: int
    event: ForgeEvent
    tries: int
    waiting: bool
    result: str | None
    """The outcome of judging its commit, or why there is none."""
    run_id: str | None
