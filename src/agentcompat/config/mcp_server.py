"""An MCP server that a contract gives to an agent."""

import re
import shlex
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agentcompat.config.addresses import HttpUrl
from agentcompat.config.model import Filled, Model, Variable

VARIABLE_REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")


def _words(written: object) -> object:
    return shlex.split(written) if isinstance(written, str) else written


class McpServer(Model):
    """An entry of a `.mcp.json` can be pasted here. `${NAME}` stands for one of the agent's variables."""

    command: Annotated[tuple[Filled, ...], BeforeValidator(_words)] = Field((), description="A local server.")
    args: tuple[str, ...] = Field((), description="Added to `command`.")
    env: dict[Variable, str] = Field({}, description="Variables for `command`.")
    url: HttpUrl | None = Field(None, description="A server that speaks streamable HTTP.")
    headers: dict[Filled, str] = Field({}, description="Sent to `url`.")
    type: Literal["stdio", "http"] | None = Field(None, description="Accepted, and not needed.")

    @model_validator(mode="after")
    def _local_or_remote(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either a `command` or a `url`")
        if (self.url and (self.args or self.env)) or (self.command and self.headers):
            raise ValueError(
                "mixes two kinds of server: `args` and `env` go with `command`, `headers` with `url`"
            )
        if "$" in urlsplit(self.url or "").netloc:
            raise ValueError("has a variable for its host, which the sandbox must know; write the host out")
        return self

    @property
    def variables(self) -> list[str]:
        texts = (*self.command, *self.args, *self.env.values(), self.url or "", *self.headers.values())
        return [name for text in texts for name in VARIABLE_REFERENCE.findall(text)]


def _short_form(written: object) -> object:
    if isinstance(written, str) and re.match(r"https?://", written):
        return {"url": written}
    return {"command": written} if isinstance(written, str | list) else written


def _server_name(name: str) -> str:
    # The CLIs build tool names from it, and each alters or drops any other character in its own way.
    if not re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name) or len(name) > 32:
        raise ValueError(
            f"{name!r} cannot name a server; use up to 32 letters and digits, with - or _ between"
        )
    return name


McpServers = dict[
    Annotated[str, AfterValidator(_server_name)], Annotated[McpServer, BeforeValidator(_short_form)]
]
