"""Read a webhook's payload, from GitHub or Gitea. No address in it is ever read."""

import json
import re
from datetime import UTC, datetime
from urllib.parse import parse_qs

from agentcompat.common.errors import AgentcompatError
from agentcompat.config.watch import FULL_NAME
from agentcompat.records.event import ForgeEvent

_LONGEST_NAME, _LONGEST_TEXT = 300, 65_536
_SHA = "(?!0+$)([0-9a-f]{40}|[0-9a-f]{64})"  # a deleted branch's is all zeros


class PayloadError(AgentcompatError):
    """A delivery is signed, but is not what a forge sends."""


def parse_event(kind: str, delivery: str, body: bytes) -> ForgeEvent:
    """A field of the wrong form is left out, so what reaches git or an address is always a plain name."""
    if not re.fullmatch(r"\w{1,100}", kind, re.ASCII):
        raise PayloadError("the X-GitHub-Event header must name the event")
    payload = _decoded(body)

    def text(*paths: str, most: int = _LONGEST_NAME) -> str | None:
        found = (_at(payload, path) for path in paths)
        return next((value[:most] for value in found if value and isinstance(value, str)), None)

    def matching(pattern: str, *paths: str) -> str | None:
        return value if (value := text(*paths)) and re.fullmatch(pattern, value) else None

    def number(*paths: str) -> int | None:
        found = (_at(payload, path) for path in paths)
        return next((value for value in found if type(value) is int and 0 < value < 2**63), None)

    action, sha = text("action"), matching(_SHA, "after" if kind == "push" else "pull_request.head.sha")
    if kind == "push":
        deleted = payload.get("deleted") is True or matching("0+", "after")
        action = "deleted" if deleted else "forced" if payload.get("forced") is True else None
    elif kind.startswith("pull_request") and payload.get("review"):
        # Gitea names the event after the review's verdict.
        kind, action = "pull_request_review", text("review.state", "review.type") or action
        action = action and action.removeprefix("pull_request_review_")
    words = ["comment.body", "review.body", "review.content", "head_commit.message"]
    return ForgeEvent(
        delivery=delivery[:_LONGEST_NAME],
        received_at=datetime.now(UTC),
        kind=kind,
        action=action,
        repo=matching(FULL_NAME, "repository.full_name"),
        repo_id=number("repository.id"),
        actor=text("sender.login", "pusher.login", "pusher.name", "comment.user.login"),
        ref=text("ref", "pull_request.head.ref"),
        sha=sha,
        number=number("pull_request.number", "issue.number", "number"),
        text=text(*words, "pull_request.title", "issue.title", most=_LONGEST_TEXT) or "",
    )


def _decoded(body: bytes) -> dict[str, object]:
    try:
        if body.startswith(b"payload="):  # a hook whose content type is a form, which is GitHub's default
            payload = json.loads(parse_qs(body.decode(), max_num_fields=10)["payload"][0])
        else:
            payload = json.loads(body)
    except (ValueError, KeyError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise PayloadError("the body must be a JSON object, or a form whose `payload` is one")
    return payload


def _at(value: object, path: str) -> object:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
