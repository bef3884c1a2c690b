"""Conformance: services beside a command."""

import io
import os
import pickle
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentcompat.config.settings import Service
from agentcompat.sandbox import supervisor
from agentcompat.sandbox.command import Mount, ServiceError
from tests.support.components import component


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def counter(port):
    """Tells each client how many came before."""
    server = (
        f'$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:{port}", Listen => 9, ReuseAddr => 1) or die'
    )
    return f"perl -MIO::Socket::INET -e '{server}; while ($c = $s->accept) {{ print $c $n++; close $c }}'"


@pytest.mark.parametrize("shape", ["{}", "setsid {} &"], ids=["foreground", "daemon"])
def test_each_command_gets_a_fresh_service(bench, port, shape):
    ask = f"cat </dev/tcp/127.0.0.1/{port}"
    start = "echo starting $KEY; sleep 0.1; " + shape.format(counter(port))
    fields = {
        "services": (
            Service(command=start, ready=f"bash -c '{ask}'"),
            Service(command="exec sleep 600", ready="true"),
        ),
        "env": {"KEY": "sk-secret-key"},
        "secrets": ("sk-secret-key",),
        "stdin": b"input ",
    }
    with ThreadPoolExecutor() as threads:
        both = list(threads.map(lambda _: bench.run(f"cat; {ask}; wait", **fields), range(2)))
    for ran in both:
        assert (ran.out, ran.err, ran.finished.exit_code) == ("input 1", "", 0)
        assert "starting [masked]\n" in ran.command.services_log.read_text()


def test_quick_command_is_not_taken_for_a_failed_service(bench, monkeypatch):
    """Here the launcher's marks are read late, as on a busy machine."""
    after_marks = supervisor._Execution._after_marks

    def late(execution):
        execution._stderr = SlowLines(execution._stderr.detach())
        return after_marks(execution)

    class SlowLines(io.BufferedReader):
        def readline(self, size):
            line = super().readline(size)
            time.sleep(0.2)
            return line

    monkeypatch.setattr(supervisor._Execution, "_after_marks", late)
    assert bench.run(["true"], services=(Service(command="true"),)).finished.exit_code == 0


def test_service_that_fails(bench):
    services = (Service(command="true", ready="true"), Service(command="echo no port; exit 4", ready="false"))
    with pytest.raises(
        ServiceError, match=r"(?s)`echo no port; exit 4` exited with status 4.*\nno port"
    ) as raised:
        bench.run("touch ran", services=services)
    assert not (bench.work / "ran").exists()
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), ServiceError)


def test_without_ready_a_service_is_awaited_until_it_listens_and_its_failure_is_noticed(confined, port):
    slow = Service(command=f"sleep 0.5; {counter(port)}")
    assert confined.output(f"cat </dev/tcp/127.0.0.1/{port}", services=(slow,)) == "0"
    with pytest.raises(ServiceError, match="exited with status 4"):
        confined.run("true", services=(Service(command="sleep 0.2; exit 4"),))


def test_service_that_never_becomes_ready(bench):
    with pytest.raises(ServiceError, match=r"not ready after 0\.2 s"):
        bench.run("true", services=(Service(command="sleep 600", ready="sleep 600", timeout=0.2),))


@pytest.mark.heavy
@pytest.mark.parametrize("server", ["postgres -D /tmp/db -k /tmp", "pg_ctl -D /tmp/db -o '-k /tmp' start"])
def test_postgresql(confined, server):
    prefix = component("postgres")
    # In a container, root stays root.
    step_down = "setpriv --reuid=nobody " if confined.image and os.getuid() == 0 else ""
    start = f"{step_down}initdb -D /tmp/db -U tester --no-sync && {step_down}{server}"
    out = confined.output(
        "psql -h localhost -U tester postgres -qAtc 'create table t (n int); insert into t values (7); table t'",
        services=(Service(command=start, ready="pg_isready -h 127.0.0.1", timeout=200),),
        path_first=(prefix / "bin",),
        mounts=(Mount(prefix, prefix),) if confined.image else (),
    )
    assert out == "7\n"
