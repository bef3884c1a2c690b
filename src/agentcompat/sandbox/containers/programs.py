"""Get a program of the host's into an image that lacks it, by mounts alone."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from agentcompat.common.cache import locked
from agentcompat.common.errors import InfraError
from agentcompat.sandbox.command import Command, Mount, Program
from agentcompat.sandbox.containers.image import Image
from agentcompat.sandbox.containers.mounts import cached, text_mount
from agentcompat.sandbox.supervisor import START_SECONDS
from agentcompat.sandbox.toolchains import ToolchainSearch, in_system, node_modules_of

HOST_RUNS_IN_IMAGES = sys.platform == "linux"
NODE_IMAGE = "docker.io/library/node:22-slim"
ASIDE = "/opt/agentcompat"
INSTALL_SECONDS = 1800
_INSTALL = """\
set -e
npm install --no-audit --no-fund --no-update-notifier --prefix "$1" "$2"
mkdir -p "$1/copying"
cd "$(dirname "$(command -v node)")/.."
cp -R bin lib "$1/copying"
"""

Runner = Callable[..., str | None]
"""Runs an argv, with a command's other fields, in a container. Gives its error output if it failed."""


@dataclass(frozen=True)
class ImageProgram:
    """How to run a program of the host's inside an image."""

    argv: tuple[str, ...]
    """The words that replace the program's path in the command."""
    mounts: tuple[Mount, ...] = ()
    hidden: tuple[Path, ...] = ()


def host_mount(path: Path) -> Mount:
    """A mount at the host's own path, or under ASIDE if that could cover a part of the image's system."""
    return Mount(path, Path(f"{ASIDE}{path}") if in_system(path) else path)


def program_for_image(program: Program, image: Image, run: Runner) -> ImageProgram:
    # A version manager's shim is not the program, and needs the host's system to find that.
    is_shim = program.path.parent.name == "shims"
    if HOST_RUNS_IN_IMAGES and not is_shim:
        return _with_interpreter(program.path, image, lambda path: _interpreter(path, image, run))
    if program.npm:
        folder = _install_for_linux(program.npm, _version(program.path), run)
        node = ImageProgram((str(folder / "node/bin/node"),), (host_mount(folder / "node"),))
        installed = _npm_program(folder / "node_modules" / program.npm)
        return _with_interpreter(installed, image, lambda path: _first_that_runs(node, path, image, run))
    if _shebang(program.path) and not is_shim:
        return _with_interpreter(program.path, image, lambda path: _from_image(path, image))
    return _from_image(program.path, image)


def with_program(command: Command, mounted: ImageProgram) -> Command:
    """The command with the program's argv and mounts. The command's own mounts take precedence."""
    readable = [mount.target for mount in command.mounts if not mount.writable]
    by_target = {
        mount.target: mount for mount in mounted.mounts if not any(map(mount.target.is_relative_to, readable))
    }
    by_target |= {mount.target: mount for mount in command.mounts}
    return replace(
        command,
        argv=(*mounted.argv, *command.argv[1:]),
        mounts=tuple(by_target.values()),
        hidden=(*command.hidden, *mounted.hidden),
    )


def _with_interpreter(
    path: Path, image: Image, interpreter_for: Callable[[Path], ImageProgram]
) -> ImageProgram:
    real = path.resolve()
    if in_system(path) and in_system(real) and path.name in image.programs and not node_modules_of(real):
        return ImageProgram((path.name,))
    files = _files(path, image)
    if not (words := _shebang(real)):
        return files
    interpreter = interpreter_for(Path(shutil.which(words[0]) or words[0]))
    return ImageProgram(
        (*interpreter.argv, *words[1:], *files.argv),
        interpreter.mounts + files.mounts,
        interpreter.hidden + files.hidden,
    )


def _interpreter(path: Path, image: Image, run: Runner) -> ImageProgram:
    """Prefer the host's Node or virtual environment if it runs in the image, since the project's may not suit the
    agent.
    """
    is_usable = path.is_file() and path.parent.name != "shims"
    if not is_usable or (path.name in image.programs and path.name != "node" and in_system(path)):
        return _from_image(path, image)
    return _first_that_runs(_files(path, image), path, image, run)


def _first_that_runs(ours: ImageProgram, path: Path, image: Image, run: Runner) -> ImageProgram:
    complaint = run((*ours.argv, "--version"), image=image.name, mounts=ours.mounts)
    return ours if complaint is None else _from_image(path, image, f" ({complaint})")


