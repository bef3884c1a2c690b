"""Find an agent's program on the host, and what must go into the sandbox with it."""

import os
import re
import shutil
from pathlib import Path

from agentcompat.agents.adapter import Adapter
from agentcompat.agents.launch import Executable
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.config.agent import Agent
from agentcompat.sandbox.command import Program

_INTERPRETER = re.compile(r"(python|pypy|node|bun|ruby|perl|php|bash|dash|zsh|sh)[\d.]*")


def find_program(adapter: Adapter) -> Executable:
    agent = adapter.agent
    name, *arguments = agent.settings.command or (agent.settings.program or adapter.program,)
    path = _locate(name, agent.folder, beside_first=bool(agent.settings.program))
    if path is None:
        raise InfraError("not_installed", f"agent {agent.name!r}: {_why_missing(name, adapter)}")
    script = None
    if path == _host_path(f"./{name}", agent.folder) and not _INTERPRETER.fullmatch(path.name):
        path = path.resolve()  # the workspace may cover a link. An interpreter's own link selects its venv.
    if _INTERPRETER.fullmatch(path.name) and (index := _script_index(arguments, agent.folder)) is not None:
        script = (agent.folder / arguments[index]).resolve()
        arguments[index] = str(script)
    programs = (Program(path, adapter.npm_package), *map(Program, _shebang(path, agent)))
    return Executable((str(path), *arguments), programs, script)


def mounted_paths(agent: Agent) -> list[Path]:
    paths = [_host_path(written, agent.folder) for written in agent.settings.mounts]
    for path in paths:
        if not path.exists():
            raise ConfigError(f"agent {agent.name!r}: the mount {path} does not exist; correct `mounts`")
    return paths


def _host_path(written: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder.absolute() / os.path.expanduser(written)))  # noqa: PTH111


def _locate(name: str, folder: Path, *, beside_first: bool) -> Path | None:
    beside = str(_host_path(name, folder))
    places = [beside] if "/" in name else [beside, name] if beside_first else [name, beside]
    found = next(filter(None, map(shutil.which, places)), None)
    return Path(found).absolute() if found else None


def _why_missing(name: str, adapter: Adapter) -> str:
    path = _host_path(name, adapter.agent.folder)
    if path.is_file():
        return f"{path} is not executable; run `chmod +x {path}`"
    if "/" in name:
        return f"there is no program at {path}; correct the path, which is relative to the contract"
    if adapter.settings.command:
        return f"{name!r} is not on PATH; install it. `command` is a list of words, not a shell line"
    how = f" with `npm install -g {adapter.npm_package}`" if adapter.npm_package else ""
    return f"{name} is not installed (not on PATH); install it{how}, or give its path as `program`"


def _script_index(arguments: list[str], folder: Path) -> int | None:
    """Which argument is the interpreter's script.

    Only that is relative to the contract: others may name workspace files.
    """
    for index, argument in enumerate(arguments):
        if argument == "-m":
            return None
        if not argument.startswith("-"):
            return index if os.path.isfile(folder / argument) else None  # noqa: PTH113
    return None


def _shebang(script: Path, agent: Agent) -> list[Path]:
    try:
        with script.open("rb") as stream:
            line = stream.readline(512)
    except PermissionError:  # a binary may be executable and not readable
        return []
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    if not words:
        return []
    if line.endswith(b"\r\n"):
        raise InfraError(
            "not_installed", f"agent {agent.name!r}: {script} has CRLF line ends; save it with LF"
        )
    if not (found := shutil.which(words[0])):
        raise InfraError("not_installed", f"agent {agent.name!r}: {script} needs {words[0]}; install that")
    return [Path(found).absolute()]
