"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

AGENTCOMPAT = str(Path(sys.executable).with_name("agentcompat"))


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    unit: str = "s"
    peer: str = ""
    """What it is compared with, measured in the same run."""
    theirs: float | None = None
    target: float | None = None
    """The most that is allowed: of ours/theirs where there is a peer, else of ours."""


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def call(
    *argv: object,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> str:
    """Run a program. A failure must not pass for a quick result."""
    words = [str(word) for word in argv]
    done = subprocess.run(words, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    if done.returncode not in statuses:
        raise RuntimeError(f"{words} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def peer_program(name: str) -> Path | None:
    """A peer's command, which `benchmarks/install-peers.sh` installs."""
    folder = Path(os.environ.get("AGENTCOMPAT_PEERS", "/var/tmp/agentcompat-peers"))
    return next(folder.glob(f"*/bin/{name}"), None)


def real_repository(name: str) -> Path | None:
    """A clone of a public repository, from the folder that AGENTCOMPAT_REPOSITORIES names."""
    folder = os.environ.get("AGENTCOMPAT_REPOSITORIES")
    return Path(folder, name) if folder and Path(folder, name).is_dir() else None
