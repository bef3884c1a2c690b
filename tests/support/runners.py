"""Run a test command on a small real repository, in a real workspace and sandbox."""

import itertools

import pytest

from agentcompat.config.settings import Verification
from agentcompat.config.task import Task
from agentcompat.git.start import capture
from agentcompat.judge.suite import run_suite
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.prepared import prepare
from tests.support.repos import make_repo

IGNORED = "node_modules\n.venv\ntarget\nbuild\n"


@pytest.fixture
def observe(tmp_path):
    numbers = itertools.count()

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
        folder = tmp_path / str(next(numbers))
        repo = make_repo(folder / "repo", {".gitignore": IGNORED, **files})
        if equip:
            equip(repo)
        task = Task(name="suite", repo=str(repo), verification=Verification(**verification))
        with prepare(task, capture(str(repo), None), choose_sandbox(sandbox)).lease() as workspace:
            return run_suite(
                workspace,
                command,
                purpose="tests",
                evidence=folder / "evidence",
                canary=canary,
                plain_tracebacks=plain_tracebacks,
                only=only,
            )

    return run


def statuses(run):
    print(printed(run))  # shown when the test fails
    return {name: case.status for name, case in run.cases.items()}


def printed(run):
    return run.result.stdout.read_text() + run.result.stderr.read_text()
