"""`check` beside one plain run of a 12-second suite, and the judge's memory on a large suite."""

import itertools
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import AGENTCOMPAT, Row, call, seconds
from benchmarks.runs import run
from tests.support.repos import commit, git, make_repo, write

COMMAND = f"{sys.executable} -m pytest -q -p no:cacheprovider"
PRODUCT = "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n"
# They keep a core busy, so that running two trees side by side is not free.
BUSY_TESTS = """import time, pytest, calc


@pytest.mark.parametrize("n", range(20))
def test_add(n):
    began = time.process_time()
    while time.process_time() - began < 0.048:
        assert calc.add(n, 1) == n + 1
"""
ONE_TEST = "import calc\n\n\ndef test_double():\n    assert calc.double(2) == 4\n"
MANY_TESTS = """import pytest, calc


@pytest.mark.parametrize("n", range(200))
def test_add(n):
    assert calc.add(n, 0) == n
"""


def measure() -> list[Row]:
    # A sandbox shows only the environments that are on PATH.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as name:
        return [*checks(Path(name, "checked")), memory(Path(name))]


def project(folder: Path, tests: str, files: int, **contract: object) -> Path:
    settings = {"verification": {"test_command": COMMAND, "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}}
    suite = {f"tests/test_{number}.py": tests for number in range(files)}
    return make_repo(
        folder,
        suite
        | {
            "calc.py": PRODUCT,
            "tests/test_double.py": ONE_TEST,
            "agent-contract.yaml": json.dumps(settings | contract),
        },
    )


def checks(folder: Path) -> list[Row]:
    repo, numbers = project(folder, BUSY_TESTS, 12), itertools.count()
    plain = seconds(lambda: call(*COMMAND.split(), cwd=repo, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}), 3)

    def timed(
        what: str, edits: dict[str, str], target: float, *, new_base: bool = False, status: int = 0
    ) -> Row:
        def check() -> None:
            git(repo, "reset", "-q", "--hard")
            git(repo, "clean", "-qfd")
            if new_base:
                commit(repo, {"notes.txt": f"{next(numbers)}\n"})
            write(repo, {path: f"{text}# {next(numbers)}\n" for path, text in edits.items()})
            call(AGENTCOMPAT, "check", cwd=repo, statuses=(status,))

        return Row(f"check, {what}", seconds(check, 3), peer="the suite", theirs=plain, target=target)

    return [
        timed("at a new base", {"calc.py": PRODUCT}, 1.3, new_base=True),
        timed("a change that adds a test", {"calc.py": PRODUCT, "tests/test_new.py": ONE_TEST}, 1.3),
        timed("a refusal", {"calc.py": PRODUCT.replace("* 2", "* 3")}, 1.6, status=1),
    ]


def memory(folder: Path) -> Row:
    def megabytes(tasks: int) -> float:
        agents = {"scripted": {"command": ["sh", "-c", "echo >> calc.py"]}}
        repo = project(
            folder / str(tasks), MANY_TESTS, 100, agents=agents, candidates=list(agents), tasks="t*.yaml"
        )
        write(repo, {f"t{number}.yaml": f"{{name: t{number}, prompt: Tidy up.}}" for number in range(tasks)})
        return run(repo, "--jobs", 1).megabytes

    return Row("peak memory, 10 tasks of 20,000 tests", megabytes(10), "MB", "one task", megabytes(1), 1.25)
