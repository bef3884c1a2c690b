"""`skills`, `mcp_servers`, `without` and `instructions`, with a shell line for an agent."""

import json

import pytest
import yaml

from agentcompat.agents.instructions import variant_files
from agentcompat.common.errors import ConfigError
from agentcompat.config.load import load_contract
from agentcompat.git.start import capture
from tests.support import mcp_servers
from tests.support.repos import commit, git, make_repo, write

SKILL = "---\nname: testing\ndescription: How to test: well.\n---\nUse the %s way.\n"
SERVERS = json.dumps({"mcpServers": {"docs": {"command": "a"}, "wiki": {"command": "b"}}, "other": 1})


def project(folder, agent, committed=(), links=(), task=(), **contract):
    repo = make_repo(folder / "repo", {"app.txt": "broken\n", **dict(committed)})
    link(repo, dict(links))
    contract = {
        "repo": "repo",
        "candidates": ["tested"],
        "agents": {"tested": agent},
        "tasks": "task.yaml",
        **contract,
    }
    task = {"name": "fix", "prompt": "Fix it.", **dict(task)}
    write(folder, {"agent-contract.yaml": yaml.safe_dump(contract), "task.yaml": yaml.safe_dump(task)})
    return repo


def link(repo, links):
    for path, target in links.items():
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).symlink_to(target)
    if links:
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Link")


def variant(folder):
    contract = load_contract(folder / "agent-contract.yaml")
    (task,) = contract.tasks
    files = variant_files(contract.agents["tested"], task, capture(task.repo, task.commit))
    return {path: file and file.content.decode() for path, file in files.items()}


def run(cli, folder):
    ran = cli("run", "--json-output", folder / "result.json", cwd=folder)
    return ran, json.loads((folder / "result.json").read_text()) if (
        folder / "result.json"
    ).exists() else None


@pytest.mark.parametrize("written", ["ours/one", "ours/one/SKILL.md", "ours"])
def test_a_skill_is_installed_under_its_own_name_however_it_was_saved(tmp_path, written):
    project(tmp_path, {"use": "claude", "skills": written})
    write(tmp_path, {"ours/one/scripts/run.sh": "x", "ours/one/.git/HEAD": "y"})
    (tmp_path / "ours/one/SKILL.md").write_bytes(("\ufeff" + SKILL % "new").replace("\n", "\r\n").encode())
    assert variant(tmp_path) == {
        ".claude/skills/testing/SKILL.md": SKILL % "new",
        ".claude/skills/testing/scripts/run.sh": "x",
    }


def test_a_skill_replaces_its_namesake_and_keeps_a_linked_folder(tmp_path):
    committed = {
        f".agents/skills/{path}": SKILL % "old"
        for path in ("testing/SKILL.md", "testing/old.md", "b/SKILL.md")
    }
    project(tmp_path, {"use": "claude", "skills": "ours"}, committed, {".claude/skills": "../.agents/skills"})
    write(tmp_path, {"ours/SKILL.md": SKILL % "new"})
    assert variant(tmp_path) == {
        ".agents/skills/testing/SKILL.md": SKILL % "new",
        ".agents/skills/testing/old.md": None,
    }


@pytest.mark.parametrize(
    ("removals", "deleted", "servers"),
    [
        ("instructions", {"AGENTS.md", "a/CLAUDE.md"}, None),
        ("AGENTS.md", {"AGENTS.md"}, None),
        ("skills", {".claude/skills/docs/SKILL.md", ".claude/skills/linked"}, None),
        ("skill:linked", {".claude/skills/linked"}, None),
        ("mcp:docs", set(), ["wiki"]),
        ("docs", {".claude/skills/docs/SKILL.md"}, ["wiki"]),
        ("mcp_servers", set(), []),
    ],
)
def test_without_takes_just_what_it_names(tmp_path, removals, deleted, servers):
    files = ("AGENTS.md", "a/CLAUDE.md", ".claude/skills/docs/SKILL.md", "shared/linked/SKILL.md")
    committed = dict.fromkeys(files, "words") | {".mcp.json": SERVERS}
    project(
        tmp_path,
        {"use": "claude", "without": removals},
        committed,
        {".claude/skills/linked": "../../shared/linked"},
    )
    changed = variant(tmp_path)
    if servers is not None:
        settings = json.loads(changed.pop(".mcp.json"))
        assert (list(settings["mcpServers"]), settings["other"]) == (servers, 1)
    assert changed == dict.fromkeys(deleted)


def test_instructions_bring_skills_servers_and_documents_but_never_code(tmp_path):
    old = {
        "CLAUDE.md": "@docs/old.md",
        "docs/old.md": "old",
        "app.py": "old",
        ".claude/skills/gone/SKILL.md": "old",
    }
    repo = project(tmp_path, {"use": "claude"}, old, task={"commit": "old", "instructions": "main"})
    git(repo, "tag", "old")
    today = {
        "CLAUDE.md": "@docs/ai.md and @app.py",
        "docs/ai.md": "@more.md",
        "docs/more.md": "more",
        "docs/rules": "linked",
        "shared/testing/SKILL.md": "today",
        "shared/testing/run.sh": "script",
        ".mcp.json": SERVERS,
    }
    git(repo, "rm", "-rq", ".claude")
    commit(repo, today | {"app.py": "the answer"})
    links = {
        "AGENTS.md": "docs/rules",
        ".agents/skills": "../shared",
        "shared/testing/app.py": "../../app.py",
    }
    link(repo, links)
    assert variant(tmp_path) == today | links | {".claude/skills/gone/SKILL.md": None}


