"""The repositories that a contract lists for the webhook receiver."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from agentcompat.config.model import Model, Name

FULL_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}/[A-Za-z0-9_.-]{1,100}"


def _full_name(name: str) -> str:
    if not re.fullmatch(FULL_NAME, name):
        raise ValueError(f"{name!r} is not a repository's name on the forge; write it like acme/shop")
    return name


class Watch(Model):
    repo: Annotated[str, AfterValidator(_full_name)] = Field(description="`OWNER/NAME` on the forge.")
    task: Name | None = Field(
        None, description="The task to judge by. Default: only the contract's rules and commands."
    )


def _by_name(written: object) -> object:
    return {"repo": written} if isinstance(written, str) else written


WatchOrName = Annotated[Watch, BeforeValidator(_by_name)]
