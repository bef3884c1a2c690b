"""Conformance: what a command can see and reach, in bubblewrap and in a container."""

import base64
import os
import random
from pathlib import Path

import pytest

from agentcompat.common.errors import InfraError
from agentcompat.config.settings import Limits
from agentcompat.sandbox.command import Allowlist, Mount
from tests.support.sandboxes import containers


def request(host, port, line):
    """A shell line for a client that knows nothing of proxies."""
    return f"(exec 3<>/dev/tcp/{host}/{port} && printf '{line} HTTP/1.0\\r\\n\\r\\n' >&3 && tail -n 1 <&3)"


def proxied(line):
    return request("127.0.0.1", "${HTTPS_PROXY##*:}", line)


def tunnelled(place, path):
    return proxied(f"CONNECT {place} HTTP/1.1\\r\\n\\r\\nGET {path}")


def test_files(confined, tmp_path):
    tools, elsewhere = tmp_path / "my, odd: tools", Path("/elsewhere/tools")
    for path in (tools / "tool", tools / "answers/key", tools / "solution", Path.home() / "diary"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{path.name}\n")
    ran = confined.run(
        f"cat {elsewhere}/* {elsewhere}/answers/* {Path.home()}/diary {tmp_path}/*.out borrowed/inner/tool; "
        f"touch {elsewhere}/new /usr/new borrowed/inner/new; mkdir made; touch made/file /tmp/scratch && echo ok",
        mounts=(Mount(tools, elsewhere), Mount(tools, confined.work / "borrowed/inner")),
        hidden=(tools / "answers", tools / "solution"),
    )
    assert ran.out == "tool\ntool\nok\n"
    assert ran.err.count("Read-only file system") == 3
    assert {path.stat().st_uid for path in confined.work.rglob("*")} == {os.getuid()}
    assert confined.run("ls /tmp/scratch").finished.exit_code != 0
    assert not confined.image or not containers()


def test_user_localhost_and_processes(confined):
    out = confined.output("id -un; getent ahosts localhost | head -c 9; echo; ls -d /proc/[0-9]* | wc -l")
    user, address, processes = out.split()
    assert (user, address) == ("agent", "127.0.0.1") and int(processes) < 10


def test_users_shell_is_bash(confined):
    assert (
        confined.output(["sh", "-c", "echo $SHELL; getent passwd agent | cut -d: -f7"]) == "/bin/bash\n" * 2
    )


def test_temporary_files_count_as_memory(confined):
    line = "head -c 200M /dev/zero >/tmp/big && sleep 600"
    assert confined.run(line, limits=Limits(memory="64MiB")).finished.limit_hit == "memory"


def test_missing_mount_is_a_failure_to_start(confined, tmp_path):
    with pytest.raises(InfraError, match="absent"):
        confined.run("true", mounts=(Mount(tmp_path / "absent", Path("/mounted")),))


def test_network_is_closed_unless_opened(confined, web):
    line = request("127.0.0.1", web.port, "GET /")
    assert "refused" in confined.run(line).err
    assert not web.requests
    assert confined.output(line, network="open") == "served /\n"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_url_on_the_hosts_loopback_works_as_written(confined, web, host):
    lines = [
        request(host, web.port, "GET /direct"),
        proxied(f"GET http://{host}:{web.port}/plain?a=1"),
        tunnelled(f"{host}:{web.port}", "/tunnel"),
    ]
    ran = confined.run("; ".join(lines), network=Allowlist(urls=(f"http://{host}:{web.port}/v1",)))
    assert ran.out == "served /direct\nserved /plain?a=1\nserved /tunnel\n"
    assert ran.finished.refused_hosts == ()


def test_other_hosts_are_refused_and_recorded(confined, web):
    lines = [
        request("127.0.0.1", web.port, "GET /"),
        proxied(f"GET http://127.0.0.1:{web.port}/"),
        proxied("CONNECT Sk-Secret-Key.other.example:443"),
        proxied("nonsense"),
    ]
    allowed = Allowlist(hosts=("api.example", "*.api.example"))
    ran = confined.run("; ".join(lines), network=allowed, secrets=("Sk-Secret-Key",))
    assert ran.finished.refused_hosts == ("127.0.0.1", "[masked].other.example")
    assert ran.out.count("is not in `allow_hosts`") == 2
    assert not web.requests


def test_hosts_own_proxy_and_authority_are_used(confined, web, monkeypatch, tmp_path):
    (tmp_path / "company.pem").write_text("authority\n")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "company.pem"))
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:pass%21@127.0.0.1:{web.port}")
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{web.port}")
    lines = [
        tunnelled("eu.api.example:443", "/wild"),
        request("llm.example", 443, "GET /name"),
        request("192.0.2.7", 4000, "GET /address"),
        'cat "$NODE_EXTRA_CA_CERTS"; ! env | grep pass%',
    ]
    allowed = Allowlist(hosts=("*.api.example", "llm.example"), urls=("http://192.0.2.7:4000",))
    assert confined.output("; ".join(lines), network=allowed) == (
        "served /wild\nserved /name\nserved /address\nauthority\n"
    )
    tunnels = {line.split()[1]: headers for line, headers in web.requests if line.startswith("CONNECT")}
    assert "Proxy-Authorization" not in tunnels["192.0.2.7:4000"]
    assert list(tunnels) == ["eu.api.example:443", "llm.example:443", "192.0.2.7:4000"]
    assert (
        tunnels["llm.example:443"]["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:pass!').decode()}"
    )


def test_large_bodies_on_several_connections_arrive_whole(confined, web):
    body = random.Random(1).randbytes(3_000_000)
    (confined.work / "body").write_bytes(body)
    post = (
        f"exec 3<>/dev/tcp/127.0.0.1/{web.port}; "
        f"printf 'POST / HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n' >&3; cat body >&3; cat <&3 >$n"
    )
    allowed = Allowlist(hosts=(f"127.0.0.1:{web.port}",))
    confined.output(f"for n in 1 2 3 4; do ({post}) & done; wait", network=allowed)
    assert all((confined.work / name).read_bytes().endswith(body) for name in "1234")
