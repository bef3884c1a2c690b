"""Runs on a Dask cluster: four workers against one, and what each trial costs the coordinator."""

import tempfile
from pathlib import Path

from benchmarks.harness import Row
from benchmarks.runs import Cost, project, run
from tests.support.cluster import DaskCluster

NAP = 20
ROUNDS = 2


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name, DaskCluster(Path(name, "cluster")) as cluster:
        instant, asleep = project(Path(name, "instant"), 0), project(Path(name, "asleep"), NAP)

        def remotely(folder: Path, trials: int) -> Cost:
            return run(folder, "--scheduler", cluster.address, "--trials", trials)

        rows = []
        for workers in (1, 4):
            while len(cluster.workers) < workers:
                cluster.add_worker()
            remotely(instant, workers)  # a standing cluster's workers have their modules loaded
            what = f"{workers * ROUNDS} trials of {NAP} s, workers: {workers}"
            wall = remotely(asleep, workers * ROUNDS).wall
            rows.append(Row(what, wall, peer="ideal", theirs=NAP * ROUNDS, target=1.1))
        few, many = remotely(instant, 8), remotely(instant, 108)
    return [
        *rows,
        Row("the coordinator's CPU for each trial", (many.own_cpu - few.own_cpu) / 100 * 1000, "ms"),
    ]
