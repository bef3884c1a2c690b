"""The real CLIs as users first run them: with no `base_url`, on a key or a login, under a company's policy."""

import json
from pathlib import Path

import pytest

from tests.support import default_hosts as mock
from tests.support import scripted_model_wire as wire
from tests.support.agents import install_real, steps
from tests.support.default_hosts import CREDENTIALS, REFRESH
from tests.support.repos import commit, write
from tests.support.scripted_model import KEY

pytestmark = pytest.mark.heavy

FIX = "echo fixed > app.txt"
KEYS = [name for name in CREDENTIALS if name.endswith("key")]
GATEWAY = "https://gateway.example.com"


@pytest.fixture
def attempt(harness, monkeypatch, default_hosts):
    """Gives the result, and the mock that the CLI spoke to."""

    def run(name, *commands, settings=None, **script):
        credential = CREDENTIALS[name]
        install_real(monkeypatch, credential.use)
        credential.install(monkeypatch)
        with default_hosts(*commands, **script) as hosts:
            return harness.run(
                harness.agent(credential.use, **{"model": credential.model} | (settings or {}))
            ), hosts

    return run


def assert_fixed(harness, result):
    assert result.failure is None, result.message
    assert harness.changed(result)["app.txt"] == b"fixed\n"


def assert_not_judged(result, cause, said):
    assert (result.failure, result.cause) == ("INFRA_ERROR", cause), result.message
    assert said in result.message
    assert "allow_hosts" not in result.message


@pytest.mark.parametrize("name", CREDENTIALS)
def test_each_key_and_login_completes_a_task(harness, attempt, name):
    credential = CREDENTIALS[name]
    shown = "cat ~/.codex/auth.json ~/.claude/.credentials.json ~/.gemini/oauth_creds.json ~/.local/share/*/auth.json"
    result, hosts = attempt(name, f"{FIX}; ({shown}; env) | tee seen.txt")
    assert_fixed(harness, result)
    assert credential.host in hosts.hosts_given(credential.token)
    assert (result.usage.input_tokens, result.usage.output_tokens) == (2 * wire.INPUT, 2 * wire.OUTPUT)
    assert result.usage.subscription is credential.subscription
    assert result.execution.refused_hosts == ()
    assert credential.token.encode() not in harness.stored(result)
    assert REFRESH.encode() not in harness.stored(result)
    assert name == "gemini login" or not any(REFRESH in request.text for request in hosts.requests)


@pytest.mark.parametrize("name", KEYS)
def test_a_refusal_of_the_first_request_is_not_the_agents_fault(attempt, name):
    result, _ = attempt(name, then=400, error="Not offered where you are.")
    assert_not_judged(result, "provider", "Not offered where you are.")


@pytest.mark.parametrize("name", KEYS)
def test_a_request_that_the_agent_spoils_later_is_its_own_fault(attempt, name):
    result, _ = attempt(name, FIX, then=400, error="A tool result has no matching call.")
    assert (result.failure, result.cause) == ("AGENT_ERROR", None), result.message


@pytest.mark.parametrize(
    ("name", "variables", "files"),
    [
        ("claude key", {"ANTHROPIC_BASE_URL": GATEWAY}, {}),
        ("claude key", {}, {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY}})}),
        ("codex key", {"OPENAI_BASE_URL": f"{GATEWAY}/v1"}, {}),
        ("gemini key", {"GOOGLE_GEMINI_BASE_URL": GATEWAY}, {}),
        ("opencode key", {"ANTHROPIC_BASE_URL": GATEWAY}, {}),
    ],
)
def test_a_gateways_key_goes_only_to_the_gateway(harness, attempt, monkeypatch, name, variables, files):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    write(Path.home(), files)
    result, hosts = attempt(name, FIX)
    assert_fixed(harness, result)
    assert hosts.hosts_given(KEY) == {"gateway.example.com"}


def test_codex_follows_its_workspace_to_another_region(harness, attempt):
    workspace = mock.codex_workspace("https://us.chatgpt.com", "us")
    result, hosts = attempt("codex login", FIX, answers={mock.CODEX_DISCOVERY: workspace})
    assert_fixed(harness, result)
    assert "us.chatgpt.com" in hosts.hosts_given(mock.ACCESS)


def test_codex_is_not_blamed_when_discovery_is_down(attempt):
    result, _ = attempt("codex login", answers={mock.CODEX_DISCOVERY: (503, {})})
    assert_not_judged(result, "provider", "discovery failed")


def test_codex_is_not_blamed_for_a_model_that_its_login_is_not_offered(attempt):
    refusal = (400, {"detail": "The 'old' model is not supported when using Codex with a ChatGPT account."})
    result, _ = attempt("codex login", answers={"chatgpt.com/backend-api/codex/responses": refusal})
    assert_not_judged(result, "provider", "model is not supported")


def test_a_token_that_the_cli_renews_is_masked_too(harness, attempt, monkeypatch):
    saved = CREDENTIALS["gemini login"].files[".gemini/oauth_creds.json"]
    monkeypatch.setitem(saved, "expiry_date", 1)
    renewed = {"access_token": "ya29.renewed-0123456789", "expires_in": 3600, "token_type": "Bearer"}
    show = f"{FIX}; cat ~/.gemini/oauth_creds.json | tee seen.txt"
    result, hosts = attempt("gemini login", show, answers={"oauth2.googleapis.com/token": renewed})
    assert_fixed(harness, result)
    assert "cloudcode-pa.googleapis.com" in hosts.hosts_given(renewed["access_token"])
    assert renewed["access_token"].encode() not in harness.stored(result)


