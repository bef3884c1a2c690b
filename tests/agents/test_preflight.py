import base64
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from agentcompat.agents.instructions import instructions_read
from agentcompat.agents.preflight import installed_agents, reports
from agentcompat.agents.program import find_program
from agentcompat.agents.registry import adapter_for
from agentcompat.agents.repository_files import is_instruction_file
from agentcompat.agents.secrets import Secrets
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.config.agent import BUILT_IN_AGENTS
from agentcompat.git.start import capture
from tests.support.repos import commit, git, write

ACCESS, REFRESH = "access-0123456789", "refresh-0123456789"
LOGINS = {
    "codex": (".codex/auth.json", {"tokens": {"access_token": ACCESS, "refresh_token": REFRESH}}),
    "claude": (
        ".claude/.credentials.json",
        {"claudeAiOauth": {"accessToken": ACCESS, "refreshToken": REFRESH}},
    ),
    "gemini": (".gemini/oauth_creds.json", {"access_token": ACCESS, "refresh_token": REFRESH}),
    "opencode": (
        ".local/share/opencode/auth.json",
        {
            "openai": {"type": "oauth", "access": ACCESS, "refresh": REFRESH},
            "other": {"key": "private-words"},
        },
    ),
    "copilot": (
        ".copilot/config.json",
        {"copilotTokens": {"https://forge.example:me": ACCESS}, "x": "private-words"},
    ),
}


def refusal(harness, agent, kind=InfraError, **task):
    with pytest.raises(kind) as raised:
        harness.preflight(agent, **task)
    return raised.value


