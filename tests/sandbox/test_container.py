"""What only containers do. The conformance tests beside this file run on them too."""

import base64
import hashlib
import http.server
import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.config.settings import Limits, Service
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.sandbox.command import Allowlist, Program
from agentcompat.sandbox.containers import engine, programs
from agentcompat.sandbox.containers import sandbox as container_sandbox
from tests.support.components import component
from tests.support.sandboxes import Bench, containers, derive, eventually, podman_says
from tests.support.toolchains import toolchains  # noqa: F401

heavy = pytest.mark.heavy
AGENT = "#!/usr/bin/env node\nconsole.log(require('./words.js'), process.argv[2])"


@pytest.fixture
def bench(podman, tmp_path):
    return Bench("container", tmp_path, podman)


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def run_program(bench, path, *arguments, npm=None):
    return bench.output([path, *arguments], programs=(Program(path, npm),))


def test_image_must_be_set():
    with pytest.raises(ConfigError, match="needs an image"):
        choose_sandbox("container").probe(None)


def test_no_engine(monkeypatch, tmp_path):
    write_program(tmp_path / "docker", "#!/bin/sh\necho 'no daemon' >&2; exit 1")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    with pytest.raises(InfraError, match=r"podman is not on PATH, and docker does not answer \(no daemon\)"):
        choose_sandbox("container").probe("some.example/image")


def test_limit_that_the_engine_did_not_apply_is_an_error():
    limits = Limits(memory="64MiB", processes=10)
    container_sandbox._require_limits(limits, "memory.max:67108864 pids.max:18 told")
    with pytest.raises(InfraError, match="cannot limit memory"):
        container_sandbox._require_limits(limits, "memory.max:max pids.max:18 told")


@heavy
def test_digest(bench):
    digest = podman_says("image", "inspect", "--format={{.Digest}}", bench.image)
    assert bench.sandbox.probe(bench.image) == f"localhost/debian@{digest}"


@heavy
def test_image_that_cannot_be_pulled(bench, web):
    with pytest.raises(InfraError, match="could not be pulled"):
        bench.sandbox.probe(f"127.0.0.1:{web.port}/absent")


@heavy
def test_next_start_removes_only_the_containers_of_the_dead(bench):
    with subprocess.Popen(["true"]) as dead:
        pass
    for name, owner in (("orphan", f"{engine._machine()}/{dead.pid}"), ("alive", engine._owner())):
        options = [f"--name={name}", f"--label={engine.LABEL}={owner}", "--network=none", "--stop-timeout=0"]
        podman_says("run", "--detach", *options, *engine._ulimits(), bench.image, "sleep", "600")
    bench.sandbox.probe(bench.image)
    left = containers()
    podman_says("rm", "--all", "--force")
    assert left == ["alive"]


@heavy
def test_container_removed_from_outside_is_not_the_commands_failure(bench):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(bench.run, "touch up; sleep 600")
        eventually((bench.work / "up").exists)
        podman_says("kill", *containers())
        with pytest.raises(InfraError, match="ended from outside"):
            running.result()


@heavy
def test_image_without_perl_borrows_another_for_its_allowlist(bench, web, monkeypatch):
    monkeypatch.setattr(container_sandbox, "RELAY_IMAGE", bench.image)
    image = derive(bench.image, "localhost/no-perl", "rm /usr/bin/perl")
    line = f"exec 3<>/dev/tcp/127.0.0.1/{web.port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; tail -n 1 <&3"
    assert (
        bench.output(line, image=image, network=Allowlist(hosts=(f"127.0.0.1:{web.port}",))) == "served /\n"
    )


@heavy
@pytest.mark.usefixtures("toolchains")
def test_programs_that_the_image_lacks(bench, tmp_path):
    package = tmp_path / "lib/node_modules/agent"
    write_program(package / "words.js", "module.exports = 'node'")
    (tmp_path / "agent").symlink_to(write_program(package / "cli.js", AGENT))
    assert run_program(bench, tmp_path / "agent", "works") == "node works\n"
    assert run_program(bench, Path("/usr/bin/git"), "--version").startswith("git version")
    assert run_program(bench, Path(sys.executable), "-c", "import json, yaml; print(1)") == "1\n"
    assert run_program(bench, write_program(tmp_path / "script", "#!/bin/bash -e\necho $-")) == "ehB\n"
    assert bench.run("command -v node git python").out == ""


