"""Google's Gemini CLI."""

import re
from collections.abc import Callable
from dataclasses import replace

from agentcompat.agents import login
from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.failures import NO_STATUS, Failure, classify
from agentcompat.agents.session import Session
from agentcompat.common.logs import tail
from agentcompat.common.loose_json import LooseJson, total
from agentcompat.records.attempt import Usage

_CHAT_LOGS = ".gemini/tmp/*/chats/*.jsonl"
_COMMAND_FAILED = re.compile(r"^(Exit Code|Signal): ", re.MULTILINE)
_PROJECT_VARIABLES = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID")  # a Workspace login needs one
_CRITICAL_ERROR = "An unexpected critical error occurred:"
_NO_CREDENTIAL = 41
# It exits with the HTTP status of the error that ended it, modulo 256.
_STATUS_BY_EXIT_CODE = {status % 256: status for status in (400, 401, 402, 403, 404, 429, 500, 502, 503, 504)}


class GeminiAdapter(Adapter):
    program = "gemini"
    npm_package = "@google/gemini-cli"
    permissions = "every tool without approval, except web search and web fetch"
    reports = "tokens"
    follows_imports = True

    def instruction_globs(self, read: Callable[[str], bytes | None]) -> tuple[str, ...]:
        chosen = LooseJson.parse_file(read(".gemini/settings.json") or b"")["context"]["fileName"]
        names = [name.text for name in (chosen, *chosen.children) if re.fullmatch(r"\w[\w.-]*", name.text)]
        return tuple(glob for name in dict.fromkeys((*names, "GEMINI.md")) for glob in (name, f"**/{name}"))

    def prepare(self) -> Launch:
        method, credential = self._credential()
        settings = {
            "security": {"auth": {"selectedType": method}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {
                "enableAutoUpdate": False,
                "maxAttempts": 3,
            },  # the default 10 take over three minutes
            "tools": {"exclude": ["google_web_search", "web_fetch"]},  # both run at the provider
        }
        env = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "NO_BROWSER": "true", **credential.env}
        if base_url := self.unversioned_base_url(self.gateway(_BASE_URL_VARIABLES[method])):
            env[_BASE_URL_VARIABLES[method]] = base_url
        return replace(
            credential,
            arguments=("--yolo", "--output-format", "stream-json", *self.model_option()),
            env=env,
            base_url=base_url,
            reports_progress=True,
            home_files={**credential.home_files, ".gemini/settings.json": login.as_json(settings)},
        )

    def execute(self, session: Session) -> None:
        exit_code, account = session.run(_read).exit_code, session.account
        account.amend_results(_logged_failures(session))
        if not account.usage.input_tokens:
            account.usage = _logged_usage(session)
        failure = account.failure
        if exit_code == _NO_CREDENTIAL and not account.model_spoke:
            account.failure = Failure(failure.message if failure else session.last_error_output(), "auth")
        elif failure and (exit_code in _STATUS_BY_EXIT_CODE or failure.message.startswith("[API Error")):
            account.failure = classify(failure.message, _STATUS_BY_EXIT_CODE.get(exit_code or 0, NO_STATUS))
        elif exit_code and not failure and not account.model_spoke:
            _read_critical_error(session)

    def _credential(self) -> tuple[str, Launch]:
        if self.is_given("GOOGLE_GENAI_USE_VERTEXAI"):
            return "vertex-ai", Launch(hosts=("aiplatform.googleapis.com", "oauth2.googleapis.com"))
        if key := self.variable("GEMINI_API_KEY", "GOOGLE_API_KEY"):
            hosts = ("generativelanguage.googleapis.com",)
            return "gemini-api-key", Launch(env={"GEMINI_API_KEY": key}, hosts=hosts, secrets=(key,))
        saved = login.read_login(login.folder("GEMINI_CLI_HOME", "") / ".gemini/oauth_creds.json")
        if not login.tokens(saved):
            raise self.no_credential(
                "Set GEMINI_API_KEY, or log in with `gemini`. A login in the macOS Keychain cannot be copied:"
                " log in with GEMINI_FORCE_ENCRYPTED_FILE_STORAGE unset, which saves one that can."
            )
        # Google's access tokens last an hour, and using its refresh tokens does not cancel them.
        return "oauth-personal", Launch(
            env={name: project for name in _PROJECT_VARIABLES if (project := self.variable(name))},
            home_files={".gemini/oauth_creds.json": login.as_json(saved.fields)},
            hosts=("cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
            unneeded_hosts=("www.googleapis.com",),  # for the account's email address
            secrets=login.tokens(saved),
            subscription=True,
        )


_BASE_URL_VARIABLES = {
    "gemini-api-key": "GOOGLE_GEMINI_BASE_URL",
    "vertex-ai": "GOOGLE_VERTEX_BASE_URL",
    "oauth-personal": "CODE_ASSIST_ENDPOINT",
}


def _read(event: LooseJson, account: Account) -> None:
    match event["type"].text:
        case "init":
            account.model = event["model"].text
        case "message" if event["role"].text == "assistant":
            (account.say_more if event["delta"] else account.say)(event["content"].text)
        case "tool_use":
            tool = event["tool_name"].text
            if tool.startswith("mcp_"):
                tool = account.mcp_tool(tool.removeprefix("mcp_")) or tool
            account.call(tool, event["tool_id"].text, event["parameters"].fields)
        case "tool_result":
            text = event["output"].text or event["error"]["message"].text
            account.result(event["tool_id"].text, text, True if event["status"].text == "error" else None)
        case "error":
            account.retrying(event["message"].text)
        case "result":
            _read_stats(event["stats"], account)
            if event["status"].text != "error":
                account.completed = True
            elif message := event["error"]["message"].text:
                account.fail(message)
            else:
                account.failure = account.retried_error or Failure("it reported an error")


def _read_critical_error(session: Session) -> None:
    """It stops with one of these where Google will not serve the login."""
    reason = tail(session.stderr).partition(_CRITICAL_ERROR)[2].partition("\n    at ")[0].strip()
    if "no longer supported" in reason or "GOOGLE_CLOUD_PROJECT" in reason:
        advice = "Google has ended personal logins: set GEMINI_API_KEY, or GOOGLE_CLOUD_PROJECT for Workspace"
        session.account.fail(f"{reason} {advice}", 403)
    elif reason:
        session.account.fail(reason)


def _logged_usage(session: Session) -> Usage:
    """For a turn that ended with no statistics. The log repeats a reply each time its tool calls move on."""
    lines = (line for line in session.home_lines(_CHAT_LOGS) if b'"tokens"' in line)
    replies = {entry["id"].text: entry["tokens"] for entry in map(LooseJson.parse, lines)}.values()

    def count(*names: str) -> int | None:
        return total(reply[name].count for reply in replies for name in names)

    return Usage(
        input_tokens=count("input"),
        cached_input_tokens=count("cached"),
        output_tokens=count("output", "thoughts"),
    )


def _logged_failures(session: Session) -> dict[str, bool]:
    """Whether each call failed. The stream calls any command a success; only the log has its exit status."""
    lines = (line for line in session.home_lines(_CHAT_LOGS) if b'"functionResponse"' in line)
    return {
        call["id"].text: bool(
            _COMMAND_FAILED.search(part["functionResponse"]["response"]["output"].text[-300:])
        )
        for line in lines
        for call in LooseJson.parse(line)["toolCalls"].children
        for part in call["result"].children[:1]
    }


def _read_stats(stats: LooseJson, account: Account) -> None:
    given, output, whole = (stats[f"{kind}_tokens"].count for kind in ("input", "output", "total"))
    if whole is not None and given is not None:
        output = max(output or 0, whole - given)  # only the total includes thinking
    account.usage = Usage(input_tokens=given, cached_input_tokens=stats["cached"].count, output_tokens=output)
    # With no `model` it announces "auto", and a router chooses.
    models = stats["models"]
    if models.fields and (account.model or "auto").startswith("auto"):
        account.model = max(models.fields, key=lambda name: models[name]["total_tokens"].count or 0)
