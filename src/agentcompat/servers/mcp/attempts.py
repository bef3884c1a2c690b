"""Attempts by agents that we do not launch: hand out a workspace, and judge what comes back."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agentcompat.agents.instructions import variant_files
from agentcompat.common.errors import AgentcompatError
from agentcompat.common.text import listed
from agentcompat.config.agent import Agent, AgentSettings
from agentcompat.config.contract import Contract
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.task_start import start_of
from agentcompat.judge.judge import Judge
from agentcompat.judge.preview import preview
from agentcompat.records.run import Run
from agentcompat.records.verdict import Verdict
from agentcompat.runs.external import external_agent_name, record_change
from agentcompat.runs.store import Store
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.standalone import StandaloneWorkspace, remove_abandoned_workspaces

MOST_OPEN = 64
IDLE_SECONDS = 24 * 3600


class AttemptError(AgentcompatError):
    """The caller's own mistake. Like a PatchError, and unlike other faults, it reveals nothing hidden."""


@dataclass
class OpenAttempt:
    id: str
    agent: str
    judge: Judge
    workspace: StandaloneWorkspace
    used_at: float = field(default_factory=time.monotonic)
    lock: threading.RLock = field(default_factory=threading.RLock)  # a second signal may re-enter `close`


class Attempts(AbstractContextManager["Attempts"]):
    """The open attempts. Thread-safe: calls for one attempt are serialised. Closing this ends them all."""

    def __init__(self, contract: Contract, sandbox: str = "auto", idle_seconds: float = IDLE_SECONDS) -> None:
        self.contract = contract
        self._sandbox = choose_sandbox(sandbox)
        self._idle_seconds = idle_seconds
        self._open: dict[str, OpenAttempt] = {}
        self._endings: dict[str, str] = {}
        self._places = threading.Semaphore(MOST_OPEN)
        self._closed = threading.Event()
        remove_abandoned_workspaces()
        threading.Thread(target=self._end_idle, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._sandbox.stop()
        for attempt in list(self._open.values()):
            with attempt.lock:
                self._end(attempt, "ended with the server")

    def start(self, name: str, agent: str) -> OpenAttempt:
        task = self._task(name)
        if not self._places.acquire(blocking=False):
            raise AttemptError(f"{MOST_OPEN} attempts are open; submit or abandon one first")
        try:
            judge = Judge(task, start_of(task), self._sandbox)
            judge.preflight()
            unconfigured = Agent(name=agent, adapter="command", settings=AgentSettings(), folder=Path.cwd())
            instructions = variant_files(unconfigured, task, judge.start)
            workspace = StandaloneWorkspace(task, judge.start, self._sandbox)
            workspace.put(instructions)
        except BaseException:
            self._places.release()
            raise
        attempt = OpenAttempt(
            secrets.token_hex(12), external_agent_name(agent, "mcp", self.contract), judge, workspace
        )
        self._open[attempt.id] = attempt
        return attempt

    @contextmanager
    def workspace(self, attempt_id: str) -> Iterator[Path]:
        with self._using(attempt_id) as attempt:
            yield attempt.workspace.root

    def check(self, attempt_id: str, patch: bytes | None = None) -> Verdict:
        """Judge the patch, or else the workspace, by the visible rules and tests only. The attempt stays open."""
        with self._using(attempt_id) as attempt:
            return preview(attempt.judge, _change(attempt.workspace, patch), attempt.workspace.withheld)

    def submit(self, attempt_id: str, patch: bytes | None = None, final_message: str = "") -> Run:
        """Judge and end the attempt, unless the patch cannot be read.

        The run includes hidden details, so pass it through `judge.disclosure` before a client sees it.
        """
        with self._using(attempt_id) as attempt:
            change = _change(attempt.workspace, patch)
            ending = "was already submitted, and a submission is final"
            try:
                run = record_change(
                    Store(self.contract.store),
                    attempt.judge,
                    change,
                    kind="mcp",
                    agent=attempt.agent,
                    final_message=final_message,
                    project=self.contract.project_name,
                )
                ending += f" (its outcome was {run.trials[0].outcome})"
                return run
            finally:
                self._end(attempt, ending)

    def abandon(self, attempt_id: str) -> None:
        with self._using(attempt_id) as attempt:
            self._end(attempt, "was abandoned")

    def _task(self, name: str) -> Task:
        """Find a task by name only, since a path or a glob would let the caller probe this machine."""
        for task in self.contract.tasks:
            if name in (task.name, f"builtin:{task.name}"):
                return task
        known = listed((task.name for task in self.contract.tasks), 12)
        raise AttemptError(f"there is no task {name[:200]!r}; list_tasks gives them all ({known})")

    @contextmanager
    def _using(self, attempt_id: str) -> Iterator[OpenAttempt]:
        if attempt := self._open.get(attempt_id):
            with attempt.lock:
                if attempt_id in self._open:  # it may have ended while this call waited
                    try:
                        yield attempt
                    finally:
                        attempt.used_at = time.monotonic()
                    return
        ending = self._endings.get(attempt_id, "is not known to this server")
        raise AttemptError(f"attempt {attempt_id[:100]!r} {ending}; start_attempt begins another")

    def _end(self, attempt: OpenAttempt, ending: str) -> None:
        self._endings.setdefault(attempt.id, ending)
        if self._open.pop(attempt.id, None):
            self._places.release()
            attempt.workspace.end()

    def _end_idle(self) -> None:
        while not self._closed.wait(min(60, self._idle_seconds)):
            remove_abandoned_workspaces()
            for attempt in list(self._open.values()):
                with attempt.lock:
                    if time.monotonic() - attempt.used_at > self._idle_seconds:
                        self._end(attempt, "was left idle for too long")


def _change(workspace: StandaloneWorkspace, patch: bytes | None) -> Change:
    if patch is None:
        return workspace.collect()
    # Models and JSON tools tend to trim the last line break, without which git takes a patch for corrupt.
    return workspace.change_from_patch(patch.removesuffix(b"\n") + b"\n")