@heavy
def test_python_program_in_an_environment_on_the_systems_python(bench, tmp_path):
    """As pipx installs one."""
    venv = tmp_path / "venv"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "agent.py").write_text("import sqlite3, ssl; print('works')")
    assert (
        run_program(bench, write_program(venv / "bin/agent", f"#!{venv}/bin/python\nimport agent"))
        == "works\n"
    )


@heavy
def test_interpreter_that_cannot_run_in_the_image(bench, tmp_path, monkeypatch):
    write_program(tmp_path / "tools/node", "#!/bin/sh\necho 'needs a newer libc' >&2; exit 1")
    monkeypatch.setenv("PATH", f"{tmp_path}/tools:/usr/bin:/bin")
    with pytest.raises(InfraError, match=r"has no node.*newer libc") as raised:
        run_program(bench, write_program(tmp_path / "agent", AGENT))
    assert raised.value.cause == "not_installed"


@pytest.fixture
def npm_registry(monkeypatch, tmp_path):
    """Holds agent@1.2.3."""
    manifest = {"name": "agent", "version": "1.2.3", "bin": {"agent": "cli.js"}}
    files = {"package.json": json.dumps(manifest), "cli.js": AGENT, "words.js": "module.exports = 'linux'"}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            tar.add(write_program(tmp_path / "package" / name, text), f"package/{name}")

    class Registry(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            integrity = f"sha512-{base64.b64encode(hashlib.sha512(archive.getvalue()).digest()).decode()}"
            version = {**manifest, "dist": {"tarball": f"{url}/agent.tgz", "integrity": integrity}}
            listing = json.dumps({"name": "agent", "versions": {"1.2.3": version}}).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(archive.getvalue() if self.path.endswith(".tgz") else listing)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        url = f"http://127.0.0.1:{server.server_address[1]}"
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", url)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


@heavy
@pytest.mark.usefixtures("npm_registry")
def test_host_whose_programs_are_not_for_linux(bench, tmp_path, monkeypatch):
    copy = "cp -a /node/bin /node/lib /usr/local"
    monkeypatch.setattr(programs, "HOST_RUNS_IN_IMAGES", False)
    node_image = derive(bench.image, "localhost/node", copy, f"--volume={component('node')}:/node:ro")
    monkeypatch.setattr(programs, "NODE_IMAGE", node_image)
    release = write_program(tmp_path / "releases/1.2.3-aarch64/bin/agent", "#!/bin/sh\necho agent-cli 1.2.3")
    assert run_program(bench, release, "works", npm="agent") == "linux works\n"
    native = write_program(tmp_path / "native", "not for Linux")
    with pytest.raises(InfraError, match="gives no version"):
        run_program(bench, native, npm="agent")
    assert run_program(bench, write_program(tmp_path / "script", "#!/bin/sh\necho script")) == "script\n"
    with pytest.raises(InfraError, match="has no native"):
        run_program(bench, native)


@heavy
def test_a_version_managers_shim_gives_way_to_the_images_program(bench, tmp_path):
    shim = write_program(tmp_path / "shims/perl", "#!/bin/sh\nexec /nowhere/manager exec perl")
    assert run_program(bench, shim, "-e", "print 1") == "1"


@heavy
def test_dockers_client(bench, web, monkeypatch):
    """Against Podman's service, which speaks Docker's API."""
    folder = Path(tempfile.mkdtemp(prefix="docker-"))
    address = f"unix://{folder}/api"
    with subprocess.Popen(["podman", "system", "service", "--time=0", address]) as service:
        try:
            eventually((folder / "api").exists)
            monkeypatch.setenv("DOCKER_HOST", address)
            monkeypatch.setenv(engine.CHOICE, str(component("docker/bin/docker")))
            ran = bench.run(
                f"cat; exec 3<>/dev/tcp/127.0.0.1/{web.port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; "
                "tail -n 1 <&3; exit 7",
                stdin=b"input\n",
                network=Allowlist(hosts=(f"127.0.0.1:{web.port}",)),
                services=(Service(command="touch /tmp/up", ready="test -e /tmp/up"),),
                limits=Limits(memory="64MiB", processes=20),
            )
            assert (ran.out, ran.finished.exit_code) == ("input\nserved /\n", 7)
            assert bench.run("sleep 600", timeout=0.1).finished.timed_out
            assert not containers()
        finally:
            service.terminate()
            service.wait()  # It removes its socket as it ends.
            shutil.rmtree(folder)


@heavy
@pytest.mark.usefixtures("toolchains")
@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_real_agent_programs_start(bench, name):
    assert re.search(
        r"\d+\.\d+\.\d+", run_program(bench, component(f"{name}/node_modules/.bin/{name}"), "--version")
    )
