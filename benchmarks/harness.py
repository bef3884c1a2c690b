"""What the benchmarks share."""

import ctypes
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

AGENTCOMPAT = str(Path(sys.executable).with_name("agentcompat"))
_PR_SET_CHILD_SUBREAPER = 36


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


def processor_seconds() -> float:
    """Of every process started so far. A sandbox may outlive its parent, so orphans are adopted, and counted."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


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
