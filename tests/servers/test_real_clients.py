"""The real CLIs as MCP clients, set up by the manual's own lines."""

import json
import os
import re
import subprocess

import pytest

from tests.support import scripted_model_wire as wire
from tests.support.agents import install_real
from tests.support.components import CHECKOUT
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import HIDDEN, PROMPT, scenario_project, stored_trials

pytestmark = pytest.mark.heavy


def shell(line, folder):
    done = subprocess.run(
        line, shell=True, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def set_up(name, folder, monkeypatch):
    install_real(monkeypatch, name)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    shell(
        re.search(f"^{name} mcp add .*", (CHECKOUT / "docs/reference/mcp.md").read_text(), re.MULTILINE)[0],
        folder,
    )


def next_call(body, call=None, text=None):
    """Each of the script's commands is a tool and its input, where the attempt's values are filled in."""
    if not call:
        return wire._messages(body, text=text)
    tool, arguments = call[1]
    said = json.dumps(body["messages"]).replace("\\", "")
    known = dict(re.findall(r'"(attempt_id|workspace)": ?"([^"]+)"', said))
    events = wire._messages(body, call=(call[0], ""))
    events[1]["content_block"]["name"] = tool
    events[2]["delta"]["partial_json"] = json.dumps(
        {key: value.format(**known) for key, value in arguments.items()}
    )
    return events


def test_claude_code_solves_a_task(tmp_path, monkeypatch, temporary):
    contract = scenario_project(tmp_path / "project")
    set_up("claude", contract.parent, monkeypatch)
    marker = wire.dialect_of("/v1/messages").result_marker
    monkeypatch.setattr(
        wire, "dialect_of", lambda path: "/v1/messages" in path and wire.Dialect(marker, next_call)
    )
    attempt = {"attempt_id": "{attempt_id}"}
    with ScriptedModel(
        ("mcp__agentcompat__list_tasks", {}),
        ("mcp__agentcompat__start_attempt", {"task": "shop"}),
        ("Bash", {"command": "cd {workspace} && sed -i s/max/sum/ shop.py && git commit -qam Fix"}),
        ("mcp__agentcompat__check_changes", attempt),
        ("mcp__agentcompat__submit_attempt", attempt | {"final_message": "It was in shop.py."}),
    ) as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("IS_SANDBOX", "1")
        monkeypatch.setenv("MCP_TIMEOUT", "120000")
        shell("claude -p 'Do the task.' --dangerously-skip-permissions", contract.parent)
    seen = json.dumps(model.requests[-1].body["messages"])
    assert PROMPT in seen and "PASS" in seen and HIDDEN not in seen, seen[-3000:]
    (trial,) = stored_trials(contract)
    assert (trial["agent"], trial["outcome"], trial["rubric"]["score"]) == ("claude-code", "PASS", 1.0)
    assert not list(temporary.glob("agentcompat-attempt-*"))


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_the_other_lines_register_the_server(tmp_path, monkeypatch, name):
    contract = scenario_project(tmp_path / "project")
    set_up(name, contract.parent, monkeypatch)
    assert f"mcp --contract {os.path.realpath(contract)}" in shell(f"{name} mcp list", contract.parent)
