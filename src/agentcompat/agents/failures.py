"""Tell an agent's own failure from its provider's. Only a CLI's own error reports may be given to this."""

import re
from dataclasses import dataclass

from agentcompat.common.errors import Cause

_STATUS = re.compile(r"""(?:status|code|API Error|HTTP|rejected)[\s:="'\\(]*([45]\d\d)\b""", re.IGNORECASE)
_QUOTA = re.compile(
    r"insufficient.quota|exceeded your current quota|quota exceeded\. check|usage.limit|credit balance"
    r"|hit your [\w ]{0,20}limit|(daily|weekly|monthly) [\w ]{0,20}(quota|limit)|PerDay|out of credits",
    re.IGNORECASE,
)
_AUTH = re.compile(
    r"unauthori[sz]ed|authentication|failed to authenticate|not logged in|please (run /)?log ?in"
    r"|(invalid|incorrect|missing|expired).(x-)?(api.?key|auth|credential|token|grant)"
    r"|api.?key (is )?(not valid|invalid|missing|expired)|missing environment variable"
    r"|token (has |is )?(expired|invalid|could not be refreshed)",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(r"rate.?limit|too many requests|resource.exhausted|throttl", re.IGNORECASE)
_OUTAGE = re.compile(
    r"overloaded|high demand|at capacity|service ?unavailable|internal ?server ?error|bad ?gateway"
    r"|stream disconnected|error sending request|waiting for network|(unable to|cannot|could not) connect"
    r"|connection ?(error|failed|refused|reset)|ECONN|ENOTFOUND|ETIMEDOUT|request timed out"
    r"|dispatch failure|fetch failed|APIError",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Failure:
    message: str
    cause: Cause | None = None
    """None where the agent itself is to blame."""
    quota_exhausted: bool = False


def classify(message: str, status: object = None) -> Failure:
    """What an error means, by its HTTP status where there is one and otherwise by its words."""
    if not isinstance(status, int):
        found = _STATUS.search(message)
        status = int(found[1]) if found else 0
    if status == 401:
        return Failure(message, "auth")
    # Google words its limits per minute like a spent quota, and says when to retry.
    if status == 402 or (_QUOTA.search(message) and not re.search(r"PerMinute|retry in", message)):
        return Failure(message, "rate_limit", quota_exhausted=True)
    if status == 429:
        return Failure(message, "rate_limit")
    if status >= 500 or status in (404, 408):
        return Failure(message, "provider")
    if status == 403 or _AUTH.search(message):
        return Failure(message, "auth")
    if status:  # a request that the provider understood and refused, such as one that outgrew the context
        return Failure(message)
    if _RATE_LIMIT.search(message):
        return Failure(message, "rate_limit")
    return Failure(message, "provider" if _OUTAGE.search(message) else None)
