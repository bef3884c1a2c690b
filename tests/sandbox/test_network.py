import contextlib
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.common.errors import ConfigError
from agentcompat.sandbox.addresses import is_local, is_public
from agentcompat.sandbox.command import Allowlist
from agentcompat.sandbox.network import PROXY, Endpoint, plan_routes
from agentcompat.sandbox.proxy import Proxy

ROUTES = plan_routes(
    Allowlist(hosts=("Any.Example.", "*.wild.example", "one.example:8443"), urls=("https://url.example/v1",))
)


@pytest.mark.parametrize(
    ("host", "port", "allowed"),
    [
        ("any.example", 22, True),
        ("sub.any.example", 443, False),
        ("a.b.wild.example", 443, True),
        ("wild.example", 443, False),
        ("notwild.example", 443, False),
        ("one.example", 8443, True),
        ("one.example", 443, False),
        ("url.example", 443, True),
        ("url.example", 80, False),
    ],
)
def test_what_an_entry_allows(host, port, allowed):
    assert ROUTES.allows(Endpoint(host, port)) is allowed


@pytest.mark.parametrize("host", ["", "*", "a*.example", "two words", "name:port", "name:99999", "[::1"])
def test_entry_that_names_no_host(host):
    with pytest.raises(ConfigError, match="names no host"):
        plan_routes(Allowlist(hosts=(host,)))


def test_url_among_the_hosts_means_its_host_and_port():
    assert plan_routes(Allowlist(hosts=("https://llm.example/v1",))).allowed == {("llm.example", 443)}


def ask(proxy, request):
    ours, theirs = socket.socketpair()
    with ours:
        proxy.serve(theirs, PROXY)
        ours.sendall(request)
        ours.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError), ours.makefile("rb") as answer:
            return answer.read()
    return b""


def test_allowed_host_that_is_down_is_not_recorded_as_refused():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        proxy = Proxy(plan_routes(Allowlist(hosts=(place,))), ())
        assert ask(proxy, f"CONNECT {place} HTTP/1.1\r\n\r\n".encode()).startswith(b"HTTP/1.1 502")
    assert proxy.refused_hosts == ()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@given(method=st.sampled_from([b"CONNECT ", b"GET http://", b""]), target=st.binary(max_size=30))
def test_empty_allowlist_refuses_whatever_is_asked(method, target):
    proxy = Proxy(plan_routes(Allowlist()), ())
    assert ask(proxy, method + target + b" HTTP/1.1\r\n\r\n")[:12] in (b"HTTP/1.1 403", b"")
    assert all(host.isprintable() for host in proxy.refused_hosts)


@pytest.mark.parametrize(
    ("address", "public"),
    [
        *((address, True) for address in ("198.51.100.7", "2001:db8::1", "64:ff9b::198.51.100.7")),
        *((address, False) for address in ("127.0.0.9", "0.0.0.0", "10.1.2.3", "169.254.1.1", "100.64.0.1")),
        *((address, False) for address in ("::1", "fd00::1", "::ffff:127.0.0.1", "64:ff9b::10.1.2.3")),
    ],
)
def test_which_addresses_are_public(address, public):
    assert is_public(address) is public


def test_the_machines_own_address_is_local():
    assert is_local("127.0.0.1")


@pytest.mark.parametrize(
    ("target", "addresses", "opened"),
    [
        ("index.example:443", ["198.51.100.7"], [Endpoint("198.51.100.7", 443)]),
        ("index.example:22", ["198.51.100.7"], []),
        ("index.example:443", ["198.51.100.7", "127.0.0.1"], []),
        ("index.example:443", ["198.51.100.8"], []),
        ("intranet:443", ["198.51.100.7"], []),
    ],
)
def test_a_public_host_is_reached_at_the_address_that_was_checked(
    monkeypatch, web, target, addresses, opened
):
    tried = []

    def connect(place):
        tried.append(place)
        raise ConnectionRefusedError

    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (each, 0)) for each in addresses]
    )
    monkeypatch.setattr("agentcompat.sandbox.proxy.is_local", lambda address: address == "198.51.100.8")
    monkeypatch.setattr("agentcompat.sandbox.proxy._open", connect)
    proxy = Proxy(plan_routes(Allowlist(public=True)), ())
    answer = ask(proxy, f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
    assert (tried, answer[9:12]) == (opened, b"502" if opened else b"403")
