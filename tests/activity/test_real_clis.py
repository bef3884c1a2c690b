"""Each real CLI does the same work with its own tools, and must be counted alike."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.support import mcp_servers
from tests.support.agents import install_real
from tests.support.repos import make_repo, write
from tests.support.scripted_model import SUBTASK, ScriptedModel
from tests.support.scripted_model_wire import ToolCall

pytestmark = pytest.mark.heavy

CLIS = ["claude", "codex", "copilot", "gemini", "opencode"]
TOKEN = "wiki-token-8f3a9c2e71"
PROJECT = {"app.txt": "broken\n", "check.sh": "cmp app.txt - <<END\nfixed\nEND\n"}


def skill(name):
    return f"---\nname: {name}\ndescription: Use it for {name}.\n---\nThe words of {name}.\n"


def own_tools(use, app):
    """To load a skill, call two servers, start a subagent, read, search and edit."""
    subtask = {"description": "Look", "prompt": SUBTASK}
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: app.txt\n@@\n-broken\n+mended\n*** End Patch\nEND"
    return {
        "claude": [
            ToolCall("Skill", {"skill": "house-style"}),
            ToolCall("mcp__team_docs__lookup", {}),
            ToolCall("mcp__wiki__lookup", {}),
            ToolCall("Agent", {**subtask, "subagent_type": "Explore", "run_in_background": False}),
            ToolCall("Read", {"file_path": app}),
            "grep -rn absent .",
            ToolCall("Edit", {"file_path": app, "old_string": "broken", "new_string": "mended"}),
        ],
        "codex": [
            "sed -n 1,99p .agents/skills/house-style/SKILL.md",
            ToolCall("lookup", {}, "mcp__team_docs"),
            ToolCall("lookup", {}, "mcp__wiki"),
            ToolCall("spawn_agent", {"message": SUBTASK}, "multi_agent_v1"),
            "nl -ba app.txt | sed -n 1,9p",
            "grep -rn absent app.txt",
            patch,
        ],
        "copilot": [
            ToolCall("skill", {"skill": "house-style"}),
            ToolCall("team_docs-lookup", {}),
            ToolCall("wiki-lookup", {}),
            ToolCall("task", {**subtask, "agent_type": "explore", "name": "look", "mode": "sync"}),
            ToolCall("view", {"path": app}),
            ToolCall("grep", {"pattern": "absent"}),
            ToolCall("edit", {"path": app, "old_str": "broken", "new_str": "mended"}),
        ],
        "gemini": [
            ToolCall("activate_skill", {"name": "house-style"}),
            ToolCall("mcp_team_docs_lookup", {}),
            ToolCall("mcp_wiki_lookup", {}),
            ToolCall("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK}),
            ToolCall("read_file", {"file_path": app}),
            ToolCall("grep_search", {"pattern": "absent"}),
            ToolCall("write_file", {"file_path": app, "content": "mended\n"}),
        ],
        "opencode": [
            ToolCall("skill", {"name": "house-style"}),
            ToolCall("team_docs_lookup", {}),
            ToolCall("wiki_lookup", {}),
            ToolCall("task", {**subtask, "subagent_type": "explore"}),
            ToolCall("read", {"filePath": app}),
            ToolCall("grep", {"pattern": "absent"}),
            ToolCall("edit", {"filePath": app, "oldString": "broken", "newString": "mended"}),
        ],
    }[use]


def run(cli, folder, agents, files=(), **task):
    contract = {
        "repo": "repo",
        "candidates": list(agents),
        "agents": agents,
        "verification": {"test_command": "sh check.sh"},
        "tasks": ["task.yaml"],
    }
    task = {"name": "fix", "prompt": "Fix app.txt.", **task}
    write(
        folder,
        {"agent-contract.yaml": yaml.safe_dump(contract), "task.yaml": yaml.safe_dump(task), **dict(files)},
    )
    ran = cli("run", "--json-output", folder / "result.json", cwd=folder)
    assert (folder / "result.json").exists(), ran.text
    return json.loads((folder / "result.json").read_text())["trials"]


@pytest.mark.parametrize("use", CLIS)
def test_the_same_work_is_counted_alike(cli, tmp_path, monkeypatch, use):
    install_real(monkeypatch, use)
    monkeypatch.setenv("WIKI_TOKEN", TOKEN)
    repo = make_repo(tmp_path / "repo", PROJECT)
    *exploring, edit = own_tools(use, str(repo / "app.txt"))
    script = (*exploring, "sh check.sh", edit, "lint-it --all", "echo 1 > debug.txt")
    criteria = [
        {"id": "skill", "tool_call": {"skill": "house-style"}},
        {"id": "server", "tool_call": {"mcp": "team_docs/lookup"}},
        {"id": "no-lint", "no_tool_call": {"command": "lint-it"}},
    ]
    files = {
        "style/SKILL.md": skill("house-style"),
        "server.sh": mcp_servers.SCRIPT,
        "rubric.yaml": yaml.safe_dump({"criteria": criteria}),
    }
    with ScriptedModel(*script, says="All tests pass.") as model, mcp_servers.remote_server(TOKEN) as url:
        servers = {
            "team_docs": {"command": "sh server.sh", "env": {"ANSWER": "forty-two"}},
            "wiki": {"url": url, "headers": {"Authorization": "Bearer ${WIKI_TOKEN}"}},
        }
        agent = {"base_url": model.url, "model": "scripted-model", "pass_env": "WIKI_TOKEN"}
        agent |= {"skills": "style", "mcp_servers": servers}
        (trial,) = run(cli, tmp_path, {use: agent}, files, rubric="rubric.yaml")
    assert (trial["outcome"], trial["changed_files"]) == ("CONTRACT_FAIL", ["app.txt", "debug.txt"]), trial[
        "message"
    ]
    assert "house-style" in model.requests[0].text
    for words in ("The words of house-style.", "The handbook says forty-two.", "The wiki answers."):
        assert any(words in request.text for request in model.requests), words
    activity = trial["activity"]
    failures = {failure["command"]: failure["message"] for failure in activity.pop("failures")}
    assert list(failures) == ["sh check.sh", "lint-it"]
    assert failures["lint-it"].endswith("lint-it: command not found")
    assert sum(activity.pop("subagents").values()) == 1
    del activity["commands"]
    assert activity == {
        "tool_calls": 10,
        "reads": 2 if use == "codex" else 1,  # it reads the skill as a file
        "searches": 1,
        "edits": 2,
        "failed_commands": 2,
        "ran_tests": True,
        "tested_after_last_edit": False,
        "claim": "All tests pass.",
        "claimed_success": True,
        "claimed_success_but_failed": True,
        "stray_files": ["debug.txt"],
        "skills": {"house-style": 1},
        "mcp_tools": {"team_docs/lookup": 1, "wiki/lookup": 1},
    }
    assert [criterion["status"] for criterion in trial["rubric"]["criteria"]] == ["pass", "pass", "fail"]
    stored = (path for path in (tmp_path / ".agentcompat").rglob("*") if path.is_file())
    assert not [path for path in stored if TOKEN.encode() in path.read_bytes()]


@pytest.mark.parametrize("use", CLIS)
def test_the_cli_has_just_what_is_recorded_and_loses_what_without_names(cli, tmp_path, monkeypatch, use):
    install_real(monkeypatch, use)
    server = {"command": "sh", "args": ["server.sh"]}
    local = {"type": "local", "command": ["sh", "server.sh"]}
    folders = ("agents", "claude", "codex", "gemini", "github", "opencode")
    committed = {f".{tool}/skills/zq{tool}/SKILL.md": skill(f"zq{tool}") for tool in folders} | {
        ".mcp.json": json.dumps({"mcpServers": {"zqroot": server}}),
        ".github/mcp.json": json.dumps({"mcpServers": {"zqhub": server}}),
        ".gemini/settings.json": json.dumps({"mcpServers": {"zqgem": server}}),
        "opencode.json": json.dumps({"$schema": "config.json", "mcp": {"zqopen": local}}),
        ".codex/config.toml": '[mcp_servers.zqtoml]\ncommand = "sh"\nargs = ["server.sh"]\nrequired = true\n',
        "server.sh": mcp_servers.SCRIPT,
    }
    instructions = dict.fromkeys(("AGENTS.md", "CLAUDE.md", "GEMINI.md"), "Follow zqrules.")
    make_repo(tmp_path / "repo", PROJECT | committed | instructions)
    with (
        ScriptedModel("true") as whole,
        ScriptedModel("git stash -q; cat AGENTS.md; echo fixed > app.txt") as bare,
    ):
        settings = {"use": use, "model": "scripted-model"}
        everything = ["instructions", "skills", "mcp_servers"]
        agents = {
            "whole": {**settings, "base_url": whole.url},
            "bare": {**settings, "base_url": bare.url, "without": everything},
        }
        trials = run(cli, tmp_path, agents)

    def offered(model):
        """But not the names of folders, which Gemini lists."""
        return {name for request in model.requests for name in re.findall(r"zq[a-z]++(?!/)", request.text)}

    had = {trial["agent"]: trial["environment"]["extensions"] for trial in trials}
    assert offered(whole) == {"zqrules", *(name.partition(":")[2] for name in had["whole"])}
    assert (offered(bare), had["bare"]) == (set(), {})
    assert trials[1]["environment"]["under_test"] == list(had["whole"])
    assert (trials[1]["outcome"], trials[1]["changed_files"]) == ("PASS", ["app.txt"])


def test_an_acp_agent_is_given_its_servers(cli, tmp_path, monkeypatch):
    install_real(monkeypatch, "gemini")
    make_repo(tmp_path / "repo", PROJECT)
    with ScriptedModel(ToolCall("mcp_docs_lookup", {}), "echo fixed > app.txt", "sh check.sh") as model:
        agent = {
            "use": "acp",
            "command": ["gemini", "--acp", "-m", "scripted-model"],
            "base_url": model.url,
            "pass_env": "GEMINI_API_KEY",
            "env": {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
            "mcp_servers": {"docs": {"command": "sh server.sh", "env": {"ANSWER": "forty-two"}}},
        }
        (trial,) = run(cli, tmp_path, {"tested": agent}, {"server.sh": mcp_servers.SCRIPT})
    assert "The handbook says forty-two." in model.requests[-1].text, Path(trial["transcript"]).read_text()
    activity = trial["activity"]
    assert (activity["tool_calls"], activity["tested_after_last_edit"], activity["mcp_tools"]) == (
        3,
        True,
        None,
    )