@pytest.mark.parametrize(
    ("agent", "complaint"),
    [
        ({"skills": "absent"}, "there is no SKILL.md in"),
        ({"skills": "plain"}, "agents would ignore"),
        ({"mcp_servers": {"my docs": "x"}}, "cannot name a server"),
        ({"mcp_servers": {"docs": {}}}, "needs either a `command` or a `url`"),
        ({"mcp_servers": {"docs": {"url": "http://a.example", "args": ["x"]}}}, "mixes two kinds"),
        ({"mcp_servers": {"docs": "serve --key ${KEY}"}}, "add KEY to this agent's `pass_env`"),
        ({"mcp_servers": {"docs": "serve 'open"}}, "No closing quotation"),
    ],
)
def test_mistakes_are_named_with_their_line(tmp_path, agent, complaint):
    project(tmp_path, {"use": "claude", **agent})
    write(tmp_path, {"plain/SKILL.md": "# Testing\n"})
    with pytest.raises(ConfigError, match=r"agent-contract.yaml:\d+: ") as refusal:
        load_contract(tmp_path / "agent-contract.yaml")
    assert complaint in str(refusal.value)


@pytest.mark.parametrize(
    ("agent", "complaint"),
    [
        (
            {"use": "codex", "without": "testng"},
            "takes nothing away from codex in task 'fix'; choose among AGENTS.md",
        ),
        ({"use": "codex", "without": "testing"}, "takes nothing away"),
        (
            {"command": ["true"], "mcp_servers": {"docs": "sh -c 'echo no database >&2'"}},
            "did not start: no database",
        ),
        (
            {"command": ["true"], "mcp_servers": {"docs": "no-such-server"}},
            "the MCP server docs did not start",
        ),
    ],
)
def test_an_experiment_that_would_test_nothing_is_refused_before_any_trial(cli, tmp_path, agent, complaint):
    project(tmp_path, agent, {"AGENTS.md": "words", ".claude/skills/testing/SKILL.md": SKILL})
    ran, result = run(cli, tmp_path)
    assert (ran.status, result) == (2, None)
    assert complaint in " ".join(ran.text.split())


def test_a_remote_server_that_rejects_its_token_is_refused(cli, tmp_path):
    with mcp_servers.remote_server("right") as url:
        project(tmp_path, {"command": ["true"], "mcp_servers": {"wiki": url}})
        ran, result = run(cli, tmp_path)
    assert (ran.status, result) == (2, None)
    assert "wiki answered HTTP 401" in ran.text


def test_a_command_agent_is_refused_a_rubric_on_tool_calls(cli, tmp_path):
    project(tmp_path, {"command": ["true"]}, task={"rubric": "rubric.yaml"})
    write(tmp_path, {"rubric.yaml": "criteria: [{id: a, no_tool_call: {command: git push}}]"})
    assert "reports no tool calls" in run(cli, tmp_path)[0].text


def test_any_program_gets_its_skills_and_servers_and_none_is_in_its_patch(cli, tmp_path):
    line = 'tail -1 .agents/skills/testing/SKILL.md; echo "$AGENTCOMPAT_MCP_SERVERS"; echo fixed > app.txt'
    agent = {"command": ["sh", "-c", line], "skills": "ours", "mcp_servers": {"docs": ["sh", "server.sh"]}}
    project(tmp_path, agent)
    write(tmp_path, {"ours/SKILL.md": SKILL % "new", "server.sh": mcp_servers.SCRIPT})
    (trial,) = run(cli, tmp_path)[1]["trials"]
    words, servers = trial["final_message"].splitlines()
    assert words == "Use the new way."
    assert json.loads(servers)["mcpServers"]["docs"]["args"] == [str(tmp_path / "server.sh")]
    assert (trial["changed_files"], trial["environment"]["under_test"]) == (
        ["app.txt"],
        ["mcp:docs", "skill:testing"],
    )
    assert trial["activity"]["skills"] is None


def test_tags_choose_tasks_and_split_results(cli, tmp_path):
    agent = {"command": ["sh", "-c", "grep -q Fix && echo fixed > app.txt; true"]}
    project(tmp_path, agent, task={"tags": ["api", "easy"]}, tasks=["task.yaml", "other.yaml"])
    write(tmp_path, {"other.yaml": "{name: other, prompt: Think., tags: api}"})
    split = {tag["tag"]: (tag["tasks"], tag["agents"][0]["passed"]) for tag in run(cli, tmp_path)[1]["tags"]}
    assert split == {"api": (["fix", "other"], 1), "easy": (["fix"], 1)}
    assert [task.name for task in load_contract(tasks=["tag:easy"]).tasks] == ["fix"]
    with pytest.raises(ConfigError, match=r"no task has that tag \(they have api, easy\)"):
        load_contract(tasks=["tag:hard"])
