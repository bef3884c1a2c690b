"""Conformance: how a command runs and ends, in every sandbox."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentcompat.common import limits
from agentcompat.common.errors import CancelledError, InfraError
from agentcompat.config.settings import Limits
from tests.support.components import CHECKOUT
from tests.support.sandboxes import containers, eventually

# Leaves a process in a session of its own, which holds a lock and the output pipes for as long as it lives.
DAEMON = "(setsid flock lock sh -c 'touch up; exec sleep 600' &); until [ -e up ]; do sleep 0.01; done"


def daemon_is_gone(bench):
    with (bench.work / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_streams_status_and_variables(bench, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "leaked")
    odd = 'it\'s "$odd" `a`\\n\nsecond é'
    ran = bench.run(
        'cat; printf %s "$ODD" >&2; echo "$PWD [$HOST_ONLY] ${PATH%%:*}"; exit 7',
        stdin=b"line\n" * 50_000,
        env={"ODD": odd},
        path_first=(Path("/first"),),
    )
    assert ran.out == "line\n" * 50_000 + f"{bench.work} [] /first\n"
    assert (ran.err, ran.finished.exit_code, ran.finished.timed_out) == (odd, 7, False)
    assert ran.finished.started_at <= ran.finished.finished_at


def test_statuses_that_a_sandbox_could_be_blamed_for_are_the_commands(bench):
    assert bench.run("exit 125", stdin=b"unread" * 100_000).finished.exit_code == 125
    assert bench.run("kill -TERM $$").finished.exit_code == 143
    assert bench.run(["no-such-program"]).finished.exit_code == 127


def test_failure_to_start_is_not_an_exit_code(bench):
    with pytest.raises(InfraError, match="absent") as raised:
        bench.run("true", cwd=bench.work / "absent")
    assert raised.value.cause == "sandbox"


def test_nothing_outlives_the_command(bench):
    assert bench.run(DAEMON).finished.exit_code == 0
    assert daemon_is_gone(bench)


def test_timeout_ends_everything(bench):
    finished = bench.run("trap '' TERM; setsid flock lock sleep 600 & sleep 600", timeout=0.3).finished
    assert (finished.exit_code, finished.timed_out) == (None, True)
    (bench.work / "lock").touch()
    assert daemon_is_gone(bench)


def test_stop_ends_running_commands_and_refuses_new_ones(bench):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(bench.run, f"{DAEMON}; sleep 600")
        eventually((bench.work / "up").exists)
        bench.sandbox.stop()
        with pytest.raises(CancelledError):
            running.result()
    assert daemon_is_gone(bench)
    with pytest.raises(CancelledError):
        bench.run("true")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_harness(bench, ending):
    script = f"""
import signal
from pathlib import Path
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.sandbox.command import Allowlist, Command, Mount
signal.signal(signal.SIGINT, signal.default_int_handler)
work = Path({str(bench.work)!r})
choose_sandbox({bench.sandbox.name!r}).run(Command(
    argv=("sh", "-c", {DAEMON + "; sleep 600"!r}), cwd=work, stdout=work / "out", stderr=work / "err",
    timeout=600, mounts=(Mount(work, work, True),), network=Allowlist(), image={bench.image!r}))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=CHECKOUT, start_new_session=True) as harness:
        eventually((bench.work / "up").exists)
        os.killpg(harness.pid, ending)
    eventually(lambda: daemon_is_gone(bench))
    if bench.image:
        bench.sandbox.probe(bench.image)  # the next start
        eventually(lambda: not containers())


def test_secrets_are_masked_and_output_is_capped_but_still_watched(bench, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 100_000)
    seen = []
    ran = bench.run(
        "printf 'first sk-sec'; sleep 0.05; echo ret-key; seq 300000; echo $KEY; echo $KEY >&2",
        env={"KEY": "sk-secret-key"},
        secrets=("sk-secret-key",),
        watch=lambda line: bool(seen.append(line)),
    )
    assert ran.finished.output_cut and len(ran.out) <= 100_000
    assert ran.out.startswith("first [masked]\n1\n") and ran.out.endswith("300000\n[masked]\n")
    assert ran.err == "[masked]\n"
    assert seen == [b"first [masked]", *(b"%d" % number for number in range(1, 300_001)), b"[masked]"]


def test_watch_can_end_the_command(bench):
    finished = bench.run("echo fine; echo 401; sleep 600", watch=lambda line: line == b"401").finished
    assert (finished.exit_code, finished.timed_out) == (None, False)


def test_conversation(bench):
    heard = []

    def converse(to_command, from_command):
        for word in (b"one\n", b"two\n"):
            to_command.write(word)
            to_command.flush()
            heard.append(from_command.readline())

    ran = bench.run('while read -r word; do echo "<$word>"; done; sleep 600', converse=converse)
    assert heard == [b"<one>\n", b"<two>\n"]
    assert (ran.out, ran.finished.exit_code, ran.finished.timed_out) == ("<one>\n<two>\n", None, False)


def test_conversation_with_a_command_that_crashes_or_hangs(bench):
    assert bench.run("exit 3", converse=lambda _, replies: replies.read()).finished.exit_code == 3
    assert bench.run(
        "sleep 600", converse=lambda _, replies: json.load(replies), timeout=0.1
    ).finished.timed_out


def test_full_disk_is_an_error_with_advice(bench):
    with pytest.raises(InfraError, match="Free some disk space"):
        bench.run("yes", stdout=Path("/dev/full"))


def test_memory_limit(bench):
    within = Limits(memory="64MiB", processes=20)
    finished = bench.run("""perl -e '$x .= "x" x 1e6 for 1 .. 300; sleep 600'""", limits=within).finished
    assert finished.limit_hit == "memory" and finished.exit_code != 0 and not finished.timed_out
    # Four processes that share 30 MB are within the limit.
    forks = """perl -e '$x .= "x" x 1e6 for 1 .. 30; fork; fork; select undef, undef, undef, 0.2'"""
    finished = bench.run(forks, limits=within).finished
    assert (finished.limit_hit, finished.exit_code) == (None, 0)


def test_process_limit(bench):
    forks = "perl -e 'for (1 .. 60) { (fork // die) or last } sleep 600'"
    finished = bench.run(forks, limits=Limits(processes=20)).finished
    assert finished.limit_hit == "processes" and finished.exit_code != 0
