"""OpenCode, which reaches many providers: its models are named `provider/model`."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from agentcompat.agents import login
from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.failures import NO_STATUS, TOO_LARGE, Failure
from agentcompat.agents.session import Session
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.loose_json import LooseJson, total
from agentcompat.records.attempt import Usage

# The key's variable and the hosts of each provider that needs no `pass_env` and `allow_hosts`.
_PROVIDERS = {
    "anthropic": ("ANTHROPIC_API_KEY", ("api.anthropic.com",)),
    "openai": ("OPENAI_API_KEY", ("api.openai.com", "chatgpt.com")),
    "google": ("GOOGLE_GENERATIVE_AI_API_KEY", ("generativelanguage.googleapis.com",)),
    "openrouter": ("OPENROUTER_API_KEY", ("openrouter.ai",)),
    "opencode": ("OPENCODE_API_KEY", ("opencode.ai",)),
}
_STATUS_BY_NAME = {
    "ProviderAuthError": 401,
    "ContextOverflowError": TOO_LARGE,
    "APIError": NO_STATUS,
    "UnknownError": NO_STATUS,  # as it calls a failure of the connection
}
# It retries a reply with no end at once and for ever.
_MOST_BROKEN_REPLIES = 5


class OpencodeAdapter(Adapter):
    program = "opencode"
    npm_package = "opencode-ai"
    permissions = "every tool without approval, except web search"
    reports = "tokens"

    def instruction_globs(self, read: Callable[[str], bytes | None]) -> tuple[str, ...]:
        return ("**/AGENTS.md",) if read("AGENTS.md") is not None else ("**/AGENTS.md", "CLAUDE.md")

    def prepare(self) -> Launch:
        config: dict[str, object] = {
            "permission": {"websearch": "deny"},
            "share": "disabled",
            "snapshot": False,
        }
        model = self.settings.model
        if base_url := self.versioned_base_url():
            if not model:
                raise ConfigError(
                    f"agent {self.agent.name!r}: with a `base_url`, opencode needs a `model`; add one"
                )
            options = {"baseURL": base_url, "apiKey": "{env:OPENAI_API_KEY}"}
            gateway = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}}
            config["provider"], model = {"gateway": gateway}, f"gateway/{model}"
            credential = self._gateway_key()
        else:
            provider = model.partition("/")[0] if model else self._first_provider()
            credential = self._credential(provider)
            # Listed here, a model that is newer than its built-in list runs too. A known one stays as it is.
            own: dict[str, object] = {"models": {model.partition("/")[2]: {}}} if model else {}
            if credential.base_url:
                own["options"] = {"baseURL": credential.base_url}
            config |= {"enabled_providers": [provider], "provider": {provider: own}}
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        }
        # Without a title it pays for one, with tokens that it does not report.
        arguments = (
            "run",
            "--auto",
            "--format",
            "json",
            "--title",
            "task",
            *(("--model", model) if model else ()),
        )
        return replace(
            credential,
            arguments=arguments,
            env={**env, **credential.env},
            unneeded_hosts=("*.npmjs.*",),  # for its plug-in SDK
            reports_progress=True,
        )

    def execute(self, session: Session) -> None:
        if not session.can_run("rg"):  # it would download ripgrep from GitHub, which it may not reach
            raise InfraError(
                "not_installed",
                f"agent {self.agent.name!r}: opencode's search tools need ripgrep, and the sandbox has no `rg`;"
                " install ripgrep on this machine or, with a container, in the `image`",
            )
        session.run(_OpencodeReader().read)

    def _first_provider(self) -> str:
        """With no `model`, it takes its default for the first provider that has a credential."""
        keyed = [name for name, (variable, _) in _PROVIDERS.items() if self.variable(variable)]
        return (keyed or [name for name in _PROVIDERS if _logins()[name]] or [*_PROVIDERS])[0]

    def _gateway_key(self) -> Launch:
        if key := self.variable("OPENAI_API_KEY", "OPENCODE_API_KEY"):
            return Launch(env={"OPENAI_API_KEY": key}, secrets=(key,))
        raise self.no_credential("Set OPENAI_API_KEY to the gateway's key.")

    def _exported_gateway(self, provider: str) -> str | None:
        """The gateway that the provider's variable names. A key exported with it is meant for that gateway."""
        if provider == "anthropic" and (url := self.variable("ANTHROPIC_BASE_URL")):
            return f"{self.unversioned_base_url(url)}/v1"
        return self.versioned_base_url(self.variable("OPENAI_BASE_URL")) if provider == "openai" else None

    def _credential(self, provider: str) -> Launch:
        variable, hosts = _PROVIDERS.get(provider, (re.sub(r"\W", "_", provider).upper() + "_API_KEY", ()))
        if not hosts and not self.settings.allow_hosts:
            raise ConfigError(
                f"agent {self.agent.name!r}: the hosts of the provider {provider!r} are not known; list them"
                f" in `allow_hosts`, or write `model` as provider/model with one of {', '.join(_PROVIDERS)}"
            )
        if key := self.variable(variable):
            return Launch(
                env={variable: key}, hosts=hosts, secrets=(key,), base_url=self._exported_gateway(provider)
            )
        saved = _logins()[provider]
        if not saved:
            if provider not in _PROVIDERS and self.settings.pass_env:
                return Launch()
            raise self.no_credential(f"Set {variable}, or run `opencode auth login`.")
        login.require_unexpired(saved["expires"].amount, "Use `opencode` once, then retry.")
        # For GitHub Copilot the "refresh" token is the lasting one, which use does not cancel.
        copy = saved.fields if provider.startswith("github-copilot") else login.without_refresh_token(saved)
        return Launch(
            home_files={".local/share/opencode/auth.json": login.as_json({provider: copy})},
            hosts=hosts,
            secrets=login.tokens(saved),
            subscription=saved["type"].text == "oauth",
        )


