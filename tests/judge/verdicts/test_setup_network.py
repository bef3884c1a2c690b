"""Which public hosts a patch's `setup` can reach."""

import socket
from dataclasses import replace

import pytest

from agentcompat.sandbox import proxy
from tests.support.projects import SCRIPTED
from tests.support.sandboxes import web  # noqa: F401

# With no proxy it is the first install, which has the host's own network and so cannot find these hosts.
INSTALL = """test -n "$http_proxy" || exit 0
for name in $(cat requirements.txt); do
    case $name in *@*) host=${name#*@} ;; *) host=registry.example ;; esac
    python -c 'import sys, urllib.request as web; web.urlopen(sys.argv[1])' http://$host/$name || exit 1
    test $name != absent || exit 1
done
"""
PROJECT = replace(
    SCRIPTED.with_files({"requirements.txt": "alpha\n", "install.sh": INSTALL}),
    contract={"setup": "sh install.sh"},
)


@pytest.fixture
def internet(web, monkeypatch):  # noqa: F811
    """Every .example host is public, and is served from loopback. Gives the addresses that were fetched."""
    look_up = socket.getaddrinfo

    def public(host, *arguments, **options):
        found = [(0, 0, 0, "", ("198.51.100.7", 0))]
        return found if host.endswith(".example") else look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", public)
    monkeypatch.setattr(proxy, "is_local", lambda _: False)
    monkeypatch.setattr(proxy, "_open", lambda _: socket.create_connection(("127.0.0.1", web.port)))
    return lambda: [headers["Host"] + line.split()[1] for line, headers in web.requests]


def needing(name):
    return {**PROJECT.fix, "requirements.txt": f"alpha\n{name}\n"}


def test_the_registries_are_the_start_commits_and_are_found_once(judged, internet):
    project = PROJECT.with_files({"own-cache": ""})
    assert judged(project, needing("beta")).status == 0
    assert internet() == [f"registry.example/{name}" for name in ("alpha", "alpha", "beta")]
    assert judged(project, needing("gamma")).status == 0
    assert internet()[3:] == ["registry.example/alpha", "registry.example/gamma"]


def test_another_host_is_refused_and_gives_no_verdict_until_it_is_listed(judged, internet):
    result = judged(PROJECT, needing("beta@other.example"))
    assert (result.trial["outcome"], result.trial["fault"]) == ("INFRA_ERROR", "task")
    assert "It was refused other.example" in result.trial["message"]
    assert not any(address.startswith("other.example") for address in internet())

    trusting = replace(PROJECT, contract=PROJECT.contract | {"setup_allow_hosts": ["other.example"]})
    assert judged(trusting, needing("beta@other.example")).status == 0


def test_a_package_that_the_registry_lacks_is_still_the_patchs_fault(judged, internet):
    result = judged(PROJECT, needing("absent"))
    assert (result.status, result.trial["fault"]) == (1, "patch")
    assert "registry.example/absent" in internet()
