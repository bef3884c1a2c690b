import gc
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from agentcompat.cli import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws on constants in whichever modules are loaded, so examples would follow the tests' order.
providers._get_local_constants = lambda: providers._local_constants

CREDENTIAL_PREFIXES = (
    "ANTHROPIC_",
    "CLAUDE_",
    "CODEX_",
    "COPILOT_",
    "GEMINI_",
    "GH_",
    "GITHUB_",
    "GOOGLE_",
    "KIRO_",
    "OPENAI_",
    "OPENCODE_",
    "XDG_",
)


def pytest_collection_finish():
    """The modules and tests live to the end, so the garbage collector need not keep looking at them."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _own_folder(request, tmp_path_factory):
    """Emptied, as is `tmp_path`, when the test has passed.

    Left to pytest, the files reach the disk, and a later run spends up to minutes on deleting them.
    """
    own, failures = tmp_path_factory.mktemp("machine"), request.session.testsfailed
    yield own
    if request.session.testsfailed == failures:
        for folder in filter(None, (own, request.node.funcargs.get("tmp_path"))):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)  # or pytest would give the next test the same path


@pytest.fixture(autouse=True)
def _private_machine(_own_folder, monkeypatch):
    """No test sees the machine's own home, credentials, cache or agent CLIs."""
    (_own_folder / "home").mkdir()
    for name in [name for name in os.environ if name.startswith(CREDENTIAL_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(_own_folder / "home"))
    monkeypatch.setenv("AGENTCOMPAT_CACHE_DIR", str(_own_folder / "cache"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")


@pytest.fixture
def fewest_repeats(monkeypatch):
    """`mine` and `audit` make only as many repeats as are promised, however quick the machine."""
    monkeypatch.setattr("agentcompat.authoring.mining.proof.REPEAT_SECONDS", 0)
    monkeypatch.setattr("agentcompat.authoring.audit.task.REPEAT_SECONDS", 0)


@dataclass
class Invocation:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


@pytest.fixture
def cli(capfd, monkeypatch):
    """Call a program's entry point in this process."""

    def call(*arguments, cwd=None, program=main.agentcompat):
        if cwd:
            monkeypatch.chdir(cwd)
        capfd.readouterr()
        status = program([str(argument) for argument in arguments])
        return Invocation(status, *capfd.readouterr())

    return call
