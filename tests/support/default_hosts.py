"""Every provider on its own host names, behind a proxy on loopback that ends TLS itself and forwards nothing.

`base_url` makes a CLI skip its login, its discovery and its company's settings. This does not.
"""

import base64
import gzip
import json
import os
import socket
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import scripted_model_wire as wire
from tests.support.repos import write
from tests.support.scripted_model import KEY, Handler, ScriptedModel

HOSTS = (
    "*.anthropic.com",
    "*.chatgpt.com",
    "*.example.com",
    "*.github.com",
    "*.githubcopilot.com",
    "*.googleapis.com",
    "*.individual.githubcopilot.com",
    "*.openai.com",
    "chatgpt.com",
)


def made_up_token(**claims):
    parts = ({"alg": "none"}, {"exp": 4_000_000_000, **claims}, "signature")
    return ".".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts
    )


ACCESS, REFRESH = made_up_token(sub="access"), "refresh-0123456789abcdef"
GITHUB_TOKEN = "gho_0123456789abcdefghijklmnopqrstuvwxyz"
_LATER = 4_000_000_000_000


@dataclass
class Credential:
    use: str
    model: str | None
    token: str
    """What the provider must receive."""
    host: str
    """Where it must receive it."""
    env: dict
    files: dict
    subscription: bool = False

    def install(self, monkeypatch):
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
            monkeypatch.delenv(name, raising=False)
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        write(Path.home(), {path: json.dumps(saved) for path, saved in self.files.items()})


def _key(use, model, host, variable, token=KEY):
    return Credential(use, model, token, host, {variable: token}, {}, subscription=use == "copilot")


_PLAN = {"chatgpt_plan_type": "enterprise", "chatgpt_account_id": "1", "chatgpt_user_id": "1"}
_CODEX = {"id_token": made_up_token(), "access_token": ACCESS, "refresh_token": REFRESH, "account_id": "1"}
_CODEX_ENTERPRISE = _CODEX | {"id_token": made_up_token(**{"https://api.openai.com/auth": _PLAN})}
_CLAUDE = {"accessToken": ACCESS, "refreshToken": REFRESH, "expiresAt": _LATER, "scopes": ["user:inference"]}
_GEMINI = {"access_token": ACCESS, "refresh_token": REFRESH, "expiry_date": _LATER, "token_type": "Bearer"}
_OPENCODE = {"type": "oauth", "access": ACCESS, "refresh": REFRESH, "expires": _LATER, "accountId": "1"}
_COPILOT = {
    "authTokens": {
        "https://github.com:other": {"token": "gho_another-account"},
        "https://github.com:me": {"token": GITHUB_TOKEN},
    },
    "lastLoggedInUser": {"host": "https://github.com", "login": "me"},
}
CREDENTIALS = {
    "codex key": _key("codex", None, "api.openai.com", "OPENAI_API_KEY"),
    "codex login": Credential(
        "codex", None, ACCESS, "chatgpt.com", {}, {".codex/auth.json": {"tokens": _CODEX}}, True
    ),
    "codex enterprise": Credential(
        "codex", None, ACCESS, "chatgpt.com", {}, {".codex/auth.json": {"tokens": _CODEX_ENTERPRISE}}, True
    ),
    "claude key": _key("claude", None, "api.anthropic.com", "ANTHROPIC_API_KEY"),
    "claude login": Credential(
        "claude",
        None,
        ACCESS,
        "api.anthropic.com",
        {},
        {".claude/.credentials.json": {"claudeAiOauth": _CLAUDE}},
        True,
    ),
    "claude console": Credential(
        "claude", None, KEY, "api.anthropic.com", {}, {".claude.json": {"primaryApiKey": KEY}}
    ),
    "gemini key": _key("gemini", "gemini-2.5-pro", "generativelanguage.googleapis.com", "GEMINI_API_KEY"),
    "gemini login": Credential(
        "gemini",
        "gemini-2.5-pro",
        ACCESS,
        "cloudcode-pa.googleapis.com",
        {"GOOGLE_CLOUD_PROJECT": "our-project"},
        {".gemini/oauth_creds.json": _GEMINI},
        True,
    ),
    "opencode key": _key("opencode", None, "api.anthropic.com", "ANTHROPIC_API_KEY"),
    "opencode login": Credential(
        "opencode",
        None,
        ACCESS,
        "chatgpt.com",
        {},
        {".local/share/opencode/auth.json": {"openai": _OPENCODE}},
        True,
    ),
    "copilot key": _key(
        "copilot", "gpt-5-mini", "api.individual.githubcopilot.com", "COPILOT_GITHUB_TOKEN", GITHUB_TOKEN
    ),
    "copilot login": Credential(
        "copilot",
        "gpt-5-mini",
        GITHUB_TOKEN,
        "api.individual.githubcopilot.com",
        {},
        {".copilot/config.json": _COPILOT},
        True,
    ),
}

