"""A forge's events by actor, for the terminal and as JSON."""

import json
from collections import defaultdict
from collections.abc import Sequence

from agentcompat.common.text import counted, shortened
from agentcompat.records.event import InboxEntry
from agentcompat.reports.terminal_page import Page


def print_timeline(entries: Sequence[InboxEntry]) -> None:
    page, by_actor = Page(), defaultdict(list)
    for entry in entries:
        by_actor[entry.event.actor or "(nobody)"].append(_row(entry))
    for actor, rows in by_actor.items():
        page.say(actor, style="bold")
        page.table(["received (UTC)", "repository", "event", "where", "commit", "text", "result"], rows, 1)
        page.gap()
    page.say(f"{counted(len(entries), 'event')}.")
    page.print()


def timeline_json(entries: Sequence[InboxEntry]) -> str:
    events = [
        entry.event.model_dump(mode="json")
        | {"waiting": entry.waiting, "result": entry.result, "run_id": entry.run_id}
        for entry in entries
    ]
    return json.dumps({"schema_version": 1, "events": events}, indent=1) + "\n"


def _row(entry: InboxEntry) -> list[str]:
    event = entry.event
    result = entry.result or ("waiting" if entry.waiting else "")
    return [
        f"{event.received_at:%Y-%m-%d %H:%M:%S}",
        event.repo or "",
        f"{event.kind} {event.action or ''}".strip(),
        f"#{event.number}" if event.number else (event.ref or "").removeprefix("refs/heads/"),
        (event.sha or "")[:10],
        shortened(event.text.strip().partition("\n")[0].strip(), 60),
        f"{result} (run {entry.run_id})" if entry.run_id else result.partition("\n")[0],
    ]
