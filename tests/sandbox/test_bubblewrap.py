import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.sandbox.command import Allowlist
from tests.support.components import CHECKOUT
from tests.support.sandboxes import Bench, eventually


@pytest.fixture
def bench(tmp_path):
    return Bench("bubblewrap", tmp_path)


def test_choice(monkeypatch):
    assert choose_sandbox("auto").name == "bubblewrap"
    with pytest.raises(ConfigError, match="use auto, bubblewrap"):
        choose_sandbox("chroot")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert choose_sandbox("auto").name == "container"


def test_missing_program_comes_with_advice(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InfraError, match="apt-get install bubblewrap"):
        choose_sandbox("auto").probe()


@pytest.mark.parametrize(
    ("restriction", "advice"),
    [
        ("echo 0 >/proc/sys/user/max_user_namespaces", "max_user_namespaces"),
        ("mount --bind /dev/null /proc/uptime", "unmask=ALL"),  # as Docker covers /proc/kcore
    ],
)
def test_a_machine_that_restricts_namespaces_is_told_the_fix(restriction, advice):
    script = "from agentcompat.sandbox.choose import choose_sandbox; choose_sandbox('auto').probe()"
    in_own_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{restriction} && exec "$@"']
    argv = [*in_own_namespace, "sh", sys.executable, "-c", script]
    said = subprocess.run(argv, capture_output=True, text=True, check=False).stderr
    assert "InfraError: The sandbox could not start: bwrap: " in said and advice in said


def test_commands_are_not_root_and_cannot_read_its_files(bench):
    assert bench.output("id -u; cat /etc/shadow /etc/gshadow; true") == f"{os.getuid() or 1000}\n"


def test_allowlist_works_without_privileges(tmp_path, web):
    script = f"""
from pathlib import Path
from agentcompat.sandbox.command import Allowlist
from tests.support.sandboxes import Bench
line = "id -u; exec 3<>/dev/tcp/127.0.0.1/{web.port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; tail -n 1 <&3"
network = Allowlist(hosts=("llm.example",), urls=("http://127.0.0.1:{web.port}",))
print(Bench("bubblewrap", Path({str(tmp_path)!r})).output(line, network=network), end="")
"""
    argv = ["unshare", "--map-user=1234", "--map-group=1234", sys.executable, "-c", script]
    assert subprocess.check_output(argv, cwd=CHECKOUT, text=True) == "1234\nserved /\n"


def test_real_client_through_the_proxy(bench, web):
    client = f"""
import os, urllib.request
os.environ["no_proxy"] = ""
print(urllib.request.urlopen("http://localhost:{web.port}/", b"posted").read().decode())
urllib.request.urlopen("https://other.example/")
"""
    ran = bench.run(["python", "-c", client], network=Allowlist(hosts=(f"localhost:{web.port}",)))
    assert ran.out == "posted\n" and "403 Forbidden" in ran.err
    assert ran.finished.refused_hosts == ("other.example",)


def test_64_commands_at_once_leave_nothing_open(bench):
    def open_files():
        return len(list(Path("/proc/self/fd").iterdir()))

    os.mkfifo(bench.work / "gate")
    bench.run("true", network=Allowlist())
    before = open_files()
    with ThreadPoolExecutor(64) as threads, (bench.work / "gate").open("r+b", buffering=0) as gate:
        line = "touch up-{0}; head -c 1 gate; echo {0}"
        running = [threads.submit(bench.output, line.format(n), network=Allowlist()) for n in range(64)]
        eventually(lambda: len(list(bench.work.glob("up-*"))) == 64)
        gate.write(b"." * 64)
        assert [each.result() for each in running] == [f".{n}\n" for n in range(64)]
    eventually(lambda: open_files() <= before)


@pytest.mark.parametrize("name", ["bubblewrap", "none"])
def test_unused_image_is_pointed_out(name, caplog):
    assert choose_sandbox(name).probe("unused.example/image") is None
    assert f"is not used, because the sandbox is {name}" in caplog.text


def test_the_first_process_neither_heeds_nor_reports_the_commands_signals(bench):
    ran = bench.run("trap '' INT TERM; kill -INT 0; kill -TERM 0; sleep 0.1; echo alive; kill -SEGV $$")
    assert (ran.out, ran.err, ran.finished.exit_code) == ("alive\n", "", 139)


@pytest.mark.parametrize(("login", "shown"), [("ci:hunter22@", False), ("", True)])
def test_an_installers_saved_login_is_shown_only_to_setup(bench, tmp_path, monkeypatch, login, shown):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (tmp_path / "env/pip.conf").write_text(f"# password = none\nindex-url = https://{login}index.example\n")
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:/usr/bin:/bin")
    read = f"cat {tmp_path}/env/pip.conf"
    assert "index.example" in bench.output(read, network="open")
    assert ("index.example" in bench.run(read).out) is shown
