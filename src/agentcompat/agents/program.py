"""Find an agent's program on the host, and the least that a sandbox must show for it to run."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentcompat.agents.adapter import Adapter
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.config.agent import Agent

_INTERPRETER = re.compile(r"(python|pypy|node|bun|ruby|perl|php|bash|dash|zsh|sh)[\d.]*")
_INLINE_CODE = re.compile(r"-[a-zA-Z]*[cem]|--eval")


@dataclass(frozen=True)
class Program:
    argv: tuple[str, ...]
    """The program's path, and what `command` puts after it."""
    paths: tuple[Path, ...]
    """What must be there to read: its package or its one file, and its interpreter's."""
    interpreters: tuple[Path, ...]


def find_program(adapter: Adapter) -> Program:
    agent = adapter.agent
    name, *arguments = agent.settings.command or (agent.settings.program or adapter.program,)
    path = _locate(name, agent.folder, beside_first=bool(agent.settings.program))
    if path is None:
        raise InfraError("not_installed", f"agent {agent.name!r}: {_why_missing(name, adapter)}")
    paths, interpreters = [], []
    if _INTERPRETER.fullmatch(path.name):
        interpreters.append(path)
        if (index := _script_index(arguments, agent.folder)) is not None:
            script = (agent.folder / arguments[index]).resolve()
            arguments[index] = str(script)
            paths += _package(script)
    else:
        # A link's own folder may be out of sight. An interpreter keeps its link, which selects its venv.
        path = path if _is_multicall(path) else path.resolve()
        paths += _package(path)
        interpreters += _shebang(path, agent)
    for interpreter in interpreters:
        paths += _installation(interpreter)
    return Program((str(path), *arguments), tuple(dict.fromkeys(paths)), tuple(interpreters))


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
    """Only an interpreter's script is a path of the contract's. Other arguments may name workspace files."""
    for index, argument in enumerate(arguments):
        if _INLINE_CODE.fullmatch(argument):
            return None
        if not argument.startswith("-"):
            return index if os.path.isfile(folder / argument) else None  # noqa: PTH113
    return None


def _is_multicall(path: Path) -> bool:
    """Links to these programs choose what runs by their own name."""
    return path.resolve().name in ("busybox", "coreutils", "mise", "volta-shim", "snap")


def _package(file: Path) -> list[Path]:
    # The outermost, because npm and pnpm keep a package's dependencies beside it.
    for folder in reversed(file.parents):
        if folder.name == "node_modules":
            return [folder]
    return [file.parent.parent] if (file.parent.parent / "pyvenv.cfg").is_file() else [file]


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


def _installation(interpreter: Path) -> Iterator[Path]:
    """The interpreter with its libraries, but never a folder as wide as the user's home or ~/.local."""
    real = interpreter.resolve()
    venv = interpreter.parent.parent
    if (venv / "pyvenv.cfg").is_file():
        yield venv
        if (venv / "bin/python").is_symlink():  # uv links to its Python through a second link
            yield Path(os.path.normpath(venv / "bin" / (venv / "bin/python").readlink()))
    else:
        yield interpreter
    yield real
    if real.name.startswith(("python", "pypy")):
        for libraries in ("python3*", "pypy3*", "libpython3*"):
            yield from real.parent.parent.glob(f"lib/{libraries}")
