"""Whole runs: start-up, many trials at once, many workers, the coordinator's cost, and memory."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import AGENTCOMPAT, Row, seconds
from tests.support.cluster import DaskCluster
from tests.support.repos import make_repo, write

NAP = 30
"""Real attempts take minutes. Starting 64 sandboxes takes the same time however long they then live."""
WORKER_NAP = 5


@dataclass(frozen=True)
class Cost:
    wall: float
    own_cpu: float
    """The command's own process, without its children."""
    megabytes: float


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*_on_one_machine(folder), *_on_a_cluster(folder)]


def _on_one_machine(folder: Path) -> list[Row]:
    instant, asleep = _project(folder / "instant", 0), _project(folder / "asleep", NAP)
    _run(instant)
    return [
        Row("a whole one-trial run", seconds(lambda: _run(instant)), target=0.7),
        Row(
            f"64 trials at once, each asleep for {NAP} s",
            _run(asleep, "--trials", 64, "--jobs", 64).wall,
            peer="ideal",
            theirs=NAP,
            target=1.1,
        ),
        Row("peak memory over 1,000 trials", _run(instant, "--trials", 1000).megabytes, "MB", target=200),
    ]


def _on_a_cluster(folder: Path) -> list[Row]:
    instant, asleep = folder / "instant", _project(folder / "dozing", WORKER_NAP)
    with DaskCluster(folder / "cluster") as cluster:

        def run(project: Path, trials: int) -> Cost:
            return _run(project, "--scheduler", cluster.address, "--trials", trials)

        def further(trials: int, more: int) -> float:
            """Wall time for each further trial, which leaves out connecting and sending the commit."""
            return (run(asleep, trials + more).wall - run(asleep, trials).wall) / more

        cluster.add_worker()
        run(asleep, 1)
        with_one = further(1, 1)
        for _ in range(3):
            cluster.add_worker()
        run(asleep, 4)
        with_four = further(4, 8)
        few, many = run(instant, 8), run(instant, 108)
    return [
        Row(
            "a further trial on 4 workers",
            with_four,
            peer="1 worker's time / 4",
            theirs=with_one / 4,
            target=1.1,
        ),
        Row(
            "the coordinator's CPU for a trial on a cluster", (many.own_cpu - few.own_cpu) / 100 * 1000, "ms"
        ),
    ]


def _project(folder: Path, nap: int) -> Path:
    make_repo(folder, {"answer.txt": "open\n"})
    contract = {
        "candidates": ["scripted"],
        "agents": {"scripted": {"command": ["sh", "-c", f"sleep {nap}; echo fixed > answer.txt"]}},
        "verification": {"test_command": "grep -q fixed answer.txt"},
        "tasks": ["task.yaml"],
    }
    write(folder, {"agent-contract.yaml": json.dumps(contract), "task.yaml": "{name: fix, prompt: Fix it.}"})
    return folder


def _run(project: Path, *options: object) -> Cost:
    import psutil  # comes with Dask

    env = os.environ | {"AGENTCOMPAT_CACHE_DIR": str(project.parent / "cache")}
    argv, log, began = [AGENTCOMPAT, "run", *map(str, options)], project.parent / "log", time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(argv, cwd=project, env=env, stdout=output, stderr=output)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # left unreaped, so that its times can be read
    wall, times = time.perf_counter() - began, psutil.Process(process.pid).cpu_times()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{argv} exited {process.returncode}:\n{log.read_text()[-2000:]}")
    return Cost(wall, times.user + times.system, usage.ru_maxrss / 1024)