CODEX_DISCOVERY = "chatgpt.com/backend-api/wham/accounts/check"
GEMINI_DISCOVERY = "cloudcode-pa.googleapis.com/v1internal:loadCodeAssist"
CODEX_POLICY = "chatgpt.com/backend-api/wham/config/bundle"
COPILOT_POLICY = "api.github.com/copilot_internal/managed_settings"
CLAUDE_POLICY = "api.anthropic.com/api/claude_code/settings"


def codex_workspace(origin, routing):
    return {
        "accounts": [{"id": "1", "workspace_backend_origin": origin, "account_routing_override": routing}]
    }


_COPILOT_MODEL = {
    "id": "gpt-5-mini",
    "name": "GPT-5 mini",
    "model_picker_enabled": True,
    "policy": {"state": "enabled"},
    "supported_endpoints": ["/chat/completions"],
    "capabilities": {
        "type": "chat",
        "family": "gpt-5-mini",
        "limits": {"max_context_window_tokens": 128_000, "max_prompt_tokens": 128_000},
        "supports": {"tool_calls": True, "streaming": True},
    },
}
USUAL_ANSWERS = {
    CODEX_POLICY: {},
    CODEX_DISCOVERY: codex_workspace("https://chatgpt.com", "NO_CONSTRAINT"),
    GEMINI_DISCOVERY: {"currentTier": {"id": "standard-tier"}},
    "cloudcode-pa.googleapis.com/v1internal:onboardUser": {"done": True, "response": {}},
    "oauth2.googleapis.com/tokeninfo": {"expires_in": 3600, "scope": "all"},
    "api.github.com/copilot_internal/user": {
        "login": "me",
        "chat_enabled": True,
        "copilot_plan": "individual",
        "endpoints": {"api": "https://api.individual.githubcopilot.com"},
    },
    "api.individual.githubcopilot.com/models": {"data": [_COPILOT_MODEL]},
}


class _TlsHandler(Handler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.model.tls.wrap_socket(self.connection, server_side=True) as connection:
            _TlsHandler(connection, self.client_address, self.server)
        self.close_connection = True

    def do_GET(self):
        model, body = self.server.model, self._body()
        address = self.headers["Host"] + self.path.partition("?")[0]
        model.visits.append((address, str(self.headers)))
        if self.headers["Upgrade"]:
            return self.send(426, "application/json", "{}")
        if (answer := model.answers.get(address)) is not None:
            status, content = answer if isinstance(answer, tuple) else (200, answer)
            return self.send(status, "application/json", json.dumps(content))
        if body and (dialect := wire.dialect_of(self.path)):
            return self.play(dialect, json.loads(body))
        return super().do_GET()

    do_POST = do_GET

    def _body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Transfer-Encoding"] == "chunked":
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                body += chunk
        if self.headers["Content-Encoding"] == "zstd":
            return subprocess.run(["zstd", "-d"], input=body, capture_output=True, check=True).stdout
        return gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body


class DefaultHosts(ScriptedModel):
    """`answers` has a JSON value, or a status and one, by host and path. The model answers for the rest."""

    handler = _TlsHandler

    def __init__(self, tls, *commands, answers=None, **script):
        super().__init__(*commands, **script)
        self.tls, self.answers = tls, USUAL_ANSWERS | (answers or {})
        self.visits = []

    def hosts_given(self, token):
        return {address.partition("/")[0] for address, headers in self.visits if token in headers}


@pytest.fixture(scope="session")
def private_authority(tmp_path_factory):
    """A folder with ca.pem, and with hosts.pem and hosts.key, which it has signed."""
    folder = tmp_path_factory.mktemp("authority")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    for line in (
        f"{new} -subj /CN=authority -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=hosts -keyout hosts.key -out hosts.pem -CA ca.pem -CAkey ca.key"
        f" -addext basicConstraints=CA:FALSE -addext subjectAltName={names}",
    ):
        subprocess.run(line.split(), cwd=folder, capture_output=True, check=True)
    return folder


@pytest.fixture
def default_hosts(private_authority, monkeypatch):
    """Makes a `DefaultHosts`, and sets it as this machine's proxy."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("these tests name real hosts, so run them under scripts/loopback-only")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(name, str(private_authority / "ca.pem"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(private_authority / "hosts.pem", private_authority / "hosts.key")

    def make(*commands, **script):
        hosts = DefaultHosts(tls, *commands, **script)
        monkeypatch.setenv("HTTPS_PROXY", hosts.url)
        return hosts

    return make
