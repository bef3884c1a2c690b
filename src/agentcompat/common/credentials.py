"""Tell the secrets among environment variables from the settings."""

import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

# Shorter values are placeholders such as "dummy", and masking them would garble honest text.
_SHORTEST_SECRET = 7
_STOCK_PASSWORDS = {"changeme", "default", "example", "password", "placeholder", "postgres", "testing"}

_KEY_NAME = re.compile(
    r"(^|_|API)KEY($|_)|TOKEN($|_)|SECRET|PASSW|PASSPHRASE|_(PASS|PWD|PAT|AUTH)$|CREDENTIAL|AUTHORIZATION|COOKIE",
    re.IGNORECASE,
)
# TOKEN_URL and SECRET_NAME say something about a key, and hold none.
_ABOUT_A_KEY = re.compile(r"_(URL|URI|ENDPOINT|FILE|PATH|NAME|TYPE|MODEL?|LIMIT|TTL)$", re.IGNORECASE)
# What names and versions are made of, between punctuation: `sonnet`, `20250929`, `v1beta1`, `TeamGateway`.
_WORD = re.compile(r".{1,7}|\d{1,14}|([a-z]{1,15}|[A-Z]{1,15}|[a-z]*([A-Z][a-z]{2,}){1,4})\d{0,4}")
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://(?:([^/@\s]*)@)?[^/?\s]*(\S*)", re.IGNORECASE)
_LABELLED = re.compile(r"(?:\bBearer |(?:password|pwd|token|secret|key)(?:=|: ))([^\s&;]+)", re.IGNORECASE)


def is_named_like_a_key(variable: str) -> bool:
    return bool(_KEY_NAME.search(variable)) and not _ABOUT_A_KEY.search(variable)


def looks_random(text: str) -> bool:
    """Whether some part of it is no word, number or version, as is true of nearly every generated key."""
    return not all(map(_WORD.fullmatch, re.findall(r"[A-Za-z0-9]+", text)))


def is_placeholder(value: str) -> bool:
    return len(value) < _SHORTEST_SECRET or value.lower() in _STOCK_PASSWORDS


def secret_values(passed: Mapping[str, str], written: Mapping[str, str]) -> Iterator[str]:
    """The secrets among the variables passed from the host and those written in the contract."""
    for name, value in passed.items():
        yield from _secret_parts(value, is_named_like_a_key(name), from_host=True)
    for name, value in written.items():
        yield from _secret_parts(value, is_named_like_a_key(name), from_host=False)


def _secret_parts(value: str, named_like_a_key: bool, *, from_host: bool) -> Iterator[str]:
    if value.startswith("/") and os.path.lexists(value):
        return
    addresses = _ADDRESS.findall(value)
    # Two of three signs make it a secret. A URL is a setting, though parts of it may be secret.
    if from_host + named_like_a_key + looks_random(_ADDRESS.sub(" ", value)) >= 2:
        yield value
    yield from _LABELLED.findall(value)
    for login, path in addresses:
        user, _, password = login.partition(":")
        yield from filter(None, {password, unquote(password)})
        if from_host or named_like_a_key:  # some services take a token as the user, or in the path
            yield from filter(looks_random, [user, *re.split(r"[/?&=,|]", path)])


def spellings(secret: str) -> set[str]:
    """Every form in which a log may hold the secret: plain, line by line, in JSON, in a URL, and within base64."""
    secret = secret.strip()
    raw = os.fsencode(secret)
    lines = {line.strip() for line in secret.splitlines() if len(line) >= 32}
    # Base64 takes three bytes at a time, and what comes before, such as `user:`, may be of any length.
    groups = (raw[skipped : len(raw) - (len(raw) - skipped) % 3] for skipped in range(3))
    encoded = {base64.b64encode(group).decode() for group in groups if len(group) >= 6}
    return {secret, json.dumps(secret)[1:-1], quote(raw, safe=""), *lines, *encoded}