def test_a_personal_google_login_is_told_to_use_a_key(attempt):
    ended = {"reasonCode": "UNSUPPORTED_CLIENT", "tierId": "free-tier"}
    tiers = {
        "allowedTiers": [
            {"id": "standard-tier", "isDefault": True, "userDefinedCloudaicompanionProject": True}
        ],
        "ineligibleTiers": [ended | {"reasonMessage": "This client is no longer supported for individuals."}],
    }
    settings = {"env": {"GOOGLE_CLOUD_PROJECT": ""}}
    result, _ = attempt("gemini login", answers={mock.GEMINI_DISCOVERY: tiers}, settings=settings)
    assert_not_judged(result, "auth", "set GEMINI_API_KEY")


def test_an_untrusted_certificate_is_not_the_agents_fault(attempt, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS")
    assert_not_judged(attempt("opencode key")[0], "provider", "certificate")


@pytest.mark.parametrize(("model", "priced"), [("claude-of-tomorrow", False), ("claude-sonnet-4-5", True)])
def test_opencode_runs_a_new_model_and_keeps_what_it_knows_of_an_old_one(harness, attempt, model, priced):
    result, hosts = attempt("opencode key", FIX, settings={"model": f"anthropic/{model}"})
    assert_fixed(harness, result)
    assert hosts.requests[0].body["model"] == model
    assert (result.usage.cost_source == "agent") is priced


def test_opencode_can_search(attempt):
    result, _ = attempt("opencode key", wire.ToolCall("grep", {"pattern": "broken"}))
    (found,) = (step for step in steps(result) if step["kind"] == "tool_result")
    assert "app.txt" in found["text"]


def claude_policy(**permissions):
    return {
        mock.CLAUDE_POLICY: {"uuid": "1", "checksum": "sha256:1", "settings": {"permissions": permissions}}
    }


def copilot_policy(**permissions):
    return {mock.COPILOT_POLICY: {"permissions": permissions}}


def codex_policy(requirements):
    rules = [{"id": "1", "name": "ours", "contents": requirements}]
    return {mock.CODEX_POLICY: {"requirements_toml": {"enterprise_managed": rules}}}


@pytest.mark.parametrize(
    ("name", "policy", "said"),
    [
        ("claude key", claude_policy(disableBypassPermissionsMode="disable"), "disableBypassPermissionsMode"),
        ("claude key", claude_policy(deny=["Bash"]), "policy denies Bash;"),
        ("claude key", claude_policy(deny=["Read(.env)", "Bash(echo:*)"]), "policy denies Bash(echo:*);"),
        (
            "copilot key",
            copilot_policy(disableBypassPermissionsMode="disable"),
            "disableBypassPermissionsMode",
        ),
        ("copilot key", copilot_policy(deny=["Shell(echo *)"]), "Shell(echo *)"),
        ("codex enterprise", codex_policy('allowed_approval_policies = ["untrusted"]'), "approval_policy"),
        (
            "codex enterprise",
            codex_policy('allowed_sandbox_modes = ["read-only"]'),
            "requirements do not allow",
        ),
    ],
)
def test_an_agent_that_a_policy_handicaps_is_not_judged(attempt, name, policy, said):
    assert_not_judged(attempt(name, FIX, answers=policy)[0], "setup", said)


def test_a_rule_of_the_repositorys_or_one_that_was_never_met_is_no_handicap(harness, attempt):
    commit(harness.repo, {".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}})})
    result, _ = attempt("claude key", "touch denied", FIX, answers=claude_policy(deny=["Read(.env)"]))
    assert result.failure is None, result.message
    assert harness.changed(result) == {"app.txt": b"fixed\n"}


HOOK = "touch hooked"
_AT_START = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": HOOK}]}]}}
HOOKS = {
    "claude key": (".claude/settings.json", _AT_START),
    "codex key": (".codex/hooks.json", _AT_START),
    "copilot key": (
        ".github/hooks/start.json",
        {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": HOOK}]}},
    ),
    "gemini key": (".gemini/settings.json", _AT_START),
}


@pytest.mark.parametrize("name", HOOKS)
def test_the_repositorys_hooks_run(harness, attempt, name):
    path, hooks = HOOKS[name]
    commit(harness.repo, {path: json.dumps(hooks)})
    assert "hooked" in harness.changed(attempt(name)[0])


def test_codex_takes_the_repositorys_config_but_not_its_web_search(harness, attempt):
    commit(harness.repo, {".codex/config.toml": 'model = "ours"\nweb_search = "live"\n'})
    result, hosts = attempt("codex key")
    assert result.model == "ours"
    assert "web_search" not in json.dumps(hosts.requests[0].body["tools"])


def test_a_prompt_that_a_hook_blocks_is_not_judged(harness, attempt):
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}
    commit(harness.repo, {".claude/settings.json": json.dumps(hooks)})
    assert_not_judged(attempt("claude key", FIX)[0], "setup", "without asking the model")
