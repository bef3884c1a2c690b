"""The coordinator's side of what workers are sent: tickets for what cannot travel, and the cargo behind them."""

import pickle
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from agentcompat.common.temporary import temporary_folder
from agentcompat.config.agent import Agent
from agentcompat.git.start import Start
from agentcompat.judge.judge import Judge
from agentcompat.runs.cluster.agents import send_agent
from agentcompat.runs.cluster.cargo import Cargo, archive
from agentcompat.runs.cluster.starts import StartSender
from agentcompat.runs.cluster.wire import Message, pack
from agentcompat.runs.cluster.worker import Ticket
from agentcompat.sandbox.command import Sandbox


class Outbox:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._starts = StartSender()
        self._tickets: dict[
            int, tuple[object, Ticket]
        ] = {}  # the thing is kept, so that its id stays its own
        self._cargo: dict[str, Cargo] = {}
        self._stack = ExitStack()
        self._archives = self._stack.enter_context(temporary_folder())
        self._lock, self._archiving = threading.RLock(), threading.Lock()

    def message(self, call: object, folder: Path | None) -> Message:
        message = pack(call, folder, self._ticket)
        files = {name: folder / name for name in message.paths} if folder else {}
        return replace(
            message, files={name: file.read_bytes() for name, file in files.items() if file.is_file()}
        )

    def archive(self, key: str) -> Path:
        file = self._archives / key
        with self._archiving:
            if not file.exists():
                archive(self._cargo[key], file.with_suffix(".partial"))
                file.with_suffix(".partial").rename(file)
        return file

    def close(self) -> None:
        self._stack.close()

    def _ticket(self, thing: object) -> Ticket | None:
        if thing is self._sandbox:
            return Ticket("sandbox")
        if not isinstance(thing, Judge | Start | Agent):
            return None
        with self._lock:
            if id(thing) not in self._tickets:
                self._tickets[id(thing)] = thing, self._issue(thing)
            return self._tickets[id(thing)][1]

    def _issue(self, thing: Judge | Start | Agent) -> Ticket:
        if isinstance(thing, Judge):
            return Ticket("judge", pickle.dumps((thing.task, self._ticket(thing.start))))
        about, cargo = self._starts.send(thing) if isinstance(thing, Start) else send_agent(thing)
        self._cargo[cargo.key] = cargo
        return Ticket("start" if isinstance(thing, Start) else "agent", pickle.dumps(about))
