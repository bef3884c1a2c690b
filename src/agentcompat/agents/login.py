"""Copy the user's login for an agent, in a form that cannot invalidate the original.

Most providers cancel a refresh token when it is used. A copy that refreshed would leave the user's own
file with a dead token, so copies hold only the access token.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.common.loose_json import LooseJson

_REFRESH_TOKEN = re.compile(r"refresh(_?token)?", re.IGNORECASE)
_SECRET_FIELD = re.compile(r"token|key|secret|access|refresh", re.IGNORECASE)


def folder(variable: str, default: str) -> Path:
    """A CLI's own folder on the host, which a variable may move from its place in the home."""
    return Path(os.environ.get(variable) or Path.home() / default)


def read_login(path: Path) -> LooseJson:
    """A CLI's saved login or settings. Empty if the file is missing."""
    return LooseJson(LooseJson.parse_file(_content(path)).fields)


def read_toml(path: Path) -> LooseJson:
    import tomllib

    try:
        return LooseJson(tomllib.loads(_content(path).decode("utf-8-sig")))
    except ValueError as error:
        raise InfraError("auth", f"{path} may say where the key goes, but is not valid: {error}") from None


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise InfraError("auth", f"{path} cannot be read: {error.strerror}") from None


def tokens(login: LooseJson) -> tuple[str, ...]:
    return tuple(_tokens(login, secret=False))


def _tokens(value: LooseJson, *, secret: bool) -> Iterator[str]:
    if secret and value.text:
        yield value.text
    for name in value.fields:
        named = bool(_SECRET_FIELD.search(name)) and not re.search(r"type$|_at$|last_", name)
        yield from _tokens(value[name], secret=named or (secret and ":" in name))


def without_refresh_token(login: LooseJson) -> dict[str, object]:
    return {
        name: ""
        if _REFRESH_TOKEN.fullmatch(name)
        else without_refresh_token(LooseJson(value))
        if isinstance(value, dict)
        else value
        for name, value in login.fields.items()
    }


def require_unexpired(expires_at: float | None, advice: str) -> None:
    """`expires_at` is in seconds or milliseconds since 1970. A token in its last minute is of no use."""
    if expires_at and (expires_at / 1000 if expires_at > 1e11 else expires_at) < time.time() + 60:
        raise InfraError("auth", f"the saved login has expired, and only its own CLI may renew it. {advice}")


def as_json(value: object) -> bytes:
    return json.dumps(value).encode()
