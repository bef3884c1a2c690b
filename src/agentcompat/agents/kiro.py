"""Kiro CLI. Written from its documentation: no scripted model can drive the real program."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from agentcompat.agents import login
from agentcompat.agents.account import Account
from agentcompat.agents.acp_updates import AcpUpdateReader
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.failures import NO_STATUS
from agentcompat.agents.session import Session
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.logs import tail
from agentcompat.common.loose_json import LooseJson

_HOSTS = ("*.kiro.dev", "q.us-east-1.amazonaws.com", "q.eu-central-1.amazonaws.com")
_LOGIN = "kiro-cli/data.sqlite3"


class KiroAdapter(Adapter):
    program = "kiro-cli"
    permissions = "every tool without approval; it has no switch for web search"

    def instruction_globs(self, read: Callable[[str], bytes | None]) -> tuple[str, ...]:
        return ("AGENTS.md", ".kiro/steering/**/*.md")

    def prepare(self) -> Launch:
        if self.settings.base_url:
            raise ConfigError(
                f"agent {self.agent.name!r}: kiro can use only its own service; remove `base_url`"
            )
        arguments = ("chat", "--no-interactive", "--trust-all-tools", *self.model_option())
        return replace(self._credential(), arguments=arguments, hosts=_HOSTS, reports_progress=True)

    def _credential(self) -> Launch:
        if key := self.variable("KIRO_API_KEY"):
            return Launch(env={"KIRO_API_KEY": key}, secrets=(key,))
        folders = (login.folder("XDG_DATA_HOME", ".local/share"), Path.home() / "Library/Application Support")
        saved = next((folder / _LOGIN for folder in folders if (folder / _LOGIN).is_file()), None)
        database, tokens = _copy_of_login(saved) if saved else (b"", ())
        if not tokens:
            raise self.no_credential(
                "Set KIRO_API_KEY, or run `kiro-cli login`."
                " A login in the macOS Keychain cannot be copied: use a key."
            )
        files = {f".local/share/{_LOGIN}": database}
        return Launch(home_files=files, secrets=tokens, subscription=True)

    def execute(self, session: Session) -> None:
        # Its releases differ in these options, and in which engine is the default.
        offered, chosen = session.ask("chat", "--help"), " ".join(self.settings.args)
        options: tuple[str, ...] = ()
        if "--v3" in offered and "--v2" not in chosen and "--v3" not in chosen:
            options += ("--v3",)
        if "stream-json" in offered and "--output-format" not in chosen:
            options += ("--output-format", "stream-json")
        reader, account = _KiroReader("stream-json" in offered + chosen), session.account
        exit_code = session.run(reader.read, last=options).exit_code
        if not reader.streaming:
            # It is known to exit 0 on a rejected key, having printed nothing.
            account.say(tail(session.stdout))
            account.completed = exit_code == 0 and (account.model_spoke or "Credits:" in tail(session.stderr))


class _KiroReader:
    def __init__(self, expected: bool) -> None:
        self._expected = expected
        self._updates = AcpUpdateReader()
        self.streaming = False

    def read(self, event: LooseJson, account: Account) -> None:
        kind, data = event["type"].text, event["data"]
        # In plain text, JSON on a line is something that the model or a tool printed.
        self.streaming |= kind == "runStarted" or (
            self._expected and kind in ("sessionUpdate", "runError", "runFinished")
        )
        if self.streaming and kind == "sessionUpdate":
            self._updates.read(data["update"], account)
        elif self.streaming and kind == "runError":
            account.fail(data["message"].text or "it reported an error", NO_STATUS)
        elif self.streaming and kind == "runFinished":
            account.flush()
            if data["finalText"].text.strip() not in ("", account.final_message):
                account.say(data["finalText"].text)
            status, reason = data["status"].text, data["stopReason"].text
            if error := data["error"].text or data["error"]["message"].text:
                account.fail(error, NO_STATUS)
            elif status in ("error", "failed", "cancelled") or reason not in ("", "end_turn"):
                account.model_spoke |= reason in ("refusal", "max_tokens")
                account.give_up(f"it stopped early: {reason or status}")
            else:
                account.completed = True


def _copy_of_login(path: Path) -> tuple[bytes, tuple[str, ...]]:
    """A database with the login alone: the user's also holds their settings and conversations."""
    import sqlite3

    tokens: tuple[str, ...] = ()
    try:
        with (
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as saved,
            closing(sqlite3.connect(":memory:")) as copy,
        ):
            tables = saved.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
            for name, definition in tables:
                if not name.startswith("sqlite_"):
                    copy.execute(definition)
                if name not in _COPIED_ROWS:
                    continue
                for row in saved.execute(f"SELECT * FROM {name} {_COPIED_ROWS[name]}"):
                    if name == "auth_kv" and (value := LooseJson.parse(row[1])).fields:
                        tokens += login.tokens(value)
                        row = (row[0], login.as_json(login.without_refresh_token(value)).decode(), *row[2:])
                    copy.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)
            copy.commit()
            return copy.serialize() if tokens else b"", tokens
    except sqlite3.Error as error:
        raise InfraError("auth", f"the login {path} cannot be read ({error}); set KIRO_API_KEY") from None


_COPIED_ROWS = {"auth_kv": "", "migrations": "", "state": "WHERE key LIKE 'auth.%' OR key LIKE 'api.%'"}