@pytest.fixture
def _bare_path(monkeypatch, tmp_path):
    """Only git, so that no agent CLI of the machine's is found."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to("/usr/bin/git")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


@pytest.mark.usefixtures("_bare_path")
def test_a_missing_program_comes_with_advice(harness, tmp_path):
    write(
        harness.folder, {"plain": "text", "crlf": "#!/bin/sh\r\n", "exotic": "#!/usr/bin/env -S nothing -x\n"}
    )
    cases = [
        (harness.agent("codex"), "npm install -g @openai/codex"),
        (harness.agent("claude", program="tools/claude"), "no program at"),
        (harness.agent(command=("our-agent --headless",)), "not a shell line"),
        (harness.agent(command=("./plain",)), "chmod +x"),
        (harness.agent(command=("./crlf",)), "CRLF"),
        (harness.agent(command=("./exotic",)), "needs nothing"),
    ]
    for agent, advice in cases:
        error = refusal(harness, agent)
        assert error.cause == "not_installed"
        assert advice in error.message
    write(tmp_path / "bin", {"kiro-cli": "#!/bin/sh\n"})
    assert installed_agents() == ["kiro"]
    assert find_program(adapter_for(harness.agent("kiro"))).argv == (str(tmp_path / "bin/kiro-cli"),)
    assert reports(harness.agent("kiro")) is None


@pytest.mark.parametrize("use", BUILT_IN_AGENTS)
def test_a_missing_credential_comes_with_advice(harness, use, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the forge's, not an agent's")
    error = refusal(harness, harness.stand_in(use, model="openai/m"))
    assert error.cause == "auth"
    assert "_KEY" in error.message or "_TOKEN" in error.message
    assert "Keychain" in error.message or use == "opencode"


def test_settings_that_cannot_work_are_refused(harness):
    url = "http://127.0.0.1:1"
    assert "remove `base_url`" in str(refusal(harness, harness.stand_in("kiro", base_url=url), ConfigError))
    assert "needs a `model`" in str(refusal(harness, harness.stand_in("copilot", base_url=url), ConfigError))
    assert "needs a `model`" in str(refusal(harness, harness.stand_in("opencode", base_url=url), ConfigError))
    assert "allow_hosts" in str(refusal(harness, harness.stand_in("opencode", model="new/m"), ConfigError))
    assert "does not exist" in str(refusal(harness, harness.shell("true", mounts="nowhere"), ConfigError))
    assert "cover the workspace" in str(
        refusal(harness, harness.shell("true", mounts="../repo"), ConfigError)
    )
    assert "instructions: gone" in str(
        refusal(harness, harness.shell("true", instructions="gone"), ConfigError)
    )
    assert "OUR_KEY" in str(refusal(harness, harness.shell("true", pass_env="OUR_KEY")))


@pytest.mark.parametrize("use", LOGINS)
def test_a_login_is_lent_without_its_refresh_token_or_the_users_settings(harness, use):
    path, saved = LOGINS[use]
    write(
        Path.home(),
        {
            path: "\ufeff// Managed.\r\n" + json.dumps(saved),
            f"{Path(path).parent}/AGENTS.md": "private-words",
        },
    )
    look = f"""(env; find ~ -type f -exec cat {{}} +) > seen
        for word in {ACCESS} {REFRESH} private-words; do grep -c $word seen; done > app.txt; echo x > ~/{path}"""
    result = harness.run(harness.stand_in(use, then=look, model="openai/m"))
    assert harness.changed(result)["app.txt"].split() == [b"1", b"1" if use == "gemini" else b"0", b"0"]
    assert result.usage.subscription
    assert ACCESS.encode() not in harness.stored(result)
    assert REFRESH.encode() not in harness.stored(result)
    assert (Path.home() / path).read_text().endswith(json.dumps(saved))


def test_a_copilot_enterprises_token_goes_only_to_its_own_domain(harness):
    write(Path.home(), {".copilot/config.json": json.dumps(LOGINS["copilot"][1])})
    launch = adapter_for(harness.agent("copilot")).prepare()
    assert launch.hosts == ("forge.example", "*.forge.example")
    assert launch.env["COPILOT_GH_HOST"] == "forge.example"


def test_claude_sends_a_gateway_its_own_token_and_headers(harness, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropics-own-key")
    saved = {
        "ANTHROPIC_BASE_URL": "https://gateway.example",
        "ANTHROPIC_AUTH_TOKEN": ACCESS,
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team-Key: f3a9c1d27b6e4085",
    }
    write(Path.home(), {".claude/settings.json": json.dumps({"env": saved})})
    launch = adapter_for(harness.agent("claude")).prepare()
    assert {name: value for name, value in launch.env.items() if name.startswith("ANTHROPIC")} == saved
    assert "f3a9c1d27b6e4085" not in Secrets(launch.secrets).mask(saved["ANTHROPIC_CUSTOM_HEADERS"])


PROVIDER = 'model_provider = "ours"\n[model_providers.ours]\nbase_url = "https://ours.example"\nenv_key = '


@pytest.mark.parametrize(
    ("variable", "config", "gateway"),
    [
        ("OPENAI_API_KEY", "", "https://exported.example"),
        ("CODEX_API_KEY", "", None),
        ("CODEX_API_KEY", 'openai_base_url = "https://ours.example"', "https://ours.example"),
        ("OPENAI_API_KEY", f'{PROVIDER}"OPENAI_API_KEY"', "https://ours.example"),
        ("CODEX_API_KEY", f'{PROVIDER}"ANOTHER_KEY"', None),
    ],
)
def test_codexs_key_goes_to_the_gateway_that_it_belongs_to(harness, monkeypatch, variable, config, gateway):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://exported.example")
    monkeypatch.setenv(variable, ACCESS)
    write(Path.home(), {".codex/config.toml": config})
    assert adapter_for(harness.agent("codex")).prepare().base_url == gateway


def test_kiros_login_is_lent_without_its_conversations(harness):
    path = Path.home() / ".local/share/kiro-cli/data.sqlite3"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as saved, saved:
        for table, value in {
            "auth_kv": json.dumps(LOGINS["gemini"][1]),
            "conversations": "private-words",
        }.items():
            saved.execute(f"CREATE TABLE {table} (key TEXT PRIMARY KEY, value TEXT)")
            saved.execute(f"INSERT INTO {table} VALUES ('token', ?)", (value,))
    launch = adapter_for(harness.agent("kiro")).prepare()
    (lent,) = launch.home_files.values()
    assert [word.encode() in lent for word in (ACCESS, REFRESH, "private-words")] == [True, False, False]
    assert launch.subscription
    assert ACCESS in launch.secrets
    path.write_text("not a database")
    assert refusal(harness, harness.stand_in("kiro")).cause == "auth"


def test_an_expired_login_stops_the_run_and_a_key_comes_first(harness, monkeypatch):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() - 5}).encode()).decode().rstrip("=")
    expired = {
        ".codex/auth.json": {"tokens": {"access_token": f"head.{claims}.signature"}},
        ".claude/.credentials.json": {
            "claudeAiOauth": {"accessToken": ACCESS, "expiresAt": 1_700_000_000_000}
        },
    }
    write(Path.home(), {path: json.dumps(saved) for path, saved in expired.items()})
    for use, variable in {"codex": "OPENAI_API_KEY", "claude": "ANTHROPIC_API_KEY"}.items():
        assert "expired" in refusal(harness, harness.stand_in(use)).message
        monkeypatch.setenv(variable, "a-key-0123456789")
        launch = adapter_for(harness.agent(use)).prepare()
        assert (launch.secrets, launch.subscription) == (("a-key-0123456789",), False)


@pytest.mark.parametrize(
    ("use", "committed", "read"),
    [
        ("codex", {"AGENTS.md": "", "CLAUDE.md": "", "a/AGENTS.md": ""}, {"AGENTS.md", "a/AGENTS.md"}),
        ("codex", {"AGENTS.md": "", "AGENTS.override.md": ""}, {"AGENTS.override.md"}),
        ("claude", {"AGENTS.md": ""}, {"AGENTS.md"}),
        ("claude", {"AGENTS.md": "", ".claude/CLAUDE.md": ""}, {".claude/CLAUDE.md"}),
        ("claude", {"CLAUDE.md": "See @a/b.md. @../x", "a/b.md": "@../CLAUDE.md"}, {"CLAUDE.md", "a/b.md"}),
        ("gemini", {"AGENTS.md": "", "GEMINI.md": ""}, {"GEMINI.md"}),
        (
            "gemini",
            {"AGENTS.md": "", ".gemini/settings.json": '{"context":{"fileName":"AGENTS.md"}}'},
            {"AGENTS.md"},
        ),
        ("opencode", {"CLAUDE.md": ""}, {"CLAUDE.md"}),
        ("kiro", {".kiro/steering/a.md": "", "CLAUDE.md": ""}, {".kiro/steering/a.md"}),
    ],
)
def test_which_instruction_files_are_read(harness, use, committed, read):
    commit(harness.repo, committed)
    assert set(instructions_read(adapter_for(harness.agent(use)), capture(str(harness.repo)), {})) == read


def test_a_variant_that_would_be_ignored_is_refused(harness, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    commit(harness.repo, {"AGENTS.md": "same"})
    git(harness.repo, "checkout", "-qb", "terse")
    commit(harness.repo, {"CLAUDE.md": "terse"})
    git(harness.repo, "checkout", "-q", "main")
    names = ("CLAUDE.md", "agents.md")
    for ignored in (*({"files": {name: ""}} for name in names), {"instructions": "terse"}):
        assert "would ignore" in str(refusal(harness, harness.stand_in("codex", **ignored), ConfigError))
    both = {"AGENTS.md": "variant", "CLAUDE.md": "own"}
    assert "ignore AGENTS.md" in str(refusal(harness, harness.stand_in("claude", files=both), ConfigError))
    harness.preflight(harness.stand_in("claude", files=both | {"CLAUDE.md": "@AGENTS.md"}))
    harness.preflight(harness.stand_in("claude", instructions="terse"))
    harness.preflight(harness.stand_in("codex", instructions="main", files={"docs/notes.md": ""}))
    harness.preflight(harness.stand_in("codex"), instructions="terse")


def test_instruction_files_are_known_by_name_or_folder():
    paths = ("a/AGENTS.md", ".cursor/rules/a.mdc", "README.md", "docs/agents.md")
    assert list(map(is_instruction_file, paths)) == [True, True, False, False]
