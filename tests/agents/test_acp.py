"""The corners of the protocol that the real agents in the conformance suite do not reach."""

import json
import sys

import pytest

from tests.support.repos import write

AGENT = """
import json, os, sys, time
replies = json.loads(os.environ["REPLIES"])

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

print("Starting up")
for request in map(json.loads, sys.stdin):
    method = request["method"]
    if method == "session/prompt":
        exec(os.environ["ON_PROMPT"])
    reply = replies.get(method) or [{"result": {"sessionId": "s", "stopReason": "end_turn"}}]
    send(id=request["id"], **reply.pop(0))
    print(method, json.dumps(request["params"]), file=sys.stderr, flush=True)
"""
SPEAK = 'send(method="session/update", params={"update": {"sessionUpdate": "tool_call"}})'


def run(harness, replies=None, on_prompt="", **settings):
    write(harness.folder, {"agent.py": AGENT})
    env = {"REPLIES": json.dumps(replies or {}), "ON_PROMPT": on_prompt}
    return harness.run(harness.agent("acp", command=(sys.executable, "agent.py"), env=env, **settings))


def error(code, message):
    return [{"error": {"code": code, "message": message}}]


def test_permission_is_granted_but_the_hosts_files_are_not_offered(harness):
    options = [{"kind": "reject_once", "optionId": "no"}, {"kind": "allow_always", "optionId": "yes"}]
    on_prompt = f"""
send(id=1, method="session/request_permission", params={{"options": {options}}})
send(id=2, method="fs/read_text_file", params={{"path": {str(harness.folder / "agent.py")!r}}})
open("app.txt", "w").write(next(sys.stdin) + next(sys.stdin))
usage = {{"cost": {{"amount": 0.5, "currency": "USD"}}, "cumulativeUsage": {{"inputTokens": 9}}}}
send(method="session/update", params={{"update": {{"sessionUpdate": "usage_update", **usage}}}})
"""
    result = run(harness, on_prompt=on_prompt)
    answers = {
        answer["id"]: answer for answer in map(json.loads, harness.changed(result)["app.txt"].splitlines())
    }
    assert answers[1]["result"]["outcome"] == {"outcome": "selected", "optionId": "yes"}
    assert answers[2]["error"]["code"] == -32601
    assert (result.failure, result.usage.input_tokens, result.usage.cost_usd) == (None, 9, 0.5)


def test_it_signs_in_with_a_key_and_never_waits_for_a_person(harness):
    hello = [{"result": {"authMethods": [{"id": "browser"}, {"id": "api-key"}]}}]
    result = run(harness, {"initialize": hello, "session/new": error(-32000, "Sign in")})
    assert result.failure is None
    assert 'authenticate {"methodId": "api-key"}' in result.execution.stderr.read_text()


@pytest.mark.parametrize(
    ("replies", "on_prompt", "outcome"),
    [
        ({"session/new": error(-32000, "Sign in")}, "", ("INFRA_ERROR", "auth")),
        ({"session/set_model": error(-32601, "Unknown")}, "", ("INFRA_ERROR", "setup")),
        ({"session/prompt": error(-32603, "Internal error")}, SPEAK, ("INFRA_ERROR", "provider")),
        ({"session/prompt": error(400, "Bad request")}, "", ("INFRA_ERROR", "provider")),
        ({"session/prompt": error(400, "Bad request")}, SPEAK, ("AGENT_ERROR", None)),
        ({"session/prompt": [{"error": "odd"}]}, SPEAK, ("AGENT_ERROR", None)),
        ({"session/prompt": [{"result": {"stopReason": "refusal"}}]}, "", ("AGENT_ERROR", None)),
        ({}, "sys.exit(0)", ("INFRA_ERROR", "setup")),
        ({}, f"{SPEAK}; sys.exit(0)", ("AGENT_ERROR", None)),
        ({}, f"{SPEAK}; time.sleep(600)", ("TIMEOUT", None)),
    ],
)
def test_each_way_of_ending_badly(harness, replies, on_prompt, outcome):
    result = run(harness, replies, on_prompt, model="chosen", timeout=2 if "sleep" in on_prompt else 60)
    assert (result.failure, result.cause) == outcome
