"""The interface of every sandbox: a command to run, and its result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Literal, Protocol

from agentcompat.common.errors import InfraError
from agentcompat.config.settings import Limits, Service
from agentcompat.records.attempt import MachineFault
from agentcompat.records.verdict import CommandResult, Purpose

LimitHit = Literal["memory", "processes"]


class ServiceError(InfraError):
    """The sandbox worked, but a service did not become ready in it."""


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False


@dataclass(frozen=True)
class Program:
    """A program on the host that must run inside, with whatever it needs."""

    path: Path
    npm: str | None = None
    """The package that holds it, for when the host's own build cannot run in an image."""


@dataclass(frozen=True)
class Allowlist:
    """The only places that a command may reach."""

    hosts: tuple[str, ...] = ()
    """Each `name`, `*.name` or `name:port`."""
    urls: tuple[str, ...] = ()
    """Reachable as written, even on the host's loopback."""
    public: bool = False
    """Also ports 80 and 443 of the public internet, but nothing of the host's own networks."""
    for_setup: bool = False
    """The command runs installers, and `setup_allow_hosts` is what lets a further host in."""


@dataclass(frozen=True, kw_only=True)
class Command:
    argv: tuple[str, ...]
    cwd: Path
    """As seen from inside."""
    stdout: Path
    stderr: Path
    timeout: float
    """Counted from when the services are ready."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the sandbox's few default variables. No host variable is inherited."""
    path_first: tuple[Path, ...] = ()
    """Put in front of PATH, which is the host's or the image's unless `env` sets it."""
    programs: tuple[Program, ...] = ()
    """`argv` may start with the path of one."""
    mounts: tuple[Mount, ...] = ()
    """In addition to the system and the toolchains on PATH, which are always readable."""
    hidden: tuple[Path, ...] = ()
    """Host paths that stay out of sight even where a read-only mount or a toolchain holds them."""
    network: Allowlist | Literal["none", "open"] = "none"
    services: tuple[Service, ...] = ()
    limits: Limits | None = None
    image: str | None = None
    stdin: bytes = b""
    secrets: tuple[str, ...] = ()
    """Masked before any output reaches the disk."""
    watch: Callable[[bytes], bool] | None = None
    """Sees each line of standard output, secrets masked, also past the cap. True ends the command."""
    converse: Callable[[IO[bytes], IO[bytes]], None] | None = None
    """Given the command's standard input and output, in place of `stdin`. Returning ends the command."""
    paid: bool = False
    """Its work costs money, so a stop or a full disk is returned in `machine_fault` rather than raised."""

    @property
    def services_log(self) -> Path:
        return self.stderr.with_name(f"{self.stderr.name}.services")


@dataclass(frozen=True, kw_only=True)
class Finished:
    """The result of a command. Nothing that it started is still running."""

    exit_code: int | None
    """None where we ended it; 128 + n after signal n; 127 where the program is missing."""
    timed_out: bool
    started_at: datetime
    finished_at: datetime
    """Excludes any time for which we were suspended."""
    output_cut: bool = False
    refused_hosts: tuple[str, ...] = ()
    public_hosts: tuple[str, ...] = ()
    """Each `name:port` that it reached only because the allowlist is `public`."""
    limit_hit: LimitHit | None = None
    machine_fault: MachineFault | None = None
    """Only for a command that is `paid`."""

    def recorded(self, command: str, purpose: Purpose, stdout: Path, stderr: Path) -> CommandResult:
        return CommandResult(
            command=command,
            purpose=purpose,
            exit_code=self.exit_code,
            timed_out=self.timed_out,
            limit_hit=self.limit_hit,
            refused_hosts=self.refused_hosts,
            seconds=(self.finished_at - self.started_at).total_seconds(),
            stdout=stdout,
            stderr=stderr,
        )


class Sandbox(Protocol):
    """One instance serves all the threads of a run."""

    @property
    def name(self) -> Literal["bubblewrap", "container", "none"]: ...

    def probe(self, image: str | None = None) -> str | None:
        """Raise `InfraError`, with the fix, unless commands can run. Gives the image's digest, if any."""

    def run(self, command: Command) -> Finished:
        """Raises `CancelledError` after `stop`, and `InfraError` when the command had no fair chance.

        That is when the sandbox or a service cannot start, when a disk that the command writes to is
        full, and when the command fails after we were suspended.
        """

    def stop(self) -> None:
        """End every running command, and refuse new ones."""
