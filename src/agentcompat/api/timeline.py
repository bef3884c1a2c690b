"""Read what the webhook receiver has kept."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.records.event import InboxEntry
from agentcompat.runs.store import store_beside
from agentcompat.servers.webhook.inbox import Inbox, inbox_file


def timeline(
    contract: Path | None = None, *, actors: Collection[str] = (), repo: str | None = None
) -> list[InboxEntry]:
    """List the stored events in order of arrival. `repo` is OWNER/NAME or NAME."""
    store = store_beside(contract)
    if not inbox_file(store).exists():
        raise ConfigError(f"no events are stored in {store.folder}; receive some with `agentcompat webhook`")
    wanted = {actor.lower() for actor in actors}
    with closing(Inbox(store)) as inbox:
        return [
            entry
            for entry in inbox.entries()
            if not wanted or (entry.event.actor or "").lower() in wanted
            if repo is None or f"/{entry.event.repo}".lower().endswith(f"/{repo.lower()}")
        ]
