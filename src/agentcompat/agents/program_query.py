"""Run an agent's program with --version or --help, with no workspace, key or network."""

from dataclasses import dataclass
from pathlib import Path

from agentcompat.agents.launch import Executable
from agentcompat.common.files import cache_folder
from agentcompat.common.logs import tail
from agentcompat.common.temporary import temporary_folder
from agentcompat.sandbox.command import Command, Mount, Sandbox


@dataclass(frozen=True)
class ProgramOutput:
    exit_code: int | None
    stdout: str
    stderr: str


def query_program(
    program: Executable,
    arguments: tuple[str, ...],
    sandbox: Sandbox,
    *,
    timeout: float,
    image: str | None,
    mounts: tuple[Mount, ...],
    hidden: tuple[Path, ...] = (),
) -> ProgramOutput:
    # Not in $TMPDIR, which Colima does not share with its containers.
    cache_folder().mkdir(parents=True, exist_ok=True)
    with temporary_folder(cache_folder()) as folder:
        (home := folder / "home").mkdir()
        command = Command(
            argv=(*program.argv, *arguments),
            cwd=home,
            stdout=folder / "stdout",
            stderr=folder / "stderr",
            timeout=timeout,
            env={"HOME": str(home)},
            mounts=(*mounts, Mount(home, home, writable=True)),
            programs=program.programs,
            hidden=hidden,
            image=image,
        )
        return ProgramOutput(sandbox.run(command).exit_code, tail(command.stdout), tail(command.stderr))
