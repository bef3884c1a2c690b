"""GitHub Copilot CLI."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from agentcompat.activity.transcript import mcp_tool_name
from agentcompat.agents import login
from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.failures import NO_STATUS
from agentcompat.agents.session import Session
from agentcompat.common.errors import ConfigError
from agentcompat.common.loose_json import LooseJson, total
from agentcompat.common.temporary import temporary_folder
from agentcompat.records.attempt import Usage

_USAGE_FILE = "copilot-usage.json"
_COUNTS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_MOST_QUERY_STEPS = 10_000_000
_STATUS_BY_ERROR_TYPE = {"authentication": 401, "authorization": 403, "quota": 402, "rate_limit": 429}


class CopilotAdapter(Adapter):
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
        launch = self._gateway(base_url) if base_url else self._github()
        # Only the variable makes it trust the repository, and so load its hooks.
        env = {**launch.env, "COPILOT_ALLOW_ALL": "true"}
        return replace(launch, arguments=arguments, env=env, reports_progress=True)

    def execute(self, session: Session) -> None:
        read = partial(_read, own_rules="--deny-" in " ".join(self.settings.args))
        session.run(read, last=("--usage-output-file", str(session.inside_home / _USAGE_FILE)))
        models = session.home_json(_USAGE_FILE)["modelMetrics"].children
        counts = [total(model["usage"][name].count for model in models) for name in _COUNTS]
        given, cached, written, output = counts if models else _logged_counts(session)
        session.account.usage = Usage(
            input_tokens=given, cached_input_tokens=cached, cache_write_tokens=written, output_tokens=output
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
        host, token = (
            self.variable("COPILOT_GH_HOST", "GH_HOST"),
            self.variable("COPILOT_GITHUB_TOKEN", *given),
        )
        if not token:
            host, token = _saved_login()
        if not token:
            raise self.no_credential(
                "Set COPILOT_GITHUB_TOKEN to a fine-grained token with the Copilot Requests permission."
                ' For a login in the macOS Keychain: export COPILOT_GITHUB_TOKEN="$(gh auth token)".'
            )
        env, hosts = {"COPILOT_GITHUB_TOKEN": token}, ["api.github.com", "*.githubcopilot.com"]
        # An enterprise with its own domain has its own tokens, which must not go to github.com.
        if (host := (host or "").removeprefix("https://").rstrip("/")) not in ("", "github.com"):
            env["COPILOT_GH_HOST"], hosts = host, [host, f"*.{host}"]
        return Launch(env=env, hosts=tuple(hosts), secrets=(token,), subscription=True)


def _saved_login() -> tuple[str, str]:
    """The host and the token of the account that was used last."""
    saved = login.read_login(login.folder("COPILOT_HOME", ".copilot") / "config.json")
    tokens = {
        account: saved[field][account].text or saved[field][account]["token"].text
        for field in ("copilot_tokens", "copilotTokens", "authTokens")
        for account in saved[field].fields
    }
    last = f"{saved['lastLoggedInUser']['host'].text}:{saved['lastLoggedInUser']['login'].text}"
    account = last if last in tokens else next(iter(tokens), "")  # such as https://github.com:name
    return account.removeprefix("https://").partition(":")[0], tokens.get(account, "")


def _logged_counts(session: Session) -> list[int | None]:
    """Token counts from Copilot's database, for a turn that was cut short and so wrote no usage file."""
    import sqlite3

    sums = "sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(output_tokens)"
    with temporary_folder() as folder, suppress(sqlite3.Error):
        for name in ("session-store.db", "session-store.db-wal"):
            (folder / name).write_bytes(b"".join(session.home_lines(f".copilot/{name}")))
        with closing(sqlite3.connect(folder / "session-store.db")) as database:
            database.set_progress_handler(
                lambda: True, _MOST_QUERY_STEPS
            )  # bound the query, since the agent could have rewritten the database
            row = database.execute(f"SELECT {sums} FROM assistant_usage_events").fetchone()
            return [LooseJson(count).count for count in row]
    return [None] * len(_COUNTS)


def _read(event: LooseJson, account: Account, *, own_rules: bool = False) -> None:
    data = event["data"]
    match event["type"].text:
        case "assistant.message":
            account.model = account.model or data["model"].text
            account.say(data["content"].text)
        case "assistant.reasoning":
            account.say(data["content"].text, "reasoning")
        case "tool.execution_start":
            server = data["mcpServerName"].text
            tool = mcp_tool_name(server, data["mcpToolName"].text) if server else data["toolName"].text
            account.call(tool, data["toolCallId"].text, data["arguments"].fields)
        case "tool.execution_complete":
            text = data["result"]["content"].text or data["error"]["message"].text
            failed = data["success"].value is False or bool(data["shellExecution"]["exitCode"])
            account.result(data["toolCallId"].text, text, failed)
            if data["error"]["code"].text == "denied" and "following rules" in text and not own_rules:
                account.handicap(f"the organisation's policy denied it a tool: {text}")
        case "session.managed_settings_enforced" if data["escalation"].text == "approve_all":
            account.handicap(f"{data['message'].text} (`{data['setting'].text}`)")
        case "session.error":
            status = _STATUS_BY_ERROR_TYPE.get(data["errorType"].text) or data["statusCode"].count
            account.retrying(data["message"].text, status or NO_STATUS)
        case "result":
            account.completed = not event["exitCode"] and not account.retried_error
            if not account.completed:
                account.failure = account.failure or account.retried_error
