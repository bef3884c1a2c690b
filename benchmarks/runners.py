"""What observing a test command adds to running it in the same workspace."""

import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from agentcompat.config.task import Task
from agentcompat.git.start import capture
from agentcompat.judge.suite import run_suite
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.prepared import prepare
from agentcompat.workspace.workspace import Workspace
from benchmarks.harness import AGENTCOMPAT, Row, seconds
from tests.support.repos import make_repo

TESTS = 2000
SOURCE = "import unittest\nclass Many(unittest.TestCase):\n" + "".join(
    f"    def test_{number}(self): pass\n" for number in range(TESTS)
)
COMMANDS = {"true": 0, "python -m unittest": TESTS, "python -m pytest -q": TESTS}


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = f"{Path(AGENTCOMPAT).parent}:{os.environ['PATH']}"
        with patch.dict(os.environ, AGENTCOMPAT_CACHE_DIR=str(folder / "cache"), PATH=path):
            repo = str(make_repo(folder / "repo", {"test_many.py": SOURCE}))
            tree = prepare(Task(name="suite", repo=repo), capture(repo, None), choose_sandbox("auto"))
            with tree.lease() as workspace:
                return [compare(workspace, command, folder) for command in COMMANDS]


def compare(workspace: Workspace, command: str, folder: Path) -> Row:
    def observed() -> None:
        run = run_suite(workspace, command, purpose="tests", evidence=folder, canary=True)
        if run.result.exit_code != 0 or len(run.cases) != COMMANDS[command]:
            raise RuntimeError(f"{command} exited {run.result.exit_code} with {len(run.cases)} results")

    plain = partial(workspace.run, command, stdout=folder / "out", stderr=folder / "err", timeout=60)
    what = f"Observe `{command}`, {COMMANDS[command]:,} empty tests"
    return Row(what, seconds(observed, 3), peer="the command alone", theirs=seconds(plain, 3))
