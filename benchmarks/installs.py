"""What `install` costs for a first commit, and for a further one with the same dependencies."""

import os
import statistics
import tempfile
from pathlib import Path

from agentcompat.common.cache import disk_usage
from agentcompat.common.files import cache_folder
from agentcompat.config.install import Install
from agentcompat.config.task import Task
from agentcompat.git.start import capture
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.prepared import prepare
from benchmarks.harness import Row, call, real_repository

PROJECTS = {"markupsafe": "python", "ufo": "node"}
FURTHER_COMMITS = 3
AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@agentcompat.example")


def cost(repo: Path, language: str) -> tuple[float, float]:
    """CPU seconds and megabytes of cache, for a new commit that edits the README."""
    with (repo / "README.md").open("a") as readme:
        readme.write("More.\n")
    call("git", *AUTHOR, "commit", "-qam", "Say more", cwd=repo)
    task = Task(name="task", repo=str(repo), install=(Install.model_validate({"language": language}),))
    size, began = disk_usage(cache_folder()), sum(os.times()[:4])
    prepare(task, capture(str(repo)), choose_sandbox("auto"))
    return sum(os.times()[:4]) - began, (disk_usage(cache_folder()) - size) / 1e6


def measure() -> list[Row]:
    rows = []
    for name, language in PROJECTS.items():
        if clone := real_repository(name):
            with tempfile.TemporaryDirectory() as folder:
                call("git", "clone", "-q", clone, folder)
                first, *further = (cost(Path(folder), language) for _ in range(1 + FURTHER_COMMITS))
            seconds, megabytes = map(statistics.median, zip(*further, strict=True))
            rows += [
                Row(f"Installing {name}", first[0], "CPU s"),
                Row("Its cache", first[1], "MB"),
                Row(f"A further commit of {name}", seconds, "CPU s", target=2),
                Row("What that adds to the cache", megabytes, "MB"),
            ]
    return rows
