"""Each command as a whole process: beside the peers, and at the usual size beside ten times that."""

import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import AGENTCOMPAT, Row, call, peer_program, seconds
from benchmarks.runs import project
from tests.support.repos import commit, make_repo, write

# The same work as our one-trial run: a command edits a file, and another checks it.
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

@solver
def edit():
    async def solve(state, generate):
        await sandbox().exec(["sh", "-c", "echo fixed > answer.txt"])
        return state
    return solve

@scorer(metrics=[accuracy()])
def tests():
    async def score(state, target):
        done = await sandbox().exec(["grep", "-q", "fixed", "answer.txt"])
        return Score(value=int(done.success))
    return score

@task
def fix():
    sample = Sample(input="Fix it.", files={"answer.txt": "open"})
    return Task(dataset=[sample], solver=edit(), scorer=tests(), sandbox="local")
"""


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        rows = list(beside_peers(Path(name)))
        usual, large = (dict(each_command(Path(name, str(scale)), scale)) for scale in (1, 10))
    return rows + [
        Row(f"{what}, ten times the size", large[what], peer="usual size", theirs=usual[what])
        for what in usual
    ]


def beside_peers(folder: Path) -> Iterator[Row]:
    tiny = project(folder / "tiny", 0)
    peers = {"HARBOR_TELEMETRY": "0", "HOME": str(folder)}
    harbor, inspect = peer_program("harbor"), peer_program("inspect")
    theirs = harbor and seconds(lambda: call(harbor, "--help", env=peers))
    for argv in (["--help"], ["validate", "agent-contract.yaml"]):
        ours = seconds(lambda argv=argv: call(AGENTCOMPAT, *argv, cwd=tiny), 9)
        yield Row(argv[0], ours, peer="harbor --help", theirs=theirs, target=theirs and 1 / 3)
    write(folder, {"fix.py": INSPECT_TASK})
    evaluate = ("eval", "fix.py", "--model", "mockllm/model", "--display", "plain")
    theirs = inspect and seconds(lambda: call(inspect, *evaluate, cwd=folder, env=peers))
    ours = seconds(lambda: call(AGENTCOMPAT, "run", cwd=tiny), 9)
    yield Row(
        "a whole one-trial run", ours, peer="Inspect, local sandbox", theirs=theirs, target=theirs and 1 / 3
    )


def each_command(folder: Path, scale: int) -> Iterator[tuple[str, float]]:
    """The usual size: 1,000 files, 50 commits, 200 tests, 4 tasks, and a patch of 10 files."""
    sized_project(folder, scale)
    fresh = (folder.with_name(f"{folder.name}-out-{number}") for number in itertools.count())

    def timed(*argv: object, repeats: int = 3) -> float:
        return seconds(
            lambda: call(AGENTCOMPAT, *(next(word) if word is fresh else word for word in argv), cwd=folder),
            repeats,
        )

    yield "validate", timed("validate", "agent-contract.yaml")
    yield "doctor, empty cache", timed("doctor", repeats=1)
    yield "run --dry-run", timed("run", "--dry-run")
    yield "run", timed("run", repeats=1)
    yield "regrade", timed("regrade", "latest", repeats=1)
    runs = sorted((folder / ".agentcompat/runs").glob("2*"))
    yield "report", timed("report")
    yield "report as HTML", timed("report", "--html-output", fresh)
    yield "compare", seconds(lambda: call(AGENTCOMPAT, "compare", *runs, cwd=folder, statuses=(0, 2)), 3)
    yield "history", timed("history")
    patch = next(runs[0].rglob("patch.diff"))
    yield "check with tests", timed("check", "--task", "fix-0", "--patch", patch)
    predictions = next(fresh).with_suffix(".jsonl")
    yield "export predictions", timed("export", "predictions", runs[0], "--out", predictions, repeats=1)
    yield "import predictions", timed("import", predictions, repeats=1)
    yield "init", timed("init", "--no-verify", "--repo", ".", "--contract", fresh)
    yield "clean", timed("clean", repeats=1)


def sized_project(folder: Path, scale: int) -> None:
    cases = "".join(
        f"    def test_{number}(self):\n        self.assertTrue(shop.OPEN)\n" for number in range(200 * scale)
    )
    files = {
        f"shop/part_{number // 100}/file_{number}.py": f"VALUE = {number}\n" for number in range(1000 * scale)
    }
    files |= {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
        "shop/__init__.py": "OPEN = False\n",
        "tests/__init__.py": "",
        "tests/test_shop.py": f"import unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):\n{cases}",
    }
    make_repo(folder, files)
    for number in range(50 * scale):
        commit(folder, {"CHANGES": f"{number}\n"})
    edit = f"echo 'OPEN = True' > shop/__init__.py; for n in $(seq {10 * scale}); do seq 100 > shop/new_$n.txt; done"
    contract = {
        "candidates": ["scripted"],
        "agents": {"scripted": {"command": ["sh", "-c", edit]}},
        "verification": {"test_command": "python3 -m unittest"},
        "tasks": ["tasks/*.yaml"],
    }
    tasks = {
        f"tasks/{number}.yaml": f"{{name: fix-{number}, prompt: Open the shop.}}"
        for number in range(4 * scale)
    }
    write(folder, {"agent-contract.yaml": json.dumps(contract)} | tasks)
