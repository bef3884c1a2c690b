"""Whole runs: start-up, many trials at once, and memory."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import AGENTCOMPAT, Row, seconds
from tests.support.repos import make_repo, write

NAP = 45
"""Real attempts take minutes. Starting 64 sandboxes takes the same time however long they then live."""


@dataclass(frozen=True)
class Cost:
    wall: float
    own_cpu: float
    """The command's own process, without its children."""
    megabytes: float


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        instant, asleep = project(Path(name, "instant"), 0), project(Path(name, "asleep"), NAP)
        run(instant)
        one_trial = seconds(lambda: run(instant))
        at_once = run(asleep, "--trials", 64, "--jobs", 64).wall
        megabytes = run(instant, "--trials", 1000).megabytes
    return [
        Row("a whole one-trial run", one_trial, target=0.7),
        Row(f"64 trials at once, each asleep for {NAP} s", at_once, peer="ideal", theirs=NAP, target=1.1),
        Row("peak memory over 1,000 trials", megabytes, "MB", target=200),
    ]


def project(folder: Path, nap: int) -> Path:
    make_repo(folder, {"answer.txt": "open\n"})
    contract = {
        "candidates": ["scripted"],
        "agents": {"scripted": {"command": ["sh", "-c", f"sleep {nap}; echo fixed > answer.txt"]}},
        "verification": {"test_command": "grep -q fixed answer.txt"},
        "tasks": ["task.yaml"],
    }
    write(folder, {"agent-contract.yaml": json.dumps(contract), "task.yaml": "{name: fix, prompt: Fix it.}"})
    return folder


def run(folder: Path, *options: object) -> Cost:
    import psutil  # comes with Dask

    env = os.environ | {"AGENTCOMPAT_CACHE_DIR": str(folder.parent / "cache")}
    argv, log, began = [AGENTCOMPAT, "run", *map(str, options)], folder.parent / "log", time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(argv, cwd=folder, env=env, stdout=output, stderr=output)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # left unreaped, so that its times can be read
    wall, times = time.perf_counter() - began, psutil.Process(process.pid).cpu_times()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{argv} exited {process.returncode}:\n{log.read_text()[-2000:]}")
    return Cost(wall, times.user + times.system, usage.ru_maxrss / 1024)
