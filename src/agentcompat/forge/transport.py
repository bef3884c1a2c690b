"""Requests to a forge's API. Each refusal is reported with how to fix it."""

import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import httpx

from agentcompat import __version__
from agentcompat.common.errors import AgentcompatError, ConfigError

_TIMEOUT = httpx.Timeout(30, connect=5)
_TRIES = 3
_LONGEST_WAIT = 15  # seconds; past this the user is told when to come back


class ForgeError(AgentcompatError):
    """A forge refused a request, or could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """None where no answer arrived."""


class Transport:
    def __init__(self, api_url: str, token: str) -> None:
        if not is_web_address(api_url) or "@" in api_url:
            raise ConfigError(
                "GITHUB_API_URL is not an API's address; write it without credentials, like "
                "https://HOST/api/v3 for GitHub Enterprise or https://HOST/api/v1 for Gitea"
            )
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise ConfigError("GITHUB_TOKEN holds spaces or characters that no token has; copy it again")
        self.api_url = api_url.rstrip("/")
        self.scopes: frozenset[str] | None = None
        """The scopes of a classic token, once a reply has listed them."""
        self._token = token
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": f"agentcompat/{__version__}",
        }
        # A redirect leads to a renamed repository, where a write or a delete was never meant to land.
        self._http = httpx.Client(headers=headers, timeout=_TIMEOUT, follow_redirects=False)

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, body: object = None, *, to: str, needs: str) -> httpx.Response:
        """`to` completes "cannot ...", and `needs` names the rights that the request takes."""
        for tries_left in reversed(range(_TRIES)):
            try:
                response = self._http.request(method, self.api_url + path, json=body)
            except httpx.RequestError as error:
                advice = "check the network and GITHUB_API_URL"
                raise ForgeError(f"cannot {to}: no answer from {self.api_url} ({error}); {advice}") from None
            if (scopes := response.headers.get("x-oauth-scopes")) is not None:
                self.scopes = frozenset(scopes.replace(",", " ").split())
            if response.is_success:
                return response
            wait = _rate_limit_wait(response)
            if wait is None and response.status_code in (502, 503, 504) and method != "POST":
                wait = 0.5
            if wait is None or wait > _LONGEST_WAIT or not tries_left:
                break
            time.sleep(wait)
        explanation = _explained(response, needs).replace(self._token, "[token]")
        raise ForgeError(f"cannot {to}: {explanation}", response.status_code)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        httpx.URL(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except (ValueError, httpx.InvalidURL):
        return False


def json_of(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """None where the answer is no rate limit."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(1, int(headers["x-ratelimit-reset"]) - time.time())
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _explained(response: httpx.Response, needs: str) -> str:
    status = response.status_code
    said = f"the forge answered {status} ({_reason(response)})"
    if (wait := _rate_limit_wait(response)) is not None:
        when = datetime.fromtimestamp(time.time() + min(wait, 86_400), UTC)
        return f"{said}; this is a rate limit, so try again in {wait:.0f} seconds, at {when:%H:%M:%S} UTC"
    if status == 401:
        return f"{said}; GITHUB_TOKEN is wrong, expired or revoked, so make a new one"
    if "x-github-sso" in response.headers:
        return f"{said}; authorise the token for this organisation's single sign-on"
    if status == 403:
        return f"{said}; the token needs {needs}"
    if status == 404:
        return f"{said}; check the name and GITHUB_API_URL, and that the token has {needs}"
    if 300 <= status < 400:
        return f"{said}; redirects are not followed, so give the present name and address"
    return f"{said}; try again later" if status >= 500 else said


def _reason(response: httpx.Response) -> str:
    body = json_of(response)
    if not isinstance(body, dict):
        return response.reason_phrase
    details = body["errors"] if isinstance(body.get("errors"), list) else []
    messages = [item.get("message") if isinstance(item, dict) else item for item in (body, *details)]
    return "; ".join(str(message) for message in messages if message) or response.reason_phrase
