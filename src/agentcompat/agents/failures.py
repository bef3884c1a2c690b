"""Decide whose fault a failure is. Pass in only a CLI's own error reports, never the model's words.

Before the model has spoken, every failure is the machine's, except an oversized prompt. After that, a failed
request to the provider is the machine's, unless the provider understood it and refused it. The rest is the
agent's. The patterns below pick the cause, which decides whether to retry, wait or stop.
"""

import re
from dataclasses import dataclass, replace

from agentcompat.common.errors import Cause

NO_STATUS = 0
"""Stands for the HTTP status of a request that failed without one, such as over a broken connection."""
BAD_REQUEST = 400
TOO_LARGE = 413
_REFUSED = (BAD_REQUEST, 422)

_STATUS = re.compile(r"""(?:status|code|API Error|HTTP|rejected)[\s:="'\\(]*([45]\d\d)\b""", re.IGNORECASE)
_QUOTA = re.compile(
    r"insufficient.quota|exceeded your current quota|quota exceeded\. check|usage.limit|credit balance"
    r"|hit your [\w ]{0,20}limit|(daily|weekly|monthly) [\w ]{0,20}(quota|limit)|PerDay|out of credits"
    r"|limit for overages",
    re.IGNORECASE,
)
_AUTH = re.compile(
    r"unauthori[sz]ed|authentication|failed to authenticate|not logged in|please (run /)?log ?in"
    r"|(invalid|incorrect|missing|expired).(x-)?(api.?key|auth|credential|token|grant)"
    r"|api.?key (is )?(not valid|invalid|missing|expired)|missing environment variable"
    r"|token (has |is |included in the request is )?(expired|invalid|could not be refreshed)",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(r"rate.?limit|too many requests|resource.exhausted|throttl", re.IGNORECASE)
# No provider has a status of its own for this.
_OVERSIZED = re.compile(
    r"(prompt|input|request)( is)?.too.(long|large)|context.?(window|length|limit|overflow)"
    r"|exceeds the (maximum|limit)|max_output_tokens",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Failure:
    message: str
    cause: Cause | None = None
    """None where the agent itself is to blame."""
    quota_exhausted: bool = False
    oversized: bool = False

    def before_the_model_spoke(self, cause: Cause) -> "Failure":
        """The agent has done nothing yet, so it is not to blame. `cause` is used if the failure has none."""
        return self if self.cause or self.oversized else replace(self, cause=cause)


def classify(message: str, status: object = None) -> Failure:
    """What an error means once the model has spoken. A `status` says that a request to the provider failed."""
    if not (isinstance(status, int) and status) and (found := _STATUS.search(message)):
        status = int(found[1])
    if status == 401:
        return Failure(message, "auth")
    # Google words its limits per minute like a spent quota, and says when to retry.
    if status == 402 or (_QUOTA.search(message) and not re.search(r"PerMinute|retry in", message)):
        return Failure(message, "rate_limit", quota_exhausted=True)
    if status == 429 or (not status and _RATE_LIMIT.search(message)):
        return Failure(message, "rate_limit")
    if status == TOO_LARGE or _OVERSIZED.search(message):
        return Failure(message, oversized=True)
    if status == 403 or (status in (None, NO_STATUS, *_REFUSED) and _AUTH.search(message)):
        return Failure(message, "auth")
    return Failure(message, "provider" if isinstance(status, int) and status not in _REFUSED else None)
