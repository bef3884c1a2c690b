"""Write events for ecosystems/events.py, and keep nested runners out of them."""
# ruff: noqa: PTH120, PTH123

from __future__ import annotations

import os
import sys
from json import dumps, load  # bound now, since tests mock these
from os import write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOOKS = os.path.dirname(globals()["FOLDER"])
OBSERVE = "AGENTCOMPAT_OBSERVE"
SKIPS: list[str] = []

with open(f"{HOOKS}/settings.json", "rb") as file:
    SETTINGS = load(file)


def wanted() -> bool:
    """False in a runner that a test started."""
    return OBSERVE in os.environ


class Report:
    def __init__(self, runner: str, **fields: object) -> None:
        name = os.urandom(8).hex()
        self.descriptor = os.open(
            f"{SETTINGS['reports']}/{name}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND
        )
        self.withdrawn: dict[str, str] = {}
        self.emit("start", runner=runner, **fields)

    def emit(self, kind: str, **fields: object) -> None:
        write(self.descriptor, dumps({"kind": kind, **fields}).encode() + b"\n")

    def withdraw_hooks(self) -> None:
        """Give tests the environment that they would have had without us."""
        for name in (OBSERVE, "PATH", *SETTINGS["added"]):
            if name in os.environ:
                self.withdrawn[name] = os.environ[name]
                withdraw(name)

    def end(self, stopped_early: bool) -> None:
        self.emit("end", stopped_early=stopped_early)
        os.close(self.descriptor)
        os.environ.update(self.withdrawn)  # the same process may run another suite


def withdraw(name: str) -> None:
    """Take what the hooks added out of an environment variable."""
    value = os.environ.get(name, "") if name != OBSERVE else ""
    if name.endswith("PATH"):
        value = ":".join(entry for entry in value.split(":") if not entry.startswith(HOOKS))
    elif value:
        value = value.replace(SETTINGS["added"][name], "").strip()
    if value:
        os.environ[name] = value
    else:
        os.environ.pop(name, None)


def forgive() -> None:
    """Say that the exit status leaves out the failures that were reported."""
    os.close(os.open(f"{SETTINGS['reports']}/forgiven", os.O_WRONLY | os.O_CREAT))


def chosen(tests: list[tuple[str | None, str]]) -> list[bool]:
    """Whether to run each test, given as its file and function.

    If a wanted name no longer exists, its whole file runs.
    """
    only = SETTINGS["only"]
    by_file: dict[str, set[str]] = {}
    for file, function in tests:
        by_file.setdefault(relative(file), set()).add(function)
    for file, functions in by_file.items():
        asked = only.get(file, ())
        named = {
            each for each in functions if any(test.endswith((f".{each}", f"::{each}")) for test in asked)
        }
        by_file[file] = set() if file not in only else named if 0 < len(asked) <= len(named) else functions
    return [function in by_file[relative(file)] for file, function in tests]


def relative(file: str | None) -> str:
    return os.path.relpath(file, SETTINGS["root"]) if file else ""


def watch_skips(exception: Any) -> None:
    """Note which of the project's files raises a skip: a test may excuse itself, but the product may not."""
    initialise = exception.__init__

    def noting(self: Any, *arguments: Any, **options: Any) -> None:
        frame: Any = sys._getframe(1)
        while frame and not is_own(frame.f_code.co_filename):
            frame = frame.f_back
        SKIPS[:] = [frame.f_code.co_filename] if frame else []
        initialise(self, *arguments, **options)

    exception.__init__ = noting


def skipped_by() -> str | None:
    return SKIPS.pop() if SKIPS else None


def is_own(file: str) -> bool:
    return file.startswith(SETTINGS["root"] + "/") and "-packages/" not in file


def failed_at(traceback: Any, file: str | None) -> int | None:
    """The outermost line of the test's own file."""
    while traceback and traceback.tb_frame.f_code.co_filename != file:
        traceback = traceback.tb_next
    return int(traceback.tb_lineno or 0) if traceback else None
