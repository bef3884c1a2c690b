"""Real sandboxes for tests. Podman gets a store of its own, with one small Debian image."""

import http.server
import itertools
import os
import shutil
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.sandbox.command import Command, Finished, Mount
from agentcompat.sandbox.containers import engine
from tests.support.components import component

IMAGE = "localhost/debian:test"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@pytest.fixture(scope="session")
def podman_store():
    """The variables that point Podman at it."""
    folder = Path(tempfile.mkdtemp(prefix="podman-"))  # short, because it holds sockets
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
        f'rootless_storage_path = "{folder}/images"\n'
    )
    (folder / "containers.conf").write_text(
        f'[engine]\nruntime = "runc"\ntmp_dir = "{folder}/tmp"\ncgroup_manager = "cgroupfs"\n'
        'events_logger = "file"\nlock_type = "file"\n'
    )
    variables = {
        "CONTAINERS_CONF": f"{folder}/containers.conf",
        "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf",
        "XDG_RUNTIME_DIR": str(folder),
        "AGENTCOMPAT_CONTAINER_ENGINE": "podman",
    }
    env = {"PATH": "/usr/sbin:/usr/bin:/bin", "HOME": str(folder), **variables}
    subprocess.run(["podman", "import", "-q", component("podman/debian.tar"), IMAGE], env=env, check=True)
    yield variables
    subprocess.run(["podman", "rmi", "--all", "--force"], env=env, check=True)
    subprocess.run(["umount", folder / "images/overlay"], capture_output=True, check=False)
    shutil.rmtree(folder)


@pytest.fixture
def podman(podman_store, _private_machine, monkeypatch):
    """Make `--sandbox container` work. Gives the image's name."""
    for name, value in podman_store.items():
        monkeypatch.setenv(name, value)
    return IMAGE


def podman_says(*arguments, **options):
    return subprocess.check_output(["podman", *map(str, arguments)], text=True, **options).strip()


def derive(image, name, script, *options):
    podman_says(
        "run", "--name=draft", "--network=none", *engine._ulimits(), *options, image, "sh", "-c", script
    )
    podman_says("commit", "--quiet", "draft", name)
    podman_says("rm", "draft")
    return name


def containers():
    listing = ["podman", "ps", "--all", "--format={{.Names}}"]
    return subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split()


@dataclass
class Ran:
    command: Command
    finished: Finished

    @property
    def out(self):
        return self.command.stdout.read_text()

    @property
    def err(self):
        return self.command.stderr.read_text()


class Bench:
    """A sandbox, and one writable folder that has the same path inside."""

    def __init__(self, name, folder, image=None):
        self.sandbox = choose_sandbox(name)
        self.image = image
        self.folder = folder
        self.work = folder / "work"
        self.work.mkdir(parents=True, exist_ok=True)
        self._numbers = itertools.count()

    def command(self, line, *, mounts=(), **fields):
        number = next(self._numbers)
        usual = {
            "argv": ("bash", "-c", line) if isinstance(line, str) else tuple(map(str, line)),
            "cwd": self.work,
            "stdout": self.folder / f"{number}.out",
            "stderr": self.folder / f"{number}.err",
            "timeout": 120,
            "mounts": (Mount(self.work, self.work, writable=True), *mounts),
            "image": self.image,
        }
        return Command(**usual | fields)

    def run(self, line, **fields):
        command = self.command(line, **fields)
        return Ran(command, self.sandbox.run(command))

    def output(self, line, **fields):
        ran = self.run(line, **fields)
        assert ran.finished.exit_code == 0, ran.err
        return ran.out


class _Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or f"served {self.path}\n".encode()
        self.server.requests.append((self.requestline, dict(self.headers)))
        self.send_response(404 if self.path.startswith("/v2/") else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def do_CONNECT(self):
        """As a company's proxy would, but it answers for every host itself."""
        self.server.requests.append((self.requestline, dict(self.headers)))
        self.send_response(200)
        self.end_headers()
        self.handle_one_request()

    def log_message(self, *_):
        pass


@pytest.fixture
def web(monkeypatch):
    """A server on the host's loopback, with `.port` and `.requests`. It echoes what is posted."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Echo) as server:
        server.port, server.requests = server.server_address[1], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
