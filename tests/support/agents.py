"""Run one agent on a small real repository, in the real sandbox."""

import json
import os
from dataclasses import replace

import pytest

from agentcompat.agents.attempt import attempt
from agentcompat.agents.instructions import variant_files
from agentcompat.agents.preflight import preflight
from agentcompat.common.files import File
from agentcompat.config.agent import Agent, AgentSettings
from agentcompat.config.task import Task
from agentcompat.git.change import change_from_patch
from agentcompat.git.start import capture
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.prepared import prepare
from tests.support.components import component
from tests.support.repos import make_repo, write
from tests.support.scripted_model import KEY

APP = {"app.txt": "broken\n", ".gitignore": "*.log\n"}


class AgentHarness:
    def __init__(self, folder, repo=None):
        self.folder = folder / "contract"
        self.folder.mkdir()
        self.repo = repo or make_repo(folder / "repo", APP)
        self.task = Task(name="fix", prompt="Fix app.txt.", repo=str(self.repo))
        self.sandbox = choose_sandbox("bubblewrap")
        self.results = folder / "results"
        self._attempts = 0

    def agent(self, use=None, *, files=None, **settings):
        return Agent(
            name="tested",
            adapter=use or "command",
            settings=AgentSettings(use=use, **settings),
            folder=self.folder,
            files={path: File(text.encode()) for path, text in (files or {}).items()},
        )

    def shell(self, line, **settings):
        return self.agent(command=("sh", "-c", line), **settings)

    def stand_in(self, use, *events, then="", **settings):
        """A program that prints these events, or lines of text, and then runs a shell line."""
        printed = "".join(f"{event if isinstance(event, str) else json.dumps(event)}\n" for event in events)
        questions = 'case "$*" in --version) echo "stand-in 1.2.3 (test)"; exit;; *--help) exit;; esac'
        write(self.folder, {"stand-in": f"#!/bin/sh\n{questions}\ncat <<'END'\n{printed}END\n{then}\n"})
        return self.agent(use, program="stand-in", **settings)

    def preflight(self, agent, **task):
        task = replace(self.task, **task)
        start = capture(task.repo, task.commit)
        preflight(agent, task, start, variant_files(agent, task, start))

    def run(self, agent, **task):
        task = replace(self.task, **task)
        start = capture(task.repo, task.commit)
        preflight(agent, task, start, variant_files(agent, task, start))
        self._attempts += 1
        evidence = self.results / str(self._attempts)
        return attempt(prepare(task, start, self.sandbox), agent, evidence, task.prompt)

    def changed(self, result):
        """The files after the stored patch is applied."""
        change = change_from_patch(capture(str(self.repo)), result.patch.read_bytes())
        return {path: file and file.content for path, file in change.files().items()}

    def stored(self, result):
        """Every byte that is kept of the attempts so far."""
        files = [path for path in self.results.rglob("*") if path.is_file()]
        return b"".join([result.model_dump_json().encode(), *(path.read_bytes() for path in files)])


def install_real(monkeypatch, *names):
    """Put these pinned CLIs on PATH, and give every provider the scripted model's key."""
    folders = [component("aider/bin" if name == "aider" else f"{name}/node_modules/.bin") for name in names]
    monkeypatch.setenv(
        "PATH", os.pathsep.join(map(str, [*folders, component("node/bin"), os.environ["PATH"]]))
    )
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(variable, KEY)


def steps(result):
    return [json.loads(line) for line in result.transcript.read_bytes().splitlines()]


@pytest.fixture
def harness(tmp_path):
    return AgentHarness(tmp_path)
