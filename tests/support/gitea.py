"""A real Gitea on loopback. Import `gitea` and `gitea_server` into a heavy test module."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.support.components import component

SETTINGS = """\
WORK_PATH={folder}
[server]
HTTP_ADDR=127.0.0.1
HTTP_PORT={port}
ROOT_URL=http://127.0.0.1:{port}/
DISABLE_SSH=true
OFFLINE_MODE=true
[database]
DB_TYPE=sqlite3
SQLITE_JOURNAL_MODE=WAL
SQLITE_TIMEOUT=30000
[security]
INSTALL_LOCK=true
[webhook]
ALLOWED_HOST_LIST=loopback
[cron.update_checker]
ENABLED=false
[log]
LEVEL=Warn
"""


@dataclass
class Gitea:
    url: str
    folder: Path
    user: str = "tester"
    token: str = ""

    @property
    def api_url(self):
        return f"{self.url}/api/v1"

    def api(self, method, path, body=None, *, token=None):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return httpx.request(method, self.api_url + path, json=body, headers=headers, timeout=60)

    def git_url(self, repo, *, token=None):
        """With credentials, for a test's own clones and pushes."""
        return f"{self.url}/{repo}.git".replace("//", f"//x-access-token:{token or self.token}@", 1)

    def wait_for_history(self, repo):
        """For a moment after the first push, Gitea still takes the repository for empty."""
        _wait(lambda: not self.api("GET", f"/repos/{repo}").json()["empty"], f"{repo} stayed empty")

    def add_user(self, name):
        """Gives the user's token."""
        details = ("--password", "pw-for-tests-1", "--email", f"{name}@agentcompat.example")
        self.call("admin", "user", "create", "--username", name, *details, "--must-change-password=false")
        return self.call("admin", "user", "generate-access-token", "-u", name, "--scopes", "all", "--raw")

    def call(self, *arguments):
        process = self.start(*arguments, output=subprocess.PIPE)
        output = process.communicate()[0].decode()
        assert process.returncode == 0, output
        return output.strip().rpartition("\n")[2]

    def start(self, *arguments, output):
        account = _account()
        switch = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        return subprocess.Popen(
            [component("gitea/bin/gitea"), "-w", self.folder, "-c", self.folder / "app.ini", *arguments],
            cwd=self.folder,
            env={"PATH": "/usr/bin:/bin", "HOME": str(self.folder), "USER": account.pw_name},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **(switch if os.getuid() == 0 else {}),
        )

    def answers(self):
        try:
            return self.api("GET", "/version").is_success
        except httpx.TransportError:
            return False


def _account():
    """Gitea refuses to run as root."""
    return pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())


def _wait(condition, failure):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(0.1)


@pytest.fixture(scope="module")
def gitea_server():
    folder = Path(tempfile.mkdtemp(prefix="gitea-"))  # pytest's own folders are closed to other users
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
    for path in (folder, folder / "app.ini"):
        os.chown(path, _account().pw_uid, -1)
    server = Gitea(f"http://127.0.0.1:{port}", folder)
    server.call("migrate")
    server.token = server.add_user(server.user)
    with (folder / "output").open("wb") as output:
        process = server.start("web", output=output)
    try:
        _wait(lambda: process.poll() is not None or server.answers(), "Gitea did not start")
        assert process.poll() is None, (folder / "output").read_text()
        yield server
    finally:
        process.terminate()
        process.wait()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def gitea(gitea_server, _private_machine, monkeypatch):
    """The module's server, named by GITHUB_API_URL and GITHUB_TOKEN. Give each test's repository its own name."""
    monkeypatch.setenv("GITHUB_API_URL", gitea_server.api_url)
    monkeypatch.setenv("GITHUB_TOKEN", gitea_server.token)
    return gitea_server
