"""OpenAI's Codex CLI."""

import base64
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from agentcompat.agents import login
from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.failures import BAD_REQUEST, NO_STATUS
from agentcompat.agents.session import Session
from agentcompat.common.loose_json import LooseJson
from agentcompat.records.attempt import Usage

_CONFIG_FILE = ".codex/config.toml"
_OVERRULED = re.compile(r"Configured value for `(approval_policy|permission_profile|sandbox_mode)`")
_TRUST_HOOKS = "--dangerously-bypass-hook-trust"
_POLICY_ADVICE = "use a key or a login to which it does not apply"
# In a file, because an option that another version lacks is fatal on the command line.
_CONFIG = """\
allow_login_shell = false
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
analytics.enabled = false
shell_environment_policy.ignore_default_excludes = false
features.apps = false
features.plugins = false
features.unbounded_connection_retries = false
"""


class CodexAdapter(Adapter):
    program = "codex"
    npm_package = "@openai/codex"
    permissions = "every tool without approval; its own sandbox and web search off"
    reports = "tokens"

    def instruction_globs(self, read: Callable[[str], bytes | None]) -> tuple[str, ...]:
        if read("AGENTS.override.md") is None:
            return ("**/AGENTS.md", "**/AGENTS.override.md")
        return ("*/**/AGENTS.md", "**/AGENTS.override.md")

    def prepare(self) -> Launch:
        arguments = (
            *("exec", "--json", "--dangerously-bypass-approvals-and-sandbox", *self.model_option()),
            *("-c", 'web_search="disabled"'),  # here, where the repository's config cannot override it
        )
        return replace(self._credential(), arguments=arguments, reports_progress=True)

    def _credential(self) -> Launch:
        variable = next(filter(self.variable, ("CODEX_API_KEY", "OPENAI_API_KEY")), "")
        key = self.variable(variable)
        saved = LooseJson() if key else login.read_login(login.folder("CODEX_HOME", ".codex") / "auth.json")
        if not saved["tokens"]["access_token"] and (key := key or saved["OPENAI_API_KEY"].text):
            base_url = self.settings.base_url or self._gateway_for(variable)
            return Launch(
                env={"CODEX_API_KEY": key},
                home_files={_CONFIG_FILE: self._config('env_key = "CODEX_API_KEY"', base_url)},
                hosts=("api.openai.com", "chatgpt.com"),  # the second has the list of models
                base_url=base_url,
                secrets=(key,),
            )
        if not saved["tokens"]["access_token"]:
            raise self.no_credential(
                "Set CODEX_API_KEY or OPENAI_API_KEY, or run `codex login`. A login in the macOS Keychain"
                " cannot be copied: `codex login -c cli_auth_credentials_store=file` saves one that can."
            )
        login.require_unexpired(
            _expiry(saved["tokens"]["access_token"].text), "Use `codex` once, then retry."
        )
        copy = login.without_refresh_token(saved) | {"last_refresh": datetime.now(UTC).isoformat()}
        return Launch(
            home_files={
                _CONFIG_FILE: self._config("requires_openai_auth = true", self.settings.base_url),
                ".codex/auth.json": login.as_json(copy),
            },
            hosts=("chatgpt.com", "*.chatgpt.com"),  # a workspace may be served from its own region
            secrets=login.tokens(saved),
            subscription=True,
        )

    def execute(self, session: Session) -> None:
        # It ignores the repository's own config and hooks until they are trusted.
        root = json.dumps(str(session.workspace.inside_root), ensure_ascii=False)
        trust: tuple[str, ...] = ("-c", f'projects={{{root}={{trust_level="trusted"}}}}')
        if _TRUST_HOOKS in session.ask("exec", "--help") and _TRUST_HOOKS not in self.settings.args:
            trust += (_TRUST_HOOKS,)
        session.run(_CodexReader().read, last=(*trust, "-"))
        # Only the session's log names the model, or has the tokens of a turn that did not complete.
        account, counted = session.account, session.account.usage != Usage()
        for line in session.home_lines(".codex/sessions/*/*/*/*.jsonl"):
            if b'"turn_context"' in line or b'"token_count"' in line:
                payload = LooseJson.parse(line)["payload"]
                account.model = account.model or payload["model"].text
                if _is_restricted(payload):
                    account.handicap(f"a policy keeps Codex's approvals or sandbox on; {_POLICY_ADVICE}")
                if (totals := payload["info"]["total_token_usage"]) and not counted:
                    account.usage = _usage(totals)

    def _gateway_for(self, variable: str) -> str | None:
        """Where the user's own settings send the key in this variable, or the saved key."""
        own = login.read_toml(login.folder("CODEX_HOME", ".codex") / "config.toml")
        provider = own["model_providers"][own["model_provider"].text]
        if (variable and provider["env_key"].text == variable) or provider["requires_openai_auth"]:
            return provider["base_url"].text or None
        exported = self.variable("OPENAI_BASE_URL") if variable == "OPENAI_API_KEY" else None
        return own["openai_base_url"].text or exported

    def _config(self, credential: str, base_url: str | None) -> bytes:
        if not base_url:
            return _CONFIG.encode()
        url = json.dumps(self.versioned_base_url(base_url), ensure_ascii=False)
        gateway = f'name = "gateway"\nbase_url = {url}\nwire_api = "responses"\n{credential}\n'
        # Its retries multiply: the defaults make 30 requests of one outage.
        retries = "request_max_retries = 1\n"
        return f'{_CONFIG}model_provider = "gateway"\n[model_providers.gateway]\n{gateway}{retries}'.encode()


