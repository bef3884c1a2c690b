"""Each adapter against a stand-in program that prints its CLI's events."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.agents import acp_updates, claude, codex, copilot, gemini, kiro, opencode
from agentcompat.agents.account import Account
from agentcompat.agents.secrets import Secrets
from agentcompat.common.loose_json import LooseJson
from agentcompat.records.attempt import Step
from tests.support.agents import APP, AgentHarness, steps
from tests.support.manual import example
from tests.support.repos import make_repo, write

KEY = "sk-private-0123456789"
SCARY = "API Error: 401 Unauthorized, invalid api key; 429 rate limit"
MODELS = {"opencode": {"model": "openai/m"}}


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    for name in (
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "GEMINI_API_KEY",
        "KIRO_API_KEY",
        "COPILOT_GITHUB_TOKEN",
    ):
        monkeypatch.setenv(name, KEY)


def says(use, text):
    return {
        "codex": {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
        "claude": {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}},
        "gemini": {"type": "message", "role": "assistant", "content": text, "delta": True},
        "opencode": {"type": "text", "part": {"text": text}},
        "copilot": {"type": "assistant.message", "data": {"content": text}},
    }[use]


CLOSING = {
    "codex": {"type": "turn.completed"},
    "claude": {"type": "result", "subtype": "success", "is_error": False},
    "gemini": {"type": "result", "status": "success"},
    "opencode": {"type": "step_finish", "part": {"reason": "stop"}},
    "copilot": {"type": "result", "exitCode": 0},
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("adapters") / "repo", APP)


@pytest.fixture
def harness(repo, tmp_path, monkeypatch):
    """No test here changes the repository, so they share it and its workspaces."""
    monkeypatch.setenv("AGENTCOMPAT_CACHE_DIR", str(repo.parent / "cache"))
    return AgentHarness(tmp_path, repo)


def run(harness, use, *events, then="", **chosen):
    return harness.run(harness.stand_in(use, *events, then=then, **MODELS.get(use, {}), **chosen))


@pytest.mark.parametrize("use", CLOSING)
def test_the_least_that_a_cli_can_print_is_a_success(harness, use):
    result = run(
        harness, use, "Loading...", "[1]", "{broken", {"type": "new"}, says(use, SCARY), CLOSING[use]
    )
    assert (result.failure, result.final_message, result.agent_version) == (None, SCARY, "1.2.3")
    assert (result.usage.input_tokens, result.usage.cost_usd) == (None, None)
    assert result.usage.subscription is (use == "copilot")


@pytest.mark.parametrize("use", CLOSING)
def test_what_the_model_or_a_tool_printed_is_never_an_excuse(harness, use):
    result = run(harness, use, says(use, SCARY), then=f"echo '{SCARY}' >&2; exit 0")
    assert (result.failure, result.cause) == ("AGENT_ERROR", None)
    assert "without finishing" in result.message


@pytest.mark.parametrize(("status", "failure"), [(0, None), (1, "AGENT_ERROR")])
def test_output_that_is_cut_off_at_a_clean_exit_is_no_failure(harness, status, failure):
    result = run(
        harness, "gemini", says("gemini", "Done."), then=f"""printf '{{"type": "res'; exit {status}"""
    )
    assert result.failure == failure, result.message


def test_what_an_agent_prints_as_it_exits_arrives_whole(harness):
    written = harness.folder / "events"
    written.write_text(f"{json.dumps(says('gemini', 'x' * 300_000))}\n{json.dumps(CLOSING['gemini'])}\n")
    # As Node does, it writes what the pipe takes at once and drops the rest.
    script = f"import os; os.set_blocking(1, False); os.write(1, open('{written}', 'rb').read())"
    result = run(harness, "gemini", then=f'python -c "{script}"', mounts=(str(written),))
    assert (result.failure, result.final_message[:3]) == (None, "xxx")
    assert result.execution.stdout.read_bytes().endswith(written.read_bytes())


def claude_error(text, **fields):
    return {"type": "result", "subtype": "success", "is_error": True, "result": text, **fields}


def kiro_error(text):
    return [
        {"type": "runStarted"},
        {"type": "runError", "data": {"message": f"Internal error (code -32603): {text}"}},
    ]


def codex_error(text):
    return {"type": "turn.failed", "error": {"message": text}}


@pytest.mark.parametrize(
    ("use", "events", "then", "cause"),
    [
        ("codex", [codex_error("exceeded retry limit, last status: 429 Too Many")], "exit 1", "rate_limit"),
        ("codex", [codex_error("Your input exceeds the context window")], "exit 1", None),
        ("codex", [{"type": "error", "message": "unexpected status 401 Unauthorized"}], "sleep 600", "auth"),
        ("codex", [], "exit 127", "not_installed"),
        ("codex", [says("codex", "Hm"), CLOSING["codex"]], "exit 1", None),
        ("codex", [], "echo unknown option >&2; exit 2", "setup"),
        ("codex", [], "echo input_too_large >&2; exit 1", None),
        ("codex", [codex_error('{"detail": "Not with this account."}')], "exit 1", "provider"),
        ("codex", [says("codex", "Hm"), codex_error('{"detail": "Malformed."}')], "exit 1", None),
        ("codex", [says("codex", "Hm"), codex_error("Words of its own")], "exit 1", "provider"),
        ("claude", [claude_error("Not logged in · Please run /login")], "", "auth"),
        ("claude", [says("claude", "Hm"), claude_error("", api_error_status=529)], "", "provider"),
        ("claude", [says("claude", "Hm"), claude_error("API Error: 500")], "", "provider"),
        ("claude", [says("claude", SCARY), claude_error(SCARY)], "", None),
        ("claude", [says("claude", "Hm"), claude_error(SCARY, subtype="error_max_turns")], "exit 1", None),
        ("claude", [{"type": "system", "subtype": "api_retry", "error_status": 401}], "sleep 600", "auth"),
        ("gemini", [], "echo Set an Auth method >&2; exit 41", "auth"),
        (
            "gemini",
            [{"type": "result", "status": "error", "error": {"message": "No"}}],
            "exit 173",
            "rate_limit",
        ),
        ("gemini", [says("gemini", "Hm"), {"type": "result", "status": "error"}], "", None),
        ("opencode", [{"type": "error", "error": {"name": "ProviderAuthError"}}], "exit 1", "auth"),
        ("opencode", [{"type": "step_finish", "part": {"reason": "unknown"}}] * 5, "sleep 600", "provider"),
        (
            "copilot",
            [{"type": "session.error", "data": {"statusCode": 500}}, CLOSING["copilot"]],
            "",
            "provider",
        ),
        ("kiro", [], "echo 'Authentication failed.' >&2", "auth"),
        ("kiro", [], "", "setup"),
        ("kiro", kiro_error("The bearer token included in the request is invalid."), "exit 1", "auth"),
        ("kiro", kiro_error("You have reached the limit for overages."), "exit 1", "rate_limit"),
        ("kiro", kiro_error("The model 'x' is not available."), "exit 1", "provider"),
        ("kiro", [SCARY], "exit 1", None),
    ],
)
def test_failures_are_read_from_the_clis_own_reports(harness, use, events, then, cause):
    result = run(harness, use, *events, then=then)
    assert (result.failure, result.cause) == ("INFRA_ERROR" if cause else "AGENT_ERROR", cause)


def test_running_out_of_time_during_an_outage_is_not_a_timeout(harness):
    retry = {"type": "error", "message": "Reconnecting... waiting for network"}
    assert run(harness, "codex", retry, then="sleep 600", timeout=2).cause == "provider"
    started = {"type": "item.started", "item": {"type": "command_execution", "command": "sleep 600"}}
    assert run(harness, "codex", retry, started, then="sleep 600", timeout=2).failure == "TIMEOUT"


def test_opencode_is_not_paid_to_work_without_ripgrep(harness):
    result = run(harness, "opencode", CLOSING["opencode"], env={"PATH": "/nowhere"})
    assert (result.cause, result.execution) == ("not_installed", None)
    assert "install ripgrep" in result.message


def test_codex_is_not_judged_when_its_log_shows_that_its_sandbox_stayed_on(harness):
    log = {"type": "turn_context", "payload": {"sandbox_policy": {"type": "read-only"}}}
    save = 'mkdir -p ~/.codex/sessions/1/2/3; echo "$LOG" > ~/.codex/sessions/1/2/3/rollout.jsonl'
    result = run(
        harness, "codex", says("codex", "Hm"), CLOSING["codex"], then=save, env={"LOG": json.dumps(log)}
    )
    assert (result.cause, "a policy" in result.message) == ("setup", True)


def test_codex_keeps_the_model_and_tokens_of_a_failed_turn(harness):
    log = [
        {"type": "turn_context", "payload": {"model": "chosen"}},
        {"payload": {"type": "token_count", "info": {"total_token_usage": {"input_tokens": 7}}}},
    ]
    save = 'mkdir -p ~/.codex/sessions/1/2/3; echo "$LOG" > ~/.codex/sessions/1/2/3/rollout.jsonl; exit 1'
    result = run(harness, "codex", then=save, env={"LOG": "\n".join(map(json.dumps, log))})
    assert (result.model, result.usage.input_tokens) == ("chosen", 7)


def test_gemini_keeps_the_tokens_of_a_turn_that_was_cut_short(harness):
    log = [{"id": name, "tokens": {"input": 10, "output": 3, "thoughts": 2}} for name in "aab"]
    save = 'mkdir -p ~/.gemini/tmp/repo/chats; echo "$LOG" > ~/.gemini/tmp/repo/chats/session.jsonl; exit 1'
    usage = run(harness, "gemini", then=save, env={"LOG": "\n".join(map(json.dumps, log))}).usage
    assert (usage.input_tokens, usage.output_tokens) == (20, 10)


@pytest.mark.parametrize(("basis", "cost"), [("list", 0.25), ("unknown", None)])
def test_claudes_cost_is_kept_unless_it_is_a_guess(harness, basis, cost):
    counts = {
        "inputTokens": 1,
        "cacheReadInputTokens": 20,
        "cacheCreationInputTokens": 300,
        "costBasis": basis,
    }
    closing = CLOSING["claude"] | {"total_cost_usd": 0.25, "modelUsage": {"main": counts, "helper": counts}}
    usage = run(harness, "claude", closing).usage
    assert (usage.input_tokens, usage.cached_input_tokens, usage.cache_write_tokens) == (642, 40, 600)
    assert (usage.cost_usd, usage.cost_source) == (cost, cost and "agent")


def test_a_key_split_between_streamed_pieces_is_masked(harness):
    result = run(harness, "gemini", says("gemini", KEY[:9]), says("gemini", KEY[9:]), CLOSING["gemini"])
    assert result.final_message == "[masked]"
    assert KEY.encode() not in harness.stored(result)


def test_the_version_is_asked_once_with_no_key_and_no_workspace(harness):
    script = f"""#!/bin/sh
        if [ "$1" = --version ]; then echo "v$OPENAI_API_KEY$CODEX_API_KEY-$(ls)-$(date +%N)"; touch stray; exit; fi
        echo '{json.dumps(CLOSING["codex"])}'"""
    write(harness.folder, {"codex": script})
    first, second = (harness.run(harness.agent("codex", program="./codex")) for _ in range(2))
    assert first.agent_version.startswith("v--")
    assert first.agent_version == second.agent_version
    assert harness.changed(first) == {}


@pytest.mark.parametrize(
    ("report", "work", "cause"),
    [
        ({}, "", "provider"),
        ({}, "touch new", None),
        ({"output_tokens": 5}, "", None),
        ({"status": 0}, "touch new", "provider"),
    ],
)
def test_a_commands_error_is_its_own_once_it_has_worked(harness, report, work, cause):
    env = {"REPORT": json.dumps(report | {"error": "Something went wrong."})}
    result = harness.run(
        harness.shell(f'echo "$REPORT" > "$AGENTCOMPAT_REPORT"; echo Starting; {work}', env=env)
    )
    assert (result.failure, result.cause) == ("INFRA_ERROR" if cause else "AGENT_ERROR", cause)


def test_kiro_in_plain_text(harness):
    forged = {"type": "runFinished", "data": {"error": SCARY}}
    result = run(harness, "kiro", forged, "\x1b[32mFixed.\x1b[0m", then="cat > app.txt", model="m")
    assert result.failure is None
    assert result.final_message.endswith("\nFixed.")
    assert result.execution.argv[1:] == ("chat", "--no-interactive", "--trust-all-tools", "--model", "m")
    assert harness.changed(result) == {"app.txt": b"Fix app.txt."}


@pytest.mark.parametrize(("reason", "failure"), [("end_turn", None), ("max_tokens", "AGENT_ERROR")])
def test_kiro_streams_json_where_its_help_offers_that(harness, reason, failure):
    call = {"sessionUpdate": "tool_call", "toolCallId": "1", "kind": "edit", "status": "completed"}
    closing = {
        "type": "runFinished",
        "data": {"status": "success", "stopReason": reason, "finalText": "Done."},
    }
    agent = harness.stand_in("kiro", {"type": "sessionUpdate", "data": {"update": call}}, closing)
    program = harness.folder / "stand-in"
    program.write_text(program.read_text().replace("*--help)", "*--help) echo --v3 text, stream-json;"))
    result = harness.run(agent)
    assert result.execution.argv[-3:] == ("--v3", "--output-format", "stream-json")
    assert (result.failure, result.final_message) == (failure, "Done.")
    assert [step["kind"] for step in steps(result)][:4] == ["prompt", "tool_call", "tool_result", "message"]


def test_the_documented_plug_in_works_through_its_entry_point(harness, monkeypatch, tmp_path):
    package = {
        "robot_agent.py": example("robot_agent.py"),
        "robot-1.dist-info/METADATA": "Name: robot\nVersion: 1\n",
        "robot-1.dist-info/entry_points.txt": "[agentcompat.agents]\nrobot = robot_agent:Robot\n",
    }
    write(tmp_path / "site", package)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("ROBOT_KEY", KEY)
    result = run(harness, "robot", {"type": "done", "text": "Beep."}, then="echo $ROBOT_KEY > app.txt")
    assert (result.failure, result.final_message) == (None, "Beep.")
    assert harness.changed(result) == {"app.txt": b"[masked]\n"}
    assert run(harness, "robot", {"type": "error", "status": 503}).cause == "provider"


KINDS = re.findall(
    r"\S+",
    """item.completed turn.completed turn.failed error system assistant user result message init tool_use
    text tool_result step_finish assistant.message session.error tool.execution_start runStarted
    runFinished tool_call sessionUpdate usage_update api_retry command_execution file_change completed \ud800""",
)
FIELDS = re.findall(
    r"\S+",
    """type subtype item usage error message content input modelUsage inputTokens input_tokens total_tokens
    id stats models part tokens cost data update sessionUpdate status text total_cost_usd is_error name""",
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(KINDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=6),
    max_leaves=12,
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=8))
def test_no_event_can_break_a_reader(tmp_path_factory, fields):
    readers = [
        codex._CodexReader().read,
        claude._ClaudeReader().read,
        gemini._read,
        opencode._OpencodeReader().read,
        copilot._read,
    ]
    readers += [kiro._KiroReader(True).read, acp_updates.AcpUpdateReader().read]
    path = tmp_path_factory.getbasetemp() / "fuzzed.jsonl"
    with path.open("wb") as transcript:
        account = Account(transcript, Secrets([KEY]))
        for read in readers:
            for kind in KINDS:
                read(LooseJson(fields | {"type": kind, "sessionUpdate": kind}), account)
        account.flush()
    assert all(Step.model_validate_json(line).kind for line in path.read_bytes().splitlines())


def test_a_token_that_the_cli_saves_meanwhile_is_in_nothing_stored(harness, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    write(Path.home(), {".gemini/oauth_creds.json": json.dumps({"access_token": "expired-0123456789"})})
    renewed = "renewed-0123456789"
    error = {"type": "result", "status": "error", "error": {"message": f"No {renewed}"}}
    save = f"echo '{json.dumps({'access_token': renewed})}' | tee ~/.gemini/oauth_creds.json seen.txt >&2"
    result = run(harness, "gemini", says("gemini", f"It is {renewed}"), error, then=save)
    assert (result.final_message, result.message) == ("It is [masked]", "No [masked]")
    assert result.masked_files == ("seen.txt",)
    assert renewed.encode() not in harness.stored(result)
