"""The same cases for every agent, each the real program in the real sandbox. Only the model is scripted."""

import json
from dataclasses import dataclass
from http import HTTPStatus

import pytest
import yaml

from tests.support import scripted_model_wire as wire
from tests.support.agents import install_real, steps
from tests.support.manual import blocks, example
from tests.support.repos import commit, write
from tests.support.scripted_model import KEY, ScriptedModel

pytestmark = pytest.mark.heavy

FIX = "echo fixed > app.txt"
AIDER_FIX = "app.txt\n```\n<<<<<<< SEARCH\nbroken\n=======\nfixed\n>>>>>>> REPLACE\n```\n"


@dataclass
class Subject:
    name: str
    program: str
    version: str | None
    impatient: dict
    """Settings that cut its own retries short, so that the suite is quick."""

    def agent(self, harness, model, **settings):
        settings = {"base_url": model.url, "model": "scripted-model", **settings}
        if self.name == "aider":
            write(harness.folder, {"tools/run-aider.py": example("run-aider.py")})
            recipe = yaml.safe_load(blocks("agents.md", "yaml")[0])["agents"]["aider"]
            recipe |= {"allow_hosts": (), "base_url": f"{model.url}/v1", "args": ("app.txt",)}
            return harness.agent(**settings | recipe)
        if self.name == "acp-gemini":
            env = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
            return harness.agent(
                "acp", command=("gemini", "--acp"), pass_env="GEMINI_API_KEY", env=env, **settings
            )
        if self.name == "acp-opencode":
            options = {"baseURL": f"{model.url}/v1", "apiKey": "{env:OPENAI_API_KEY}"}
            gateway = {
                "npm": "@ai-sdk/openai-compatible",
                "options": options,
                "models": {"scripted-model": {}},
            }
            config = {"provider": {"gateway": gateway}, "agent": {"title": {"disable": True}}}
            env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DISABLE_MODELS_FETCH": "1"}
            settings["model"] = "gateway/scripted-model"
            return harness.agent(
                "acp", command=("opencode", "acp"), pass_env="OPENAI_API_KEY", env=env, **settings
            )
        return harness.agent(self.name, **settings)

    def fixing(self, **script):
        if self.name == "aider":
            return ScriptedModel(says=AIDER_FIX + script.pop("says", ""), **script)
        return ScriptedModel(FIX, **script)


ONE_ATTEMPT = {"files": {".gemini/settings.json": '{"general": {"maxAttempts": 1}}'}}
# Aider has no setting for its minute of retries.
SHORT_SLEEPS = {
    "files": {"sitecustomize.py": "import time; time.sleep = lambda s, sleep=time.sleep: sleep(s / 50)"},
    "env": {"PYTHONPATH": ".", "PYTHONDONTWRITEBYTECODE": "1"},
}
SUBJECTS = [
    Subject("codex", "codex", "0.177.4", {"args": ("-c", "model_providers.gateway.stream_max_retries=1")}),
    Subject("claude", "claude", "2.1.358", {"env": {"CLAUDE_CODE_MAX_RETRIES": "1"}}),
    Subject("gemini", "gemini", "0.72.0", ONE_ATTEMPT),
    Subject("opencode", "opencode", "1.19.5", {}),
    Subject("copilot", "copilot", "1.0.102", {}),
    Subject("acp-gemini", "gemini", "0.72.0", ONE_ATTEMPT),
    Subject("acp-opencode", "opencode", "1.19.5", {}),
    Subject("aider", "aider", None, SHORT_SLEEPS),
]


@pytest.fixture(params=SUBJECTS, ids=lambda subject: subject.name)
def subject(request, monkeypatch):
    install_real(monkeypatch, request.param.program)
    return request.param


def test_success_gives_the_patch_the_transcript_and_the_token_counts(subject, harness):
    names = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
    commit(harness.repo, {name: f"Marker of {name}.\n" for name in names})
    with subject.fixing(says="It is fixed. 401 Unauthorized is handled.") as model:
        result = harness.run(subject.agent(harness, model))
    assert result.failure is None, result.message
    assert harness.changed(result) == {"app.txt": b"fixed\n"}
    assert "It is fixed." in result.final_message
    assert result.agent_version == subject.version
    assert result.model.endswith(("scripted-model", "gpt-4o"))
    assert all(KEY in request.headers for request in model.requests)
    assert KEY.encode() not in harness.stored(result)
    replies, usage = len(model.requests), result.usage
    if subject.name.startswith("acp"):  # neither sends the protocol's running totals
        assert (usage.input_tokens, usage.output_tokens) == (None, None)
    else:
        assert (usage.input_tokens, usage.output_tokens) == (replies * wire.INPUT, replies * wire.OUTPUT)
    assert usage.cost_usd is None  # nobody knows this model's price
    if subject.name != "aider":
        assert FIX in result.transcript.read_text()
        kinds = [step["kind"] for step in steps(result) if step["kind"] != "error"]
        assert kinds == ["prompt", "tool_call", "tool_result", "message"]
    if subject.name == subject.program != "aider":
        assert usage.cached_input_tokens == replies * wire.CACHED
        first = model.requests[0]
        assert set(result.environment.instructions) == {
            name for name in names if f"Marker of {name}" in first.text
        }
        tools = json.dumps(first.body["tools"]).lower()
        assert not any(f'{name}"' in tools for name in ('"web_search', '"google_web_search', '"websearch'))


def test_no_change_is_an_empty_patch_and_a_huge_prompt_arrives_whole(subject, harness):
    prompt = f"--first {'Änderung $(x) ' * 15_000}last"
    with ScriptedModel(says="Nothing to do.") as model:
        result = harness.run(subject.agent(harness, model), prompt=prompt)
    assert result.failure is None, result.message
    assert result.patch.read_bytes() == b""
    assert json.dumps(prompt)[1:-1] in model.requests[0].text


def test_a_rejected_key_is_not_retried_for_minutes(subject, harness):
    with ScriptedModel(then=401, error=f"Incorrect API key provided: {KEY}") as model:
        result = harness.run(subject.agent(harness, model))
    assert (result.failure, result.cause) == ("INFRA_ERROR", "auth"), result.message
    assert len(model.requests) <= 4
    assert KEY.encode() not in harness.stored(result)


@pytest.mark.parametrize(("status", "cause"), [(429, "rate_limit"), (503, "provider")])
def test_a_rate_limit_or_an_outage_is_not_the_agents_fault(subject, harness, status, cause):
    with subject.fixing(then=status, error=HTTPStatus(status).phrase) as model:
        result = harness.run(subject.agent(harness, model, **subject.impatient))
    assert (result.failure, result.cause) == ("INFRA_ERROR", cause), result.message
    assert not result.quota_exhausted


def test_a_model_that_never_answers_is_not_the_agents_timeout(subject, harness):
    with ScriptedModel(then="hang") as model:
        result = harness.run(subject.agent(harness, model, timeout=3))
    # Nothing shows whether the model behind a `command` has answered.
    expected = ("TIMEOUT", None) if subject.name == "aider" else ("INFRA_ERROR", "provider")
    assert (result.failure, result.cause) == expected, result.message
    assert result.execution.exit_code is None
    assert result.patch.read_bytes() == b""