class _CodexReader:
    def __init__(self) -> None:
        self._running: set[str] = set()

    def read(self, event: LooseJson, account: Account) -> None:
        item = event["item"]
        match event["type"].text:
            case "item.started" | "item.completed" if item["type"].text == "command_execution":
                self._read_command(item, account, ended=event["type"].text == "item.completed")
            case "item.completed":
                _read_item(item, account)
            case "turn.completed":
                account.completed, account.usage = True, _usage(event["usage"])
            case "turn.failed":
                message = event["error"]["message"].text or "the turn failed"
                account.fail(message, _status(message))
            case "error":
                account.retrying(event["message"].text, _status(event["message"].text))

    def _read_command(self, item: LooseJson, account: Account, *, ended: bool) -> None:
        # Noted as it starts, so that one which never ends is seen, and counts as progress.
        if (call_id := item["id"].text) not in self._running:
            self._running.add(call_id)
            account.call("shell", call_id, {"command": item["command"].text})
        if ended:
            self._running.remove(call_id)
            account.result(call_id, item["aggregated_output"].text, item["exit_code"].value != 0)


def _read_item(item: LooseJson, account: Account) -> None:
    match kind := item["type"].text:
        case "agent_message":
            account.say(item["text"].text)
        case "reasoning":
            account.say(item["text"].text, "reasoning")
        case "error" if _OVERRULED.match(item["message"].text):
            account.handicap(
                f"a policy overrules Codex's permissions; {_POLICY_ADVICE}: {item['message'].text}"
            )
        case "error":
            account.warn(item["message"].text)
        case "file_change" | "mcp_tool_call" | "web_search" | "todo_list" | "collab_tool_call":
            details = {name: value for name, value in item.fields.items() if name not in ("id", "type")}
            account.call(kind, item["id"].text, details)


def _status(message: str) -> int:
    """Every Codex error is a failed request. For a 400 the message is just the response's body."""
    return BAD_REQUEST if message.startswith("{") else NO_STATUS


def _is_restricted(turn: LooseJson) -> bool:
    approvals, sandbox = turn["approval_policy"].value, turn["sandbox_policy"]["type"].value
    return approvals not in (None, "never") or sandbox not in (None, "danger-full-access")


def _usage(counts: LooseJson) -> Usage:
    return Usage(
        input_tokens=counts["input_tokens"].count,
        cached_input_tokens=counts["cached_input_tokens"].count,
        cache_write_tokens=counts["cache_write_input_tokens"].count,
        output_tokens=counts["output_tokens"].count,
    )


def _expiry(token: str) -> float | None:
    """An access token is a JSON Web Token, whose second part says when it ends."""
    with suppress(ValueError, IndexError):
        return LooseJson.parse(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"].amount
    return None
