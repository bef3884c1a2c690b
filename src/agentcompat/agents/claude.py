"""Anthropic's Claude Code."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from agentcompat.agents import claude_policy, login
from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.failures import BAD_REQUEST, NO_STATUS
from agentcompat.agents.session import Session
from agentcompat.common.credentials import secret_values
from agentcompat.common.loose_json import LooseJson, total
from agentcompat.records.attempt import Usage

_OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_GATEWAY, _HEADERS = "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"
_TOKEN_ADVICE = "run `claude setup-token` and export the token that it prints as CLAUDE_CODE_OAUTH_TOKEN"


class ClaudeAdapter(Adapter):
    program = "claude"
    npm_package = "@anthropic-ai/claude-code"
    permissions = "every tool without approval, except web search"
    reports = "cost"
    follows_imports = True

    def instruction_globs(self, read: Callable[[str], bytes | None]) -> tuple[str, ...]:
        own = ("**/CLAUDE.md", "**/CLAUDE.local.md", ".claude/rules/**/*.md")
        return own if any(read(path) is not None for path in _OWN_FILES) else (*own, "AGENTS.md")

    def prepare(self) -> Launch:
        # A gateway and its token may be exported, or saved under `env` in the user's settings.
        saved = login.read_login(login.folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json")["env"]
        variables = {name: self.variable(name) or saved[name].text for name in (*_KEYS, _GATEWAY, _HEADERS)}
        base_url = self.unversioned_base_url(self.settings.base_url or variables[_GATEWAY])
        credential = self._credential(variables, for_gateway=bool(variables[_GATEWAY]))
        env = {
            "IS_SANDBOX": "1",  # or it refuses to skip permissions as root
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "5",  # about 15 seconds, for the default's three minutes
        }
        if base_url:
            env[_GATEWAY] = base_url
        if variables[_GATEWAY] and variables[_HEADERS] and not self.settings.base_url:
            env[_HEADERS] = variables[_HEADERS]
        arguments = (
            *("-p", "--output-format", "stream-json", "--verbose", "--disallowedTools", "WebSearch"),
            *("--dangerously-skip-permissions", *self.model_option()),
        )
        return replace(
            credential,
            arguments=arguments,
            env={**env, **credential.env},
            hosts=("api.anthropic.com",),
            base_url=base_url,
            secrets=(*credential.secrets, *secret_values(env, {})),
            reports_progress=True,
        )

    def execute(self, session: Session) -> None:
        # A leading slash would run one of its own commands and never reach the model.
        if session.prompt.lstrip().startswith("/"):
            session.prompt = f"Task:\n{session.prompt}"
        reader = _ClaudeReader()

        def read(event: LooseJson, account: Account) -> None:
            reader.read(event, account)
            if event["type"].text == "system" and (reason := claude_policy.handicap(event, session)):
                account.handicap(reason)

        session.run(read)
        if session.account.usage.input_tokens is None:
            session.account.usage = _logged_usage(session)

    def _credential(self, variables: Mapping[str, str], *, for_gateway: bool) -> Launch:
        # Where both are set, the token is the gateway's and the key is Anthropic's.
        for name in ("ANTHROPIC_AUTH_TOKEN", *_KEYS) if for_gateway else _KEYS:
            if key := variables[name]:
                return Launch(env={name: key}, secrets=(key,), subscription="OAUTH" in name)
        if self.is_given(*_CLOUDS):
            return Launch()
        saved = login.read_login(login.folder("CLAUDE_CONFIG_DIR", ".claude") / ".credentials.json")
        oauth = saved["claudeAiOauth"]
        if not oauth["accessToken"]:
            console = login.read_login(login.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json")
            if key := console["primaryApiKey"].text:
                return Launch(env={"ANTHROPIC_API_KEY": key}, secrets=(key,))
            raise self.no_credential(
                "Set ANTHROPIC_API_KEY, or log in with `claude`."
                f" For a login in the macOS Keychain, {_TOKEN_ADVICE}."
            )
        login.require_unexpired(oauth["expiresAt"].amount, f"Use `claude` once, or {_TOKEN_ADVICE}.")
        # The file also holds the user's logins to MCP servers, which stay out.
        copy = login.as_json({"claudeAiOauth": login.without_refresh_token(oauth)})
        return Launch(
            home_files={".claude/.credentials.json": copy}, secrets=login.tokens(oauth), subscription=True
        )


class _ClaudeReader:
    def __init__(self) -> None:
        self._api_error = ""
        self._api_status = NO_STATUS

    def read(self, event: LooseJson, account: Account) -> None:
        message = event["message"]
        match event["type"].text, event["subtype"].text:
            case "system", "init":
                account.model = event["model"].text
            case "system", "api_retry":
                status = event["error_status"].count or NO_STATUS
                account.retrying(f"API Error: {status or 'connection failed'} {event['error'].text}", status)
            case "assistant", _ if message["model"].text == "<synthetic>":
                self._api_error = _text(message["content"])
                refused = event["error"].text in ("invalid_request", "max_output_tokens")
                self._api_status = BAD_REQUEST if refused else NO_STATUS
            case "assistant" | "user", _:
                self._api_error = ""
                for block in message["content"].children:
                    _read_block(block, account, by_model=event["type"].text == "assistant")
            case "result", _:
                account.usage = _usage(event)
                self._read_result(event, account)

    def _read_result(self, event: LooseJson, account: Account) -> None:
        text, subtype, status = event["result"].text, event["subtype"].text, event["api_error_status"].count
        errors = "; ".join(error.text for error in event["errors"].children)
        if not event["is_error"] and not subtype.startswith("error"):
            account.completed = True
            if event["num_turns"].count == 0:  # with no turn, the text is the CLI's and not the model's
                account.warn(text)
            elif text and text.strip() != account.final_message:
                account.say(text)
        elif subtype.startswith("error_max"):
            account.give_up(errors or subtype)
        elif (
            status
            or event["terminal_reason"].text == "api_error"
            or self._api_error
            or not account.model_spoke
        ):
            account.fail(
                text or errors or self._api_error or "it reported an error", status or self._api_status
            )
        elif text.startswith("API Error") and text.strip() != account.final_message:
            account.fail(text, NO_STATUS)
        else:  # `result` may be the model's own last words
            account.give_up(errors or text or subtype)


def _read_block(block: LooseJson, account: Account, *, by_model: bool) -> None:
    match block["type"].text:
        case "text" if by_model:
            account.say(block["text"].text)
        case "thinking":
            account.say(block["thinking"].text, "reasoning")
        case "tool_use":
            account.call(block["name"].text, block["id"].text, block["input"].fields)
        case "tool_result":
            account.result(block["tool_use_id"].text, _text(block["content"]), bool(block["is_error"]))


def _text(content: LooseJson) -> str:
    return content.text or "\n".join(part["text"].text for part in content.children)


def _logged_usage(session: Session) -> Usage:
    """Usage from the session log, for a turn with no `result`.

    Streamed events have only each reply's opening counts.
    """
    lines = (line for line in session.home_lines(".claude/projects/**/*.jsonl") if b'"usage"' in line)
    messages = (LooseJson.parse(line)["message"] for line in lines)
    replies = {message["id"].text: message["usage"] for message in messages}.values()
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    return _usage(
        LooseJson({"usage": {name: total(reply[name].count for reply in replies) for name in names}})
    )


def _usage(result: LooseJson) -> Usage:
    # `modelUsage` counts subagents too. Either way the three kinds of input are counted apart.
    models = result["modelUsage"].children

    def count(by_model: str, overall: str) -> int | None:
        counted = total(model[by_model].count for model in models)
        return result["usage"][overall].count if counted is None else counted

    cached = count("cacheReadInputTokens", "cache_read_input_tokens")
    written = count("cacheCreationInputTokens", "cache_creation_input_tokens")
    # It prices a model that it does not know as if it were its default one.
    guessed = any(model["costBasis"].text == "unknown" for model in models)
    cost = None if guessed else result["total_cost_usd"].amount or None
    return Usage(
        input_tokens=total((count("inputTokens", "input_tokens"), cached, written)),
        cached_input_tokens=cached,
        cache_write_tokens=written,
        output_tokens=count("outputTokens", "output_tokens"),
        cost_usd=cost,
        cost_source="agent" if cost else None,
    )
