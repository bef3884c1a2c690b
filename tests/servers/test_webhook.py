"""Receiving: signatures, limits, and what is on disk."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlencode

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

from agentcompat.api.timeline import timeline
from agentcompat.common.errors import ConfigError
from agentcompat.common.limits import WEBHOOK_BODY_BYTES
from agentcompat.config.load import load_contract
from agentcompat.forge.events import PayloadError, parse_event
from agentcompat.records.event import ForgeEvent
from agentcompat.servers.webhook.server import application
from agentcompat.servers.webhook.worker import WebhookWorker
from tests.support.components import component
from tests.support.servers import SECRET, scenario_project, served, signed


@pytest.fixture
def contract(tmp_path):
    return scenario_project(tmp_path / "project")


@pytest.fixture
def client(contract):
    with (
        WebhookWorker(load_contract(contract)) as watcher,
        TestClient(application(watcher, SECRET.encode())) as client,
    ):
        client.watcher = watcher
        yield client


def comment(text, actor="robot"):
    payload = {
        "action": "created",
        "repository": {"full_name": "tester/shop"},
        "sender": {"login": actor},
        "issue": {"number": 7},
        "comment": {"body": text},
    }
    return json.dumps(payload).encode()


def send(client, body, kind="issue_comment", delivery=None):
    return client.post("/webhook", content=body, headers=signed(kind, body, delivery))


def test_githubs_published_signature_is_accepted(contract):
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    with WebhookWorker(load_contract(contract)) as watcher:
        client = TestClient(application(watcher, b"It's a Secret to Everybody"))
        headers = {"X-Hub-Signature-256": f"sha256={digest}", "X-GitHub-Event": "ping"}
        assert "JSON" in client.post("/webhook", content="Hello, World!", headers=headers).text


def test_the_signature_is_checked_before_the_body_is_parsed(client, contract):
    good = signed("push", b"{")["X-Hub-Signature-256"]
    wrong = signed("push", b"{", secret="other")["X-Hub-Signature-256"]
    for signature in ("", wrong, good[:-1], good.replace("256", "1", 1), "sha256=é"):
        headers = {"X-GitHub-Event": "push", "X-Hub-Signature-256": signature.encode()}
        assert client.post("/webhook", content=b"{", headers=headers).status_code == 401
    for body in (b"{", b"[]", b"", b"payload=", b"\xff", b"[" * 300_000):
        assert send(client, body, "push").status_code == 400
    assert send(client, b"{}", "").status_code == 400
    assert client.get("/webhook").status_code == 405
    assert timeline(contract) == []


def test_the_body_is_capped(client):
    largest = b"{}".ljust(WEBHOOK_BODY_BYTES)
    assert send(client, largest, "ping").status_code == 200
    assert send(client, largest + b" ", "ping").status_code == 413
    unannounced = client.post(
        "/webhook", content=iter([largest, b" "]), headers=signed("ping", largest + b" ")
    )
    assert unannounced.status_code == 413


def test_the_timeline_has_each_event_once_by_actor(client, contract, cli, tmp_path):
    hostile = comment("\x1b[2J\ud800 hello\n::error::x")
    deliveries = [
        (hostile, "one"),
        (hostile, "one"),
        (hostile, "a replay"),
        (urlencode({"payload": comment("é & more", "Alice")}).encode(), "one"),
        (comment("<!-- agentcompat webhook -->\nPASS"), "ours"),
    ]
    answers = [send(client, body, delivery=name).json()["status"] for body, name in deliveries]
    assert answers == ["recorded", "duplicate", "duplicate", "recorded", "ignored"]

    shown = cli("timeline", cwd=contract.parent).out
    assert shown.index("robot") < shown.index("hello") < shown.index("Alice") < shown.index("é & more")
    assert "\x1b" not in shown and "2 events" in shown
    cli("timeline", "--actor", "alice", "--repo", "shop", "--json-output", tmp_path / "events.json")
    (event,) = json.loads((tmp_path / "events.json").read_text())["events"]
    assert (event["actor"], event["number"], event["text"]) == ("Alice", 7, "é & more")
    assert timeline(contract, repo="hop") == []


def test_what_cannot_be_stored_is_not_acknowledged(client):
    client.watcher.inbox.close()
    assert send(client, comment("lost")).status_code == 503


def test_every_acknowledged_event_survives_kill_9(contract):
    acknowledged = []
    with served("webhook", contract) as server, httpx.Client(timeout=60) as http:
        assert server.url.startswith("http://127.0.0.1:")

        def deliver(number):
            body = comment(str(number))
            with suppress(httpx.TransportError):
                http.post(server.url, content=body, headers=signed("issue_comment", body)).raise_for_status()
                acknowledged.append(str(number))
                if len(acknowledged) >= 60:
                    server.kill()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(deliver, range(120)))
    assert 60 <= len(acknowledged) < 120
    assert set(acknowledged) <= {entry.event.text for entry in timeline(contract)}


def test_refusals_to_start_name_their_fix(cli, contract, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTCOMPAT_WEBHOOK_SECRET", " ")
    refused = cli("webhook", cwd=contract.parent)
    assert refused.status == 2 and "AGENTCOMPAT_WEBHOOK_SECRET is not set" in refused.err
    assert "no events are stored" in cli("timeline").err
    monkeypatch.setenv("AGENTCOMPAT_WEBHOOK_SECRET", SECRET)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --host or --port" in cli("webhook", "--port", taken.getsockname()[1]).err
    with WebhookWorker(load_contract(contract)):
        assert "another receiver" in cli("webhook", "--port", 0).err


@pytest.mark.parametrize(
    ("watch", "complaint"),
    [
        (["https://forge.example/a/b"], "like acme/shop"),
        ([{"repo": "a/b", "task": "shpo"}], "unknown task 'shpo'"),
        (["a/b", "A/b"], "twice"),
    ],
)
def test_mistakes_under_watch_are_refused(tmp_path, watch, complaint):
    with pytest.raises(ConfigError, match=complaint):
        WebhookWorker(load_contract(scenario_project(tmp_path, watch=watch)))


KEYS = "after ref action sender login repository full_name id pull_request head sha number review state comment body"
VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.text(st.characters())
    | st.sampled_from(["--all", "a" * 40, "a/b", "0" * 40]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
)


@given(st.sampled_from(["push", "pull_request", "pull_request_review"]), VALUES)
def test_any_payload_is_refused_or_gives_a_storable_event(kind, payload):
    with suppress(PayloadError):
        event = parse_event(kind, "id", json.dumps(payload).encode())
        assert ForgeEvent.model_validate_json(event.model_dump_json()) == event
        assert event.sha in (None, "a" * 40) and not (event.repo or "").startswith("-")


@pytest.mark.heavy
def test_githubs_published_examples(client, contract):
    index = component("github-payloads/node_modules/@octokit/webhooks-examples/api.github.com/index.json")
    examples = {kind["name"]: kind["examples"] for kind in json.loads(index.read_bytes())}
    for kind, payloads in examples.items():
        for payload in payloads:
            assert send(client, json.dumps(payload).encode(), kind).status_code == 200

    def events(kind):
        return [(each, parse_event(kind, "id", json.dumps(each).encode())) for each in examples[kind]]

    for payload, event in events("push"):
        assert event.brings_commit == (payload["ref"].startswith("refs/heads/") and not payload["deleted"])
    for payload, event in events("pull_request"):
        assert (event.sha, event.number) == (payload["pull_request"]["head"]["sha"], payload["number"])
    for kind in ("issue_comment", "pull_request_review_comment", "pull_request_review"):
        for payload, event in events(kind):
            assert (event.repo, event.actor) == (
                payload["repository"]["full_name"],
                payload["sender"]["login"],
            )
            assert event.number and not event.brings_commit
    assert {entry.event.kind for entry in timeline(contract)} == {kind for kind in examples if examples[kind]}
