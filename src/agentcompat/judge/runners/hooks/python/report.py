"""Write events for judge/runners/events.py, and keep nested runners out of them."""
# ruff: noqa: PTH120, PTH123

from __future__ import annotations

import os
from json import dumps, load  # bound now, since tests mock these
from os import write

HOOKS = os.path.dirname(globals()["FOLDER"])
OBSERVE = "AGENTCOMPAT_OBSERVE"

with open(f"{HOOKS}/settings.json", "rb") as file:
    SETTINGS = load(file)


def wanted() -> bool:
    """False in a runner that a test started."""
    return OBSERVE in os.environ


class Report:
    def __init__(self, runner: str, session: str | None = None) -> None:
        name = os.urandom(8).hex()
        self.descriptor = os.open(
            f"{SETTINGS['reports']}/{name}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND
        )
        self.withdrawn: dict[str, str] = {}
        self.emit("start", runner=runner, session=session or name)

    def emit(self, kind: str, **fields: object) -> None:
        write(self.descriptor, dumps({"kind": kind, **fields}).encode() + b"\n")

    def withdraw_hooks(self) -> None:
        """Give tests the environment that they would have had without us."""
        for name in (OBSERVE, "PATH", "PYTHONPATH", "PYTEST_ADDOPTS", "NODE_OPTIONS"):
            if name in os.environ:
                self.withdrawn[name] = os.environ[name]
        os.environ.pop(OBSERVE, None)
        for name in ("PATH", "PYTHONPATH"):
            entries = os.environ.get(name, "").split(":")
            _set(name, ":".join(entry for entry in entries if not entry.startswith(HOOKS)))
        remove_option("PYTEST_ADDOPTS", SETTINGS["pytest_option"])
        remove_option("NODE_OPTIONS", SETTINGS["node_option"])

    def end(self, stopped_early: bool) -> None:
        self.emit("end", stopped_early=stopped_early)
        os.close(self.descriptor)
        os.environ.update(self.withdrawn)  # the same process may run another suite


def remove_option(name: str, option: str) -> None:
    _set(name, os.environ.get(name, "").replace(option, "").strip())


def _set(name: str, value: str) -> None:
    if value:
        os.environ[name] = value
    else:
        os.environ.pop(name, None)
