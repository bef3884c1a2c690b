"""No process is left behind, also where no init reaps orphans."""

import subprocess
import sys

import pytest

from tests.support.components import CHECKOUT

# As the first process of a container does, it adopts orphans and never waits for them.
WITHOUT_INIT = """
import ctypes, os, sys, threading, time
from contextlib import suppress
from pathlib import Path
from agentcompat.common.errors import CancelledError
from agentcompat.sandbox import bubblewrap
from tests.support.sandboxes import Bench

ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
new_bench = lambda: Bench("bubblewrap", Path(sys.argv[1]))

def orphans():
    return [int(pid) for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()]

def after_spawn(react):
    spawn = bubblewrap.spawn
    bubblewrap.spawn = lambda *arguments: (spawn(*arguments), react())[0]

{work}
left = orphans()
for pid in left:
    os.kill(pid, 9)
print(len(left))
"""
ORDINARY = """
new_bench().run("true")
new_bench().run("sleep 600 & exit 3")
new_bench().run("sleep 600", timeout=0.05)
"""
STOPPED_WHILE_STARTING = """
bench = new_bench()
after_spawn(lambda: (time.sleep(0.005), bench.sandbox.stop()))
with suppress(CancelledError):
    bench.run("sleep 600")
"""
# Each kill waits for its moment. Between the two, bubblewrap can die before it wakes its child, which then waits.
KILLED = """
spawn = bubblewrap.spawn

def before_bubblewrap_starts(argv, *rest):
    wait_for_our_end = f'while [ "$(cut -d" " -f4 /proc/$$/stat)" = {os.getpid()} ]; do sleep 0.01; done; exec "$@"'
    spawn(["/bin/sh", "-c", wait_for_our_end, "sh", *argv], *rest)

def before_the_command_starts(*arguments):
    spawn(*arguments).stderr.readline()

for moment in (before_bubblewrap_starts, before_the_command_starts):
    if (child := os.fork()) == 0:
        bubblewrap.spawn = lambda *arguments: (moment(*arguments), os.kill(os.getpid(), 9))
        new_bench().run("sleep 600")
    assert os.waitpid(child, 0)[1] == 9
deadline = time.monotonic() + 20
while orphans() and time.monotonic() < deadline:
    os.waitpid(-1, os.WNOHANG)  # with us gone, only an init can reap them; but they must end
    time.sleep(0.01)
"""


@pytest.mark.parametrize(
    "work", [ORDINARY, STOPPED_WHILE_STARTING, KILLED], ids=["ordinary", "stopped", "killed"]
)
def test_no_bwrap_is_left(tmp_path, work):
    argv = [sys.executable, "-c", WITHOUT_INIT.format(work=work), tmp_path]
    done = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n", "")
