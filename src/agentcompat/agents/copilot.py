"""GitHub Copilot CLI."""

from collections.abc import Callable
from dataclasses import replace

from agentcompat.agents import login
from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.session import Session
from agentcompat.common.errors import ConfigError
from agentcompat.common.events import Event, total
from agentcompat.records.attempt import Usage

_USAGE_FILE = "copilot-usage.json"
_STATUS_BY_ERROR_TYPE = {"authentication": 401, "authorization": 403, "quota": 402, "rate_limit": 429}


class Copilot(Adapter):
    program = "copilot"
    npm_package = "@github/copilot"
    permissions = "every tool and path without approval; web search and GitHub's MCP servers off"
    reports = "tokens"

    def instruction_globs(self, read: Callable[[str], bytes | None]) -> tuple[str, ...]:
        own = (".github/copilot-instructions.md", ".github/instructions/**/*.instructions.md")
        return (*own, "**/AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/**/*.md")

    def prepare(self) -> Launch:
        arguments = (
            *(
                "--excluded-tools",
                "web_search",
                "--disable-builtin-mcps",
                "--no-auto-update",
                "--no-ask-user",
            ),
            *("--allow-all", "--output-format", "json", *self.model_option()),
        )
        base_url = self.versioned_base_url()
        return replace(self._gateway(base_url) if base_url else self._github(), arguments=arguments)

    def execute(self, session: Session) -> None:
        session.run(_read, last=("--usage-output-file", str(session.inside_home / _USAGE_FILE)))
        models = session.home_json(_USAGE_FILE)["modelMetrics"].children

        def count(name: str) -> int | None:
            return total(model["usage"][name].count for model in models)

        session.account.usage = Usage(
            input_tokens=count("inputTokens"),
            cached_input_tokens=count("cacheReadTokens"),
            cache_write_tokens=count("cacheWriteTokens"),
            output_tokens=count("outputTokens"),
        )

    def _gateway(self, base_url: str) -> Launch:
        if not self.settings.model:
            raise ConfigError(
                f"agent {self.agent.name!r}: with a `base_url`, copilot needs a `model`; add one"
            )
        if not (key := self.variable("COPILOT_PROVIDER_API_KEY", "OPENAI_API_KEY")):
            raise self.no_credential("Set COPILOT_PROVIDER_API_KEY to the gateway's key.")
        env = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": base_url,
            "COPILOT_PROVIDER_API_KEY": key,
        }
        return Launch(env=env, secrets=(key,))

    def _github(self) -> Launch:
        # In CI, GITHUB_TOKEN can write to the repository, so only `pass_env` lets it in.
        given = [name for name in ("GH_TOKEN", "GITHUB_TOKEN") if self.is_given(name)]
        saved = login.read_login(login.folder("COPILOT_HOME", ".copilot") / "config.json")
        in_file = (
            token.text for name in ("copilotTokens", "copilot_tokens") for token in saved[name].children
        )
        if not (token := self.variable("COPILOT_GITHUB_TOKEN", *given) or next(in_file, None)):
            raise self.no_credential(
                "Set COPILOT_GITHUB_TOKEN to a fine-grained token with the Copilot Requests permission."
                ' For a login in the macOS Keychain: export COPILOT_GITHUB_TOKEN="$(gh auth token)".'
            )
        hosts = ("api.github.com", "*.githubcopilot.com")
        return Launch(env={"COPILOT_GITHUB_TOKEN": token}, hosts=hosts, secrets=(token,), subscription=True)


def _read(event: Event, account: Account) -> None:
    data = event["data"]
    match event["type"].text:
        case "assistant.message":
            account.model = account.model or data["model"].text
            account.say(data["content"].text)
        case "assistant.reasoning":
            account.say(data["content"].text, "reasoning")
        case "tool.execution_start":
            account.call(data["toolName"].text, data["toolCallId"].text, data["arguments"].fields)
        case "tool.execution_complete":
            text = data["result"]["content"].text or data["error"]["message"].text
            failed = data["success"].value is False or bool(data["shellExecution"]["exitCode"])
            account.result(data["toolCallId"].text, text, failed)
        case "session.error":
            status = _STATUS_BY_ERROR_TYPE.get(data["errorType"].text) or data["statusCode"].count
            account.retrying(data["message"].text, status)
        case "result":
            account.completed = not event["exitCode"] and not account.setback
            if not account.completed:
                account.failure = account.failure or account.setback
