"""Run a test command on a small real repository, in a real workspace and sandbox."""

import itertools

import pytest

from agentcompat.config.settings import Verification
from agentcompat.config.task import Task
from agentcompat.ecosystems.recorder import Recorder
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.git.start import capture
from agentcompat.judge.suite import run_suite
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.prepared import prepare
from tests.support.repos import make_repo

IGNORED = "node_modules\n.venv\ntarget\nbuild\n"


class ObservedRun(SuiteRun):
    canaries: int
    """How many of the runners' processes saw the canary fail. The judge only asks whether any did."""


@pytest.fixture
def observe(tmp_path, monkeypatch):
    numbers = itertools.count()
    canaries, add_canary = [], Recorder.add_canary

    def noting(recorder, *, failed):
        canaries.append(failed)
        add_canary(recorder, failed=failed)

    monkeypatch.setattr(Recorder, "add_canary", noting)

    def run(
        files,
        command,
        *,
        canary=True,
        plain_tracebacks=False,
        only=None,
        sandbox="bubblewrap",
        equip=None,
        **verification,
    ):
        canaries.clear()
        folder = tmp_path / str(next(numbers))
        repo = make_repo(folder / "repo", {".gitignore": IGNORED, **files})
        if equip:
            equip(repo)
        task = Task(name="suite", repo=str(repo), verification=Verification(**verification))
        with prepare(task, capture(str(repo), None), choose_sandbox(sandbox)).lease() as workspace:
            seen = run_suite(
                workspace,
                command,
                purpose="tests",
                evidence=folder / "evidence",
                canary=canary,
                plain_tracebacks=plain_tracebacks,
                only=only,
            )
        return ObservedRun(**dict(seen), canaries=sum(canaries))

    return run


def statuses(run):
    print(printed(run))  # shown when the test fails
    return {name: case.status for name, case in run.cases.items()}


def printed(run):
    return run.result.stdout.read_text() + run.result.stderr.read_text()
