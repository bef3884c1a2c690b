"""Mine pallets/click beside RepoBench, with the same interpreter, pytest and test command.

By default both get the last days of April 2026, which hold all of RepoBench's candidates. AGENTCOMPAT_MINE_ALL=1
gives both 2026-01-01 to 2026-08-20, which takes about ten minutes on two cores.
"""

import os
import re
import sys
import tempfile
from datetime import date
from pathlib import Path

import yaml

from benchmarks.harness import AGENTCOMPAT, Row, call, peer_program, real_repository, seconds

SINCE, LAST_COMMIT = (
    ("2026-01-01", "2c8cd3ac") if os.environ.get("AGENTCOMPAT_MINE_ALL") else ("2026-04-27", "831c8f09")
)
TEST_COMMAND = "env PYTHONPATH=src python -m pytest -q"


def measure() -> list[Row]:
    click, repobench = real_repository("click"), peer_program("repobench")
    if click is None:
        print("mining: needs a clone of pallets/click in AGENTCOMPAT_REPOSITORIES", file=sys.stderr)
        return []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = _environment(folder)
        tasks, ours = _ours(_clone(click, folder / "ours"), env)
        peer_tasks, theirs = (
            _theirs(repobench, _clone(click, folder / "theirs"), env) if repobench else (0, 0.0)
        )
    peer = "RepoBench" if repobench else ""
    return [
        Row(f"tasks mined from click since {SINCE}", tasks, "tasks", peer, peer_tasks or None),
        Row("time for each task", ours / tasks, "s", peer, theirs / peer_tasks, 0.25)
        if peer_tasks
        else Row("time for each task", ours / tasks),
    ]


def _environment(folder: Path) -> dict[str, str]:
    """click's tests read its installed metadata, and must import its code from the tree under test."""
    uv, venv = Path(sys.executable).with_name("uv"), folder / "venv"
    call(uv, "venv", "-q", "-p", sys.executable, venv)
    call(uv, "pip", "install", "-q", "--compile-bytecode", "-p", venv, "pytest==8.4.*")
    metadata = next(venv.glob("lib/*/site-packages")) / "click-8.5.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: click\nVersion: 8.5.0\n")
    (metadata / "top_level.txt").write_text("click\n")
    return {
        "PATH": f"{venv}/bin:/usr/bin:/bin",
        "AGENTCOMPAT_CACHE_DIR": str(folder / "cache"),
        "HOME": str(folder),
        "GITHUB_TOKEN": "",
        "GH_TOKEN": "",
        "PYTHONDONTWRITEBYTECODE": "",
    }


def _clone(source: Path, folder: Path) -> Path:
    call("git", "clone", "-q", source, folder)
    call("git", "remote", "remove", "origin", cwd=folder)
    call("git", "reset", "-q", "--hard", LAST_COMMIT, cwd=folder)
    return folder


def _ours(repo: Path, env: dict[str, str]) -> tuple[int, float]:
    (repo / "agent-contract.yaml").write_text(
        yaml.safe_dump({"verification": {"test_command": TEST_COMMAND}})
    )
    taken = seconds(
        lambda: call(AGENTCOMPAT, "mine", "--out", "tasks", "--since", SINCE, cwd=repo, env=env), 1
    )
    return len(list(repo.glob("tasks/*/task.yaml"))), taken


def _theirs(program: Path, repo: Path, env: dict[str, str]) -> tuple[int, float]:
    call(program, "init", "--yes", cwd=repo, env=env)
    settings = yaml.safe_load((repo / "repobench.yml").read_text())
    settings["repository"]["lookback_days"] = (date.today() - date.fromisoformat(SINCE)).days + 1
    settings["project"] |= {
        "install_command": None,
        "test_command": TEST_COMMAND,
        "regression_command": TEST_COMMAND,
    }
    (repo / "repobench.yml").write_text(yaml.safe_dump(settings))

    def build() -> None:
        call(program, "analyze", cwd=repo, env=env)
        call(program, "benchmark", "build", cwd=repo, env=env, statuses=(0, 1))

    taken = seconds(build, 1)
    listing = call(program, "candidates", "--status", "VALID", cwd=repo, env=env | {"COLUMNS": "200"})
    return len(re.findall(r"(?m)^\W+\d+ .*\bVALID\b", listing)), taken
