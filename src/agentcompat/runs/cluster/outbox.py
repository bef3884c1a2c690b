"""Prepare calls for workers. Objects that cannot be pickled go as references, and their files as bundles."""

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
from agentcompat.runs.cluster.bundles import Bundle, archive
from agentcompat.runs.cluster.starts import StartSender
from agentcompat.runs.cluster.wire import Message, pack
from agentcompat.runs.cluster.worker import Reference
from agentcompat.sandbox.command import Sandbox


class Outbox:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._starts = StartSender()
        # By id(). The object is kept too, so that no other can take its id.
        self._references: dict[int, tuple[object, Reference]] = {}
        self._bundles: dict[str, Bundle] = {}
        self._stack = ExitStack()
        self._archives = self._stack.enter_context(temporary_folder())
        self._lock, self._archiving = threading.RLock(), threading.Lock()

    def message(self, call: object, folder: Path | None) -> Message:
        message = pack(call, folder, self._reference)
        files = {name: folder / name for name in message.paths} if folder else {}
        return replace(
            message, files={name: file.read_bytes() for name, file in files.items() if file.is_file()}
        )

    def archive(self, key: str) -> Path:
        file = self._archives / key
        with self._archiving:
            if not file.exists():
                archive(self._bundles[key], file.with_suffix(".partial"))
                file.with_suffix(".partial").rename(file)
        return file

    def close(self) -> None:
        self._stack.close()

    def _reference(self, thing: object) -> Reference | None:
        if thing is self._sandbox:
            return Reference("sandbox")
        if not isinstance(thing, Judge | Start | Agent):
            return None
        with self._lock:
            if id(thing) not in self._references:
                self._references[id(thing)] = thing, self._new_reference(thing)
            return self._references[id(thing)][1]

    def _new_reference(self, thing: Judge | Start | Agent) -> Reference:
        if isinstance(thing, Judge):
            return Reference("judge", pickle.dumps((thing.task, self._reference(thing.start))))
        about, bundle = self._starts.send(thing) if isinstance(thing, Start) else send_agent(thing)
        self._bundles[bundle.key] = bundle
        return Reference("start" if isinstance(thing, Start) else "agent", pickle.dumps(about))