def _from_image(path: Path, image: Image, complaint: str = "") -> ImageProgram:
    if path.name in image.programs:
        return ImageProgram((path.name,))
    raise InfraError(
        "not_installed",
        f"The image {image.name!r} has no {path.name}, and this machine's cannot run in it{complaint}. "
        f"Choose an `image` that has {path.name}.",
    )


def _files(path: Path, image: Image) -> ImageProgram:
    """The program's own files, and the libraries that the image lacks."""
    real = path.resolve()
    search = ToolchainSearch()
    search.add_program(path)
    own = node_modules_of(real) or real
    mounts = [host_mount(own), *(host_mount(Path(needed)) for needed in sorted(search.needs.paths))]
    inside, binaries = mounts[0].target / real.relative_to(own), [real]
    if real.name.startswith("python") and (standard := real.parent.parent / "lib" / real.name).is_dir():
        mounts.append(host_mount(standard))
        binaries += standard.glob("lib-dynload/*.so")
        if (path.parent.parent / "pyvenv.cfg").is_file():
            inside, environment = _environment(path.parent.parent, real, search.needs.links)
            mounts += environment
    outermost = [
        mount
        for mount in dict.fromkeys(mounts)
        if not any(other.target in mount.target.parents for other in mounts)
    ]
    libraries = _missing_libraries(binaries, image, outermost)
    return ImageProgram((str(inside),), (*outermost, *libraries), tuple(map(Path, search.needs.credentials)))


def _environment(venv: Path, python: Path, links: dict[str, str]) -> tuple[Path, list[Mount]]:
    """The path of its Python inside, and the mounts."""
    if not in_system(python):
        folders = [Mount(Path(to), Path(link)) for link, to in links.items() if Path(to).is_dir()]
        return venv / "bin/python", folders
    # Its links to the host's system would lead nowhere, so it is put together anew.
    stand_in = Path(f"{ASIDE}/environments{venv}")
    return stand_in / "bin/python", [
        Mount(python, stand_in / "bin/python"),
        Mount(venv / "lib", stand_in / "lib"),
        text_mount(f"home = {host_mount(python.parent).target}\n", stand_in / "pyvenv.cfg"),
    ]


def _missing_libraries(binaries: list[Path], image: Image, mounts: list[Mount]) -> list[Mount]:
    if not (HOST_RUNS_IN_IMAGES and shutil.which("ldd")):
        return []
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    needed = dict(re.findall(r"^\s*([^/\s]+) => (/.+) \(0x", listing, re.MULTILINE))
    return [
        Mount(Path(path), Path("/usr/lib", name))
        for name, path in needed.items()
        if name not in image.libraries and not any(Path(path).is_relative_to(each.target) for each in mounts)
    ]


def _shebang(script: Path) -> list[str]:
    """The interpreter and its arguments, without `env`."""
    if not os.access(script, os.R_OK):
        return []
    with script.open("rb") as file:
        line = file.readline(512)
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    if words and Path(words[0]).name == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    return words


def _version(program: Path) -> str:
    """The version of the host's copy, from its npm package or else from --version."""
    for folder in program.resolve().parents:
        if folder.parent.name == "node_modules" or folder.parent.name.startswith("@"):
            return str(json.loads((folder / "package.json").read_bytes())["version"])
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run(
            [program, "--version"],
            cwd=Path.home(),  # a version manager would read the repository's config
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=START_SECONDS,
        ).stdout
        if number := re.search(rb"\d+\.\d+\.\d+(-[\w.]*\w)?", said):
            return number[0].decode()
    raise InfraError(
        "not_installed",
        f"`{program} --version` gives no version, so the same one cannot be installed for Linux; reinstall it.",
    )


def _npm_program(package: Path) -> Path:
    programs = json.loads((package / "package.json").read_bytes())["bin"]
    return package / (programs if isinstance(programs, str) else next(iter(programs.values())))


def _install_for_linux(package: str, version: str, run: Runner) -> Path:
    folder = cached(package, version, NODE_IMAGE)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder.with_suffix(".lock")):
        if not (folder / "node").exists():
            complaint = run(
                ("/bin/sh", "-c", _INSTALL, "sh", str(folder), f"{package}@{version}"),
                image=NODE_IMAGE,
                mounts=(Mount(folder, folder, writable=True),),
                env={
                    name: value for name, value in os.environ.items() if name.lower() == "npm_config_registry"
                },
                network="open",
            )
            if complaint is not None:
                raise InfraError("not_installed", f"{package} could not be installed for Linux: {complaint}")
            (folder / "copying").rename(folder / "node")
    return folder
