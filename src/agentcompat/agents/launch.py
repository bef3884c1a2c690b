"""What is started for an attempt: the agent's program, its options and its MCP servers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agentcompat.sandbox.command import Program
from agentcompat.sandbox.toolchains import node_modules_of


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What an adapter needs for its program. The contract's settings for the agent override this."""

    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    home_files: Mapping[str, bytes] = field(default_factory=dict)
    """Written into the fresh home, by relative path."""
    hosts: tuple[str, ...] = ()
    """The provider's hosts. A `base_url` replaces them in the allowlist."""
    base_url: str | None = None
    """A gateway that the machine's own settings name. It takes the place of `hosts` too."""
    unneeded_hosts: tuple[str, ...] = ()
    """Patterns for hosts that the program tries but does not need. Their refusal is not reported."""
    secrets: tuple[str, ...] = ()
    subscription: bool = False
    reports_progress: bool = False
    """The program streams the model's replies, so no output means that the model has not answered."""


@dataclass(frozen=True)
class Executable:
    argv: tuple[str, ...]
    """The program's path, and what `command` puts after it."""
    programs: tuple[Program, ...]
    """The program and its interpreter, which the sandbox mounts."""
    script: Path | None = None

    def paths_to_mount(self, workspace_root: Path) -> list[Path]:
        """What the sandbox does not mount by itself: a script, and programs that lie inside the checkout."""
        covered = [program.path for program in self.programs if workspace_root in program.path.parents]
        return [path for file in (*covered, self.script) if file for path in _package(file)]


def _package(file: Path) -> list[Path]:
    if packages := node_modules_of(file):
        return [packages]
    environment = file.parent.parent
    if file.parent.name != "bin" or not (environment / "pyvenv.cfg").is_file():
        return [file]
    # After `python -m venv .`, the rest of the folder is the user's own checkout.
    is_checkout = (environment / ".git").exists()
    return [file, environment / "lib", environment / "pyvenv.cfg"] if is_checkout else [environment]


_NO_PROGRAM = Executable((), ())


@dataclass(frozen=True, kw_only=True)
class ResolvedMcpServer:
    """An MCP server with its variables filled in, and the contract's own files at their absolute paths."""

    name: str
    argv: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    program: Executable = _NO_PROGRAM
    """What the sandbox must bring in for it."""
