"""A real Dask cluster of separate processes, each worker with a cache of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

QUIET = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class DaskCluster(ExitStack):
    """`prefix` is what a process is started through, such as `nsenter`."""

    def __init__(self, folder, host="127.0.0.1", options=(), prefix=()):
        super().__init__()
        self.folder, self._options, self.workers = Path(folder), options, []
        self.folder.mkdir(parents=True)
        about = self.folder / "scheduler.json"
        where = ("--host", host, "--port", "0", "--scheduler-file", about)
        self.scheduler = self._start("scheduler", "scheduler", where, {}, prefix)
        self._await(self.scheduler, "scheduler", "Scheduler at")
        self._await(self.scheduler, "scheduler.json", "}\0")
        self.address = json.loads(about.read_text())["address"]

    def add_worker(self, *, threads=1, env=None, host="127.0.0.1", prefix=()):
        name = f"worker{len(self.workers) + 1}"
        options = (self.address, "--host", host, "--nthreads", threads, "--no-nanny", "--memory-limit", "0")
        own = {"AGENTCOMPAT_CACHE_DIR": str(self.cache(len(self.workers))), "WORKER": name, **(env or {})}
        self.workers.append(self._start(name, "worker", options, own, prefix))
        self._await(self.workers[-1], name, "Registered to")
        return self.workers[-1]

    def cache(self, index):
        return self.folder / f"cache{index + 1}"

    def _start(self, name, program, options, env, prefix):
        argv = [
            *prefix,
            sys.executable,
            "-m",
            f"distributed.cli.dask_{program}",
            *options,
            *QUIET,
            *self._options,
        ]
        env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | env
        with (self.folder / name).open("wb") as log:
            process = subprocess.Popen(list(map(str, argv)), cwd=self.folder, env=env, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def _await(self, process, name, words):
        file, deadline = self.folder / name, time.monotonic() + 120
        while not (file.exists() and words in file.read_text() + "\0"):
            if process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise RuntimeError(f"{name} did not start:\n{file.read_text()}")
            time.sleep(0.05)
