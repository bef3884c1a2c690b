"""Stand in for the containers that CI starts beside its tests, with servers that run in the sandbox."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from agentcompat.config.settings import Service
from agentcompat.ecosystems.project import Folder

_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_REFERENCE = re.compile(r"\$\{(\w+)(?::?-([^}]*)|:?\?[^}]*)?\}")
# Debian keeps the server's programs off PATH.
_POSTGRES_PATH = 'PATH="$PATH:$(pg_config --bindir)"'


@dataclass(frozen=True)
class ServiceContainer:
    host: str
    """Its name on CI's network."""
    program: str
    """The image's name, without registry or tag."""
    env: Mapping[str, str]
    port: str
    """The host port that it is published on, if any."""

    @property
    def service(self) -> Service | None:
        """None for a server that has no stand-in."""
        if self.program in ("postgres", "postgis", "pgvector"):
            return self._postgres()
        if self.program in ("redis", "valkey"):
            port = self.port or "6379"
            return Service(
                command=f"{self.program}-server --port {port} --dir /tmp",
                ready=f"{self.program}-cli -p {port} ping",
            )
        return None

    def _postgres(self) -> Service:
        """It accepts any password, since only the command's own loopback reaches it."""
        port, user = self.port or "5432", self.env.get("POSTGRES_USER") or "postgres"
        database = self.env.get("POSTGRES_DB") or user
        login = f"-h localhost -p {port} -U {shlex.quote(user)}"
        lines = [
            f"export {_POSTGRES_PATH}",
            f"initdb -D /tmp/postgres -U {shlex.quote(user)} -A trust -E UTF8 --no-sync",
            f"pg_ctl -D /tmp/postgres -o '-k /tmp -p {port} -F' -w start",
            *([f"createdb {login} -- {shlex.quote(database)}"] if database != "postgres" else []),
        ]
        return Service(command=" && ".join(lines), ready=f"psql {login} -d {shlex.quote(database)} -c ';'")


def container_from(host: str, image: str, env: Mapping[str, str], ports: Sequence[str]) -> ServiceContainer:
    published = (found[1] for port in ports if (found := re.search(r"(\d+):\d+(/tcp)?$", port)))
    known = {name: value for name, value in env.items() if "$" not in value}
    return ServiceContainer(host, re.split("[:@]", image.rpartition("/")[2])[0], known, next(published, ""))


def composed(folder: Folder, words: Sequence[str]) -> Iterator[ServiceContainer]:
    """What `docker compose up`, given as these words, starts."""
    if "up" not in words or not (words[0] == "docker-compose" or tuple(words[:2]) == ("docker", "compose")):
        return
    named = [name for option, name in pairwise(words) if option in ("-f", "--file")]
    usual = [name for name in _COMPOSE_FILES if name in folder][:1]
    files = [
        folder.yaml(name) for name in named or usual + [name.replace(".", ".override.") for name in usual]
    ]
    dotenv: dict[str, str] = dict(re.findall(r"""(?m)^(\w+)=["']?([^"'\r\n]*)""", folder.text(".env")))

    def filled(text: str) -> str:
        return _REFERENCE.sub(lambda found: dotenv.get(found[1]) or found[2] or "", text)

    every = list(dict.fromkeys(name for file in files for name in file["services"].fields))
    for name in [name for name in every if name in words[words.index("up") :]] or every:
        parts = [file["services"][name] for file in files]
        env: dict[str, str] = {}
        for table in (part["environment"] for part in parts):
            pairs = [f"{key}={table[key].text}" for key in table.fields] or [
                each.text for each in table.children
            ]
            env |= {key: filled(value) for key, _, value in (pair.partition("=") for pair in pairs)}
        ports = [filled(port.text) for part in parts for port in part["ports"].children]
        if images := [filled(part["image"].text) for part in parts if part["image"].text]:
            yield container_from(name, images[-1], env, ports)


def on_loopback(value: str, containers: Sequence[ServiceContainer], *, is_host: bool) -> str:
    """A variable's value, with the containers' names replaced. `is_host`: it may be a bare host name."""
    for host in (container.host for container in containers):
        if is_host and value == host:
            return "localhost"
        value = re.sub(rf"(://(?:[^/@]*@)?){re.escape(host)}(?=(:\d+)?(/|$))", r"\1localhost", value)
    return value