def _logins() -> LooseJson:
    return login.read_login(login.folder("XDG_DATA_HOME", ".local/share") / "opencode/auth.json")


class _OpencodeReader:
    def __init__(self) -> None:
        self._broken_replies = 0

    def read(self, event: LooseJson, account: Account) -> None:
        part = event["part"]
        match event["type"].text:
            case "step_start":  # a reply has begun. A tool call is reported only once it has ended.
                account.progress()
            case "text":
                account.say(part["text"].text)
            case "reasoning":
                account.say(part["text"].text, "reasoning")
            case "tool_use":
                state, call_id = part["state"], part["callID"].text
                tool = account.mcp_tool(part["tool"].text) or part["tool"].text
                account.call(tool, call_id, state["input"].fields)
                failed = state["status"].text == "error" or state["metadata"].fields.get("exit", 0) != 0
                account.result(call_id, state["output"].text or state["error"].text, failed)
            case "step_finish":
                account.usage = _added(account.usage, part)
                account.completed = part["reason"].text not in ("tool-calls", "unknown", "error")
                self._broken_replies = self._broken_replies + 1 if part["reason"].text == "unknown" else 0
                if self._broken_replies == _MOST_BROKEN_REPLIES:
                    account.abandon(Failure("the provider's replies keep breaking off", "provider"))
            case "error":
                error = event["error"]
                message = f"{error['name'].text}: {error['data']['message'].text}"
                account.fail(
                    message, error["data"]["statusCode"].count or _STATUS_BY_NAME.get(error["name"].text)
                )


def _added(usage: Usage, step: LooseJson) -> Usage:
    """Add one step's usage. OpenCode prints no total, and its counters do not overlap."""
    tokens = step["tokens"]
    read, written = tokens["cache"]["read"].count, tokens["cache"]["write"].count
    cost = (usage.cost_usd or 0) + (step["cost"].amount or 0)  # 0 for a model with no price
    return Usage(
        input_tokens=total((usage.input_tokens, tokens["input"].count, read, written)),
        cached_input_tokens=total((usage.cached_input_tokens, read)),
        cache_write_tokens=total((usage.cache_write_tokens, written)),
        output_tokens=total((usage.output_tokens, tokens["output"].count, tokens["reasoning"].count)),
        cost_usd=cost or None,
        cost_source="agent" if cost else None,
    )
