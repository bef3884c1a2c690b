import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.common.errors import ConfigError
from agentcompat.runs.cluster.address import checked_address
from tests.support.cluster import DaskCluster
from tests.support.repos import commit, git, make_repo, write
from tests.support.runs import FIX, WRONG, long_sleep, processes_with, wait_until


@pytest.fixture
def cluster(tmp_path):
    with DaskCluster(tmp_path / "cluster") as started:
        yield started


@pytest.mark.parametrize(
    "address", ["127.0.0.1:1", "tcp://localhost:1", "tcp://[::1]:1/", "tls://dask.example:1"]
)
def test_loopback_and_tls_addresses_are_accepted(address):
    assert checked_address(address).endswith(":1")


@pytest.mark.parametrize("address", ["dask.example:1", "tcp://192.0.2.1:1", "tcp://127.0.0.1.example:1"])
def test_beyond_loopback_tls_is_required(address):
    with pytest.raises(ConfigError, match="TLS is required"):
        checked_address(address)


@given(st.text("tcpls:/[]@.1270#? ") | st.text())
def test_any_other_address_is_refused_with_a_message(written):
    try:
        address = checked_address(written)
    except ConfigError:
        return
    assert address.startswith(("tls://", "tcp://127.", "tcp://localhost:", "tcp://[::1]"))


@pytest.mark.slow
def test_a_run_and_its_regrade_on_a_worker(cli, project, cluster, monkeypatch):
    """The key is the worker's own, the commit is sent once, and the evidence comes back."""
    keyed = {
        "line": f'echo "$OUR_API_KEY" | grep -q ^workers && {FIX} && echo Done',
        "pass_env": ["OUR_API_KEY"],
    }
    task = {"name": "fix", "probes": ["cat answer.txt"]}
    project.contract({"old": WRONG, "new": keyed}, tasks=[task], baseline="old")
    monkeypatch.setenv("OUR_API_KEY", "the-coordinators-key")
    cluster.add_worker(threads=2, env={"OUR_API_KEY": "workers-own-key"})
    done = cli("run", "--scheduler", cluster.address, cwd=project.folder)
    assert (done.status, project.outcomes) == (0, ["CONTRACT_FAIL", "PASS"]), done.text
    trial = project.latest.trials[1]
    assert trial.execution.stdout.read_text() == "Done\n" and "+fixed" in trial.patch.read_text()
    assert (
        trial.commands[0].stdout.is_relative_to(project.latest.folder) and trial.commands[0].stdout.exists()
    )
    assert project.latest.behaviour[0].probes[0].candidate == "fixed\n"
    (received,) = cluster.cache(0).glob("bundles/*/content")
    arrived = received.stat().st_ctime_ns

    project.edit(rules={"forbidden_paths": ["answer.txt"]})
    assert cli("regrade", "latest", "--scheduler", cluster.address).status == 1
    assert received.stat().st_ctime_ns == arrived

    shutil.rmtree(received / "objects/pack")
    assert cli("regrade", "latest", "--scheduler", cluster.address).status == 1
    assert any((received / "objects/pack").iterdir())

    project.contract({"new": {"line": FIX, "pass_env": ["OTHER_API_KEY"]}})
    monkeypatch.setenv("OTHER_API_KEY", "the-coordinators-key")
    refused = cli("run", "--scheduler", cluster.address)
    assert (refused.status, len(project.store.run_folders())) == (2, 3)
    assert "on worker tcp://" in refused.err and "OTHER_API_KEY" in refused.err


@pytest.mark.heavy
def test_a_killed_worker_loses_no_trial_and_counts_none_twice(project, cluster):
    nap = long_sleep()
    project.contract({"a": {"line": f'sleep "$NAP"; {FIX}', "pass_env": ["NAP"]}}, trials=4)
    doomed = cluster.add_worker(env={"NAP": nap})
    with project.started("run", "--scheduler", cluster.address) as process:
        wait_until(lambda: processes_with(nap))
        doomed.kill()
        cluster.add_worker(env={"NAP": "0"})
        printed = process.communicate()[0]
    assert (process.returncode, project.outcomes) == (0, ["PASS"] * 4), printed
    assert printed.count(": PASS") == 4 and not processes_with(nap)


@pytest.mark.heavy
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_remote_agents_end_with_their_coordinator(project, cluster, number):
    nap = long_sleep()
    project.contract({"a": f"sleep {nap}; true"}, trials=3)
    cluster.add_worker(threads=2)
    with project.started("run", "--scheduler", cluster.address) as process:
        wait_until(lambda: len(processes_with(nap)) == 2)
        process.send_signal(number)
        printed = process.communicate()[0]
    if number == signal.SIGINT:
        assert (process.returncode, processes_with(nap)) == (2, []) and "Traceback" not in printed
    wait_until(lambda: not processes_with(nap))
    assert project.outcomes == ["NOT_RUN"] * 3


