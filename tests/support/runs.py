"""A small project with scripted agents, for tests of whole runs."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import yaml

from agentcompat.runs.store import Store
from tests.support.repos import make_repo, write

FIX = "echo fixed > answer.txt"
WRONG = "echo wrong > answer.txt"
TEST = "grep -q fixed answer.txt"


def reporting(**report):
    """A shell line with which a `command` agent reports its usage or its failure."""
    return f"echo '{json.dumps(report)}' > \"$AGENTCOMPAT_REPORT\""


class Project:
    """Each agent is a shell line. Unsandboxed ones can keep notes in $NOTES, which outlives their trial."""

    def __init__(self, folder):
        self.folder = make_repo(folder / "project", {"answer.txt": "open\n", ".gitignore": "*.log\n"})
        self.notes = folder / "notes"
        self.notes.mkdir()
        self.settings = {}

    def contract(self, agents=None, tasks=("fix",), test=TEST, **settings):
        declared = {name: self._agent(name, agent) for name, agent in (agents or {"good": FIX}).items()}
        self.settings = {
            "version": 1,
            "agents": declared,
            "candidates": [name for name in declared if name != settings.get("baseline")],
            "verification": {"test_command": test or [], "env": {"NOTES": str(self.notes)}},
            "tasks": [f"tasks/{number}.yaml" for number in range(len(tasks))],
        }
        for number, task in enumerate(tasks):
            keys = task if isinstance(task, dict) else {"name": task}
            write(self.folder, {f"tasks/{number}.yaml": yaml.safe_dump({"prompt": keys["name"], **keys})})
        return self.edit(**settings)

    def edit(self, **settings):
        self.settings |= settings
        write(self.folder, {"agent-contract.yaml": yaml.safe_dump(self.settings)})
        return self

    def _agent(self, name, agent):
        keys = dict(agent) if isinstance(agent, dict) else {"line": agent}
        if "line" in keys:
            count = f'[ ! -d "$NOTES" ] || echo {name} >> "$NOTES/launched"'
            keys["command"] = ["sh", "-c", f"{count}; {keys.pop('line')}"]
        return keys

    @property
    def launched(self):
        """The agents that were started, in order."""
        return self.noted("launched")

    def noted(self, name):
        return (self.notes / name).read_text().split() if (self.notes / name).exists() else []

    @property
    def store(self):
        return Store(self.folder / ".agentcompat")

    @property
    def latest(self):
        return self.store.open("latest")

    @property
    def outcomes(self):
        return [trial.outcome for trial in self.latest.trials]

    @contextmanager
    def started(self, *arguments, program=None, **options):
        """The installed command, as a process of its own."""
        argv = [*(program or [Path(sys.executable).with_name("agentcompat")]), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
        with subprocess.Popen(argv, cwd=self.folder, start_new_session=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def processes_with(marker):
    """The ids of the processes that have this word among their arguments, in any sandbox."""
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            if marker.encode() in Path("/proc", entry, "cmdline").read_bytes().split(b"\0"):
                found.append(int(entry))
        except OSError:
            continue
    return found


def long_sleep():
    """A duration for `sleep` that no other test uses, so that it identifies the process."""
    return f"600.{os.getpid()}{time.monotonic_ns()}"
