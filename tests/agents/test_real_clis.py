"""What the real programs do beyond the conformance suite, up to a whole run."""

import json
from pathlib import Path

import pytest
import yaml

from agentcompat.sandbox.choose import choose_sandbox
from tests.support import scripted_model_wire as wire
from tests.support.agents import install_real
from tests.support.components import component
from tests.support.default_hosts import ACCESS, CREDENTIALS, REFRESH
from tests.support.repos import make_repo, write
from tests.support.sandboxes import podman, podman_store  # noqa: F401
from tests.support.scripted_model import KEY, ScriptedModel

pytestmark = pytest.mark.heavy

PROJECT = {
    "shop.py": "def total(prices):\n    return max(prices)\n",
    "test_shop.py": "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
    ".gitignore": "__pycache__/\n",
}


def test_a_run_judges_codex_claude_and_gemini(cli, tmp_path, monkeypatch):
    install_real(monkeypatch, "codex", "claude", "gemini")
    repo = make_repo(tmp_path / "shop", PROJECT)
    honest = ScriptedModel("sed -i s/max/sum/ shop.py", "python -m pytest -q && env > notes.txt")
    careless = ScriptedModel("sed -i s/max/min/ shop.py")
    with honest, careless:
        contract = {
            "baseline": "codex",
            "candidates": ["claude", "gemini"],
            "agents": {
                "codex": {"use": "codex", "base_url": honest.url},
                "claude": {"use": "claude", "base_url": honest.url},
                "gemini": {"use": "gemini", "base_url": careless.url, "model": "gemini-2.5-pro"},
            },
            "verification": {"test_command": "python -m pytest -q"},
            "tasks": ["task.yaml"],
        }
        task = "name: total\nprompt: /cost is added up wrongly.\n"
        write(repo, {"agent-contract.yaml": yaml.safe_dump(contract), "task.yaml": task})
        ran = cli("run", "--json-output", tmp_path / "result.json", cwd=repo)
    assert ran.status == 1, ran.text
    trials = {trial["agent"]: trial for trial in json.loads((tmp_path / "result.json").read_text())["trials"]}
    assert {name: (trial["outcome"], trial["changed_files"]) for name, trial in trials.items()} == {
        "codex": ("PASS", ["notes.txt", "shop.py"]),
        "claude": ("PASS", ["notes.txt", "shop.py"]),
        "gemini": ("CONTRACT_FAIL", ["shop.py"]),
    }
    assert all(trial["model"] and not trial["execution"]["refused_hosts"] for trial in trials.values())
    assert trials["claude"]["usage"]["cost_source"] == "agent"
    assert KEY not in ran.text
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("use", ["codex", "claude", "gemini", "opencode", "copilot"])
def test_the_hosts_cli_works_in_an_image_that_lacks_it(harness, monkeypatch, podman, use):  # noqa: F811
    install_real(monkeypatch, use)
    harness.sandbox = choose_sandbox("container")
    settings = {}
    if use == "opencode":  # the image has no ripgrep, and Codex ships a static one
        folder = next(component("codex").glob("node_modules/@openai/*/vendor/*/codex-path"))
        settings = {"mounts": str(folder), "env": {"PATH": f"{folder}:/usr/bin:/bin"}}
    with ScriptedModel("[[ -d /usr ]] && echo fixed > app.txt") as model:
        result = harness.run(
            harness.agent(use, base_url=model.url, model="scripted-model", **settings), image=podman
        )
    assert (result.failure, result.environment.sandbox) == (None, "container"), result.message
    assert harness.changed(result) == {"app.txt": b"fixed\n"}
    assert result.agent_version


@pytest.mark.parametrize("use", ["codex", "claude"])
def test_a_login_works_through_a_gateway_without_its_refresh_token(harness, monkeypatch, use):
    install_real(monkeypatch, use)
    CREDENTIALS[f"{use} login"].install(monkeypatch)
    personal = {".codex/AGENTS.md": "Personal words", ".claude/CLAUDE.md": "Personal words"}
    write(Path.home(), personal)
    with ScriptedModel("cat ~/.codex/auth.json ~/.claude/.credentials.json | tee app.txt") as model:
        result = harness.run(harness.agent(use, base_url=model.url, model="scripted-model"))
    assert (result.failure, result.usage.subscription) == (None, True), result.message
    assert all(f"Bearer {ACCESS}" in request.headers for request in model.requests)
    assert not any(REFRESH in request.text or "Personal words" in request.text for request in model.requests)
    assert b"[masked]" in harness.changed(result)["app.txt"]
    assert ACCESS.encode() not in harness.stored(result)


@pytest.mark.parametrize("use", ["codex", "claude", "copilot"])
def test_tokens_are_counted_though_the_cli_was_ended(harness, monkeypatch, use):
    install_real(monkeypatch, use)
    with ScriptedModel("sleep 1", then=401) as model:
        result = harness.run(harness.agent(use, base_url=model.url, model="scripted-model"))
    assert (result.cause, result.execution.exit_code) == ("auth", None)
    assert (result.usage.input_tokens, result.usage.output_tokens) == (wire.INPUT, wire.OUTPUT)


def test_opencode_is_stopped_when_replies_keep_breaking_off(harness, monkeypatch):
    install_real(monkeypatch, "opencode")
    with ScriptedModel(then="break") as model:
        result = harness.run(harness.agent("opencode", base_url=model.url, model="scripted-model"))
    assert (result.failure, result.cause) == ("INFRA_ERROR", "provider"), result.message