@pytest.mark.heavy
def test_a_lost_scheduler_ends_the_run_resumably(project, cluster):
    nap = long_sleep()
    project.contract({"a": f"sleep {nap}; true"}, trials=3)
    cluster.add_worker()
    with project.started("run", "--scheduler", cluster.address) as process:
        wait_until(lambda: processes_with(nap))
        cluster.scheduler.kill()
        printed = process.communicate()[0]
    assert process.returncode == 2 and "the cluster was lost" in printed
    assert "Traceback" not in printed, printed
    assert not any(trial.valid for trial in project.latest.trials)
    wait_until(lambda: not processes_with(nap))


@pytest.mark.heavy
def test_two_workers_in_their_own_networks_with_no_shared_files(project, tmp_path):
    library = make_repo(tmp_path / "private" / "library", {"part.txt": "from the submodule\n"})
    project.folder = project.folder.rename(tmp_path / "private" / "project")
    git(
        project.folder,
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library,
        "vendor/library",
    )
    git(project.folder, "lfs", "install", "--local", "--skip-repo")
    git(project.folder, "lfs", "track", "*.bin")
    task = {"name": "fix", "acceptance": {"files": {"check.sh": "hidden.sh"}, "command": "sh check.sh"}}
    agent = {"command": ["tools/agent"], "pass_env": ["WORKER"]}
    project.contract({"a": agent}, tasks=[task], test="test -f answer.txt", trials=6)
    commit(project.folder, {"tasks/hidden.sh": "grep -q fixed answer.txt # SECRET\n", "data.bin": "large\n"})
    git(project.folder, "tag", "-a", "v1", "-m", "Release")
    sees = "git describe; cat vendor/library/part.txt data.bin; git log -p | grep SECRET; grep -r SECRET ."
    write(project.folder, {"tools/agent": f'#!/bin/sh\n{sees}\necho "$WORKER"; sleep 1; {FIX}\n'})

    with Network(tmp_path / "network") as network:
        tls, client = certificates(tmp_path / "network")
        options = ("--protocol", "tls", *tls)
        cluster = network.enter_context(
            DaskCluster(tmp_path / "cluster", network.HUB, options, network.enter)
        )
        for number in (1, 2):
            cluster.add_worker(
                host=f"192.0.2.1{number}", prefix=network.machine(number, tmp_path / "private")
            )
        program = [*network.enter, Path(sys.executable).with_name("agentcompat")]
        arguments = ("run", "--scheduler", cluster.address)
        with project.started(*arguments, program=program) as process:
            assert "needs a certificate" in process.communicate()[0]
        with project.started(*arguments, program=program, env=os.environ | client) as process:
            printed = process.communicate()[0]

    assert (process.returncode, project.outcomes) == (0, ["PASS"] * 6), printed
    said = {trial.final_message for trial in project.latest.trials}
    assert said == {f"v1\nfrom the submodule\nlarge\nworker{number}" for number in (1, 2)}
    for index in (0, 1):
        assert len(list(cluster.cache(index).glob("bundles/*/content"))) == 2  # the commit and the script
    assert not Path(os.environ["AGENTCOMPAT_CACHE_DIR"], "workspaces").exists()


def certificates(folder):
    """Dask's options, and the client's variables, for one self-signed certificate."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    made = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=dask.example")
    subprocess.run(["openssl", "req", "-x509", *made, "-keyout", key, "-out", certificate], check=True)
    settings = {"CA_FILE": certificate, "CLIENT__CERT": certificate, "CLIENT__KEY": key}
    client = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(path) for name, path in settings.items()}
    return ("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key), client


class Network(ExitStack):
    """Network namespaces joined by a bridge, with no way out to the machine's own network."""

    HUB = "192.0.2.1"

    def __init__(self, folder):
        super().__init__()
        folder.mkdir()
        user = () if os.geteuid() == 0 else ("--user", "--map-root-user")
        self._user = ("--user", "--preserve-credentials") if user else ()
        self.enter = self._namespace("unshare", *user, "--net")
        bridge = f"ip link add hub type bridge; ip addr add {self.HUB}/24 dev hub; ip link set hub up"
        self._shell(self.enter, bridge)

    def machine(self, number, hidden):
        """How to start a process on a new machine, to which the folder `hidden` looks empty."""
        enter = self._namespace(*self.enter, "unshare", "--net")
        cable = f"ip link add to{number} type veth peer name eth0 netns {enter[2]}"
        self._shell(self.enter, f"{cable}; ip link set to{number} master hub up")
        self._shell(enter, f"ip addr add 192.0.2.1{number}/24 dev eth0; ip link set eth0 up")
        cover = 'mount -t tmpfs empty "$0" && exec "$@"'
        return (*enter, "unshare", "--mount", "sh", "-c", cover, hidden)

    def _namespace(self, *argv):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = self.enter_context(subprocess.Popen([*argv, "sh", "-c", "echo ready; cat"], **pipes))
        assert holder.stdout.readline() == b"ready\n"
        enter = ("nsenter", "--target", str(holder.pid), *self._user, "--net")
        self._shell(enter, "ip link set lo up")
        return enter

    def _shell(self, enter, line):
        subprocess.run([*enter, "sh", "-ec", f"PATH=$PATH:/usr/sbin:/sbin; {line}"], check=True)
