"""Give an agent a developer's shell: the project's environment active, and the tools of `setup` on PATH."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from agentcompat.common.files import File
from agentcompat.ecosystems.host import hosts
from agentcompat.git.disk import read_from_disk, write_to_disk
from agentcompat.sandbox.command import Program

_IN_HOME = ("*/bin", ".*/bin", *(folder for host in hosts().values() for folder in host.tools_in_home))


def tool_folders(home: Path) -> list[Path]:
    """The folders of programs that `setup` made, relative to the home."""
    found = (folder for pattern in _IN_HOME for folder in sorted(home.glob(pattern)) if folder.is_dir())
    return list(dict.fromkeys(folder.relative_to(home) for folder in found))


def with_own_interpreter(argv: tuple[str, ...], programs: Sequence[Program]) -> tuple[str, ...]:
    """An agent that starts with `#!/usr/bin/env node` must not get the project's Node, which may be too old."""
    if argv[0] != str(programs[0].path) or len(programs) < 2:
        return argv
    with programs[0].path.open("rb") as script:
        words = os.fsdecode(script.readline(512)[2:]).split()
    interpreter = programs[1].path
    if interpreter.name not in words[1:]:
        return argv
    return (*(str(interpreter) if word == interpreter.name else word for word in words), *argv)


def keep_in_login_shells(home: Path, folders: Sequence[Path | str]) -> None:
    """Some agents run commands in a login shell, where the system's profile resets PATH."""
    line = os.fsencode(f"\nexport PATH={shlex.quote(':'.join(map(str, folders)))}:$PATH\n")
    before = read_from_disk(home, [".profile"])[".profile"]
    written = before.content if before and not (home / ".profile").is_symlink() else b""
    if line not in written:
        write_to_disk(home, ".profile", File(written + line))
