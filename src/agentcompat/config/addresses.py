"""Web addresses, as a contract gives them."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("is not a web address; write it like http://127.0.0.1:4000")
    if parts.username or parts.password:
        raise ValueError("holds credentials, which would be stored; pass them with `pass_env`")
    return url


HttpUrl = Annotated[str, AfterValidator(_http_url)]
