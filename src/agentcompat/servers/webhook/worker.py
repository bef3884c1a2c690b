"""Watch a forge: keep each event, and judge the commits that they bring, one at a time, in the background."""

import fcntl
import hashlib
import logging
import os
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from datetime import UTC, datetime, timedelta

from agentcompat.common.cache import open_locked
from agentcompat.common.errors import AgentcompatError, ConfigError
from agentcompat.common.text import listed
from agentcompat.config.contract import Contract
from agentcompat.forge.client import Forge
from agentcompat.forge.events import parse_event
from agentcompat.records.event import ForgeEvent, InboxEntry
from agentcompat.runs.store import Store, StoreError
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.servers.webhook.commit_judge import MARKER, CommitJudge
from agentcompat.servers.webhook.inbox import Inbox, inbox_file
from agentcompat.servers.webhook.repositories import CommitGoneError, listed_repositories

_LONGEST_WAIT = 600
_GIVE_UP_AFTER = timedelta(days=3)
_TRIES_WHEN_GONE = 3  # a forge's replicas can lag behind its events
_log = logging.getLogger("agentcompat")

Arrival = tuple[str, ForgeEvent]


def arrival(kind: str, delivery: str, body: bytes) -> Arrival:
    """Parse a delivery whose signature has been verified. Raises PayloadError."""
    event = parse_event(kind, delivery, body)
    return f"{kind} {hashlib.sha256(body).hexdigest()}", event


class WebhookWorker(AbstractContextManager["WebhookWorker"]):
    """Stores and judges events. Without GITHUB_TOKEN it only stores them, for a later worker to judge."""

    def __init__(self, contract: Contract, sandbox: str = "auto") -> None:
        listed_repositories(contract)  # report mistakes in `watch`, even with no token
        self._sandbox = choose_sandbox(sandbox)
        self._login: str | None = None
        self._wake, self._stopping = threading.Event(), False
        store = Store(contract.store)
        with ExitStack() as stack:
            self.inbox = Inbox(store)
            stack.callback(self.inbox.close)
            if (
                lock := open_locked(inbox_file(store).with_name("lock"), fcntl.LOCK_EX | fcntl.LOCK_NB)
            ) is None:
                raise ConfigError(f"another receiver is using {store.folder}; stop it first")
            stack.callback(os.close, lock)
            if forge := Forge.from_environment():
                stack.enter_context(forge)
                commits = CommitJudge(contract, forge, self.inbox, self._sandbox)
                self.inbox.make_all_due()
                self._thread = threading.Thread(target=self._work, args=(forge, commits), daemon=True)
                self._thread.start()
                stack.callback(self._thread.join, 5)  # what is cut short is done again at the next start
            else:
                _log.warning("note: GITHUB_TOKEN is not set, so events are recorded and wait to be judged")
            self._stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._stack.close()

    def stop(self) -> None:
        self._stopping = True
        self._sandbox.stop()
        self._wake.set()

    def is_own(self, event: ForgeEvent) -> bool:
        """Whether it is our own comment. Anyone can type the marker, so the author counts once we know ours."""
        return event.text.startswith(MARKER) and self._login in (None, event.actor)

    def keep(self, arrivals: Sequence[Arrival]) -> list[bool]:
        """Store the events with one flush to disk, and return whether each was new."""
        fresh = self.inbox.add(arrivals)
        if any(event.brings_commit for _, event in arrivals):
            self._wake.set()
        return fresh

    def _work(self, forge: Forge, commits: CommitJudge) -> None:
        self._get_ready(forge, commits)
        while not self._stopping:
            self._wake.clear()
            try:
                if entry := self.inbox.next_due():
                    self._try(commits, entry)
                    continue
            except StoreError as error:
                _log.error("error: %s", error)
            self._wake.wait(1)

    def _get_ready(self, forge: Forge, commits: CommitJudge) -> None:
        watched = commits.watched
        _log.info(
            "watching %s",
            listed(watched.tasks, 20) or "nothing; list a scenario under `tasks`, or see `watch`",
        )
        with suppress(AgentcompatError):
            self._login = forge.user
        for repo, task in watched.tasks.items():
            if "/" in repo and task.prompt:  # before an agent can push to the default branch
                try:
                    watched.start_of(task, repo)
                except (AgentcompatError, OSError) as error:
                    _log.error("error: %s", error)

    def _try(self, commits: CommitJudge, entry: InboxEntry) -> None:
        event = entry.event
        subject = f"{event.repo} {(event.sha or '')[:10]} by {event.actor}"
        try:
            answer = commits.answer(event)
        except Exception as error:  # noqa: BLE001 (one event must not end the judging of all the others)
            if self._stopping:
                return
            is_bug = not isinstance(error, AgentcompatError | OSError)
            _log.error("%s: error: %s", subject, error, exc_info=is_bug)
            if _is_hopeless(entry, error):
                self.inbox.settle(entry, f"given up: {error}")
            else:
                self.inbox.postpone(
                    entry, min(_LONGEST_WAIT, 2 ** min(entry.tries, 10)), f"will retry: {error}"
                )
            return
        if isinstance(answer, str):
            _log.info("%s: %s", subject, answer)
            self.inbox.settle(entry, answer)
        else:
            trial, run_id = answer.trials[0], answer.plan.run_id
            _log.info(
                "%s: %s (run %s)%s",
                subject,
                trial.outcome,
                run_id,
                f": {trial.message}" * bool(trial.message),
            )
            self.inbox.settle(entry, trial.outcome, run_id)


def _is_hopeless(entry: InboxEntry, error: Exception) -> bool:
    if isinstance(error, CommitGoneError):
        return entry.tries + 1 >= _TRIES_WHEN_GONE
    return entry.tries >= 10 and datetime.now(UTC) - entry.event.received_at > _GIVE_UP_AFTER
