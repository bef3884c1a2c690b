"""`max_increase`: how much more than the baseline a candidate may use."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

from agentcompat.config.model import Model

_PERCENTAGE = r"^\s*\+?(\d{1,9}(?:\.\d+)?)\s*%\s*$"


def _share(written: object) -> float:
    # A bare number is refused, since 2 could mean 2%, 200% or two dollars.
    if not (found := re.match(_PERCENTAGE, str(written))):
        raise ValueError("should be a percentage from 0% up; write it with its sign, such as 20%")
    return float(found[1]) / 100


Increase = Annotated[
    float, BeforeValidator(_share), WithJsonSchema({"type": "string", "pattern": _PERCENTAGE})
]


class MaxIncrease(Model):
    cost_usd: Increase | None = Field(None, description="In cost, such as `20%`.")
    seconds: Increase | None = Field(None, description="In the agent's time.")
    output_tokens: Increase | None = Field(None, description="In tokens written.")
    tool_calls: Increase | None = Field(None, description="In tool calls.")
    changed_lines: Increase | None = Field(None, description="In the patch's size.")

    def by_metric(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)
