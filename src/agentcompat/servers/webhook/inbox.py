"""A SQLite queue of a forge's events and their progress. Every write is on disk before its call returns."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agentcompat.records.event import ForgeEvent, InboxEntry
from agentcompat.runs.store import Store, StoreError

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS deliveries (id TEXT, digest TEXT, PRIMARY KEY (id, digest)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, digest TEXT UNIQUE, event TEXT,
    due REAL, tries INTEGER DEFAULT 0, result TEXT, run_id TEXT
);
CREATE INDEX IF NOT EXISTS waiting ON events (tries, id) WHERE due IS NOT NULL;
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
"""


def inbox_file(store: Store) -> Path:
    return store.folder / "webhook" / "events.sqlite"


class Inbox:
    """Thread-safe."""

    def __init__(self, store: Store) -> None:
        self._file = inbox_file(store)
        self._lock = threading.Lock()
        store.hide_from_git()
        self._file.parent.mkdir(exist_ok=True)
        self._database = sqlite3.connect(self._file, timeout=5, check_same_thread=False)
        with self._transaction() as database:
            database.executescript(_SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def add(self, arrivals: Iterable[tuple[str, ForgeEvent]]) -> list[bool]:
        """Store events, and return whether each was new. Duplicates are recognised by the digest of the body."""
        fresh = []
        with self._transaction() as database:
            for digest, event in arrivals:
                database.execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", (event.delivery, digest))
                row = digest, event.model_dump_json(), 0 if event.brings_commit else None
                added = database.execute(
                    "INSERT OR IGNORE INTO events (digest, event, due) VALUES (?, ?, ?)", row
                )
                fresh.append(added.rowcount == 1)
        return fresh

    def entries(self) -> list[InboxEntry]:
        """All events, in order of arrival."""
        return self._select("ORDER BY id")

    def next_due(self) -> InboxEntry | None:
        """The next event to judge. Those with the fewest tries go first, so a failing event blocks no other."""
        return next(iter(self._select("WHERE due <= ? ORDER BY tries, id LIMIT 1", time.time())), None)

    def make_all_due(self) -> None:
        with self._transaction() as database:
            database.execute("UPDATE events SET due = 0 WHERE due IS NOT NULL")

    def postpone(self, entry: InboxEntry, seconds: float, why: str) -> None:
        with self._transaction() as database:
            row = time.time() + seconds, why, entry.id
            database.execute("UPDATE events SET due = ?, tries = tries + 1, result = ? WHERE id = ?", row)

    def settle(self, entry: InboxEntry, result: str, run_id: str | None = None) -> None:
        with self._transaction() as database:
            row = result, run_id, entry.id
            database.execute("UPDATE events SET due = NULL, result = ?, run_id = ? WHERE id = ?", row)

    def recall(self, key: str) -> str | None:
        with self._transaction() as database:
            row = database.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def remember(self, key: str, value: str) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO notes VALUES (?, ?)", (key, value))

    def _select(self, which: str, *values: object) -> list[InboxEntry]:
        with self._transaction() as database:
            columns = "id, event, tries, due, result, run_id"
            rows = database.execute(f"SELECT {columns} FROM events {which}", values).fetchall()
        return [
            InboxEntry(number, ForgeEvent.model_validate_json(event), tries, due is not None, result, run_id)
            for number, event, tries, due, result, run_id in rows
        ]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.Error as error:
            raise StoreError(
                f"cannot use {self._file} ({error}); free some space or, if it is damaged, move it away"
            ) from None
