"""Get a program of the host's into an image that lacks it, by mounts alone."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.files import cache_folder
from agentcompat.sandbox.command import Command, Mount, Program
from agentcompat.sandbox.containers.image import Image
from agentcompat.sandbox.toolchains import Search, in_system, node_modules_of

HOST_RUNS_IN_IMAGES = sys.platform == "linux"
NODE_IMAGE = "docker.io/library/node:22-slim"
INSTALL_SECONDS = 1800

Runner = Callable[..., str | None]
"""Runs an argv, with a command's other fields, in a container. Gives its complaint if it failed."""


@dataclass(frozen=True)
class Carried:
    argv: tuple[str, ...]
    """In place of the program's path."""
    mounts: tuple[Mount, ...] = ()


def aside(path: Path) -> Mount:
    """At the host's path, unless that could cover a part of the image's own system."""
    return Mount(path, Path(f"/opt/agentcompat{path}") if in_system(path) else path)


def carry(program: Program, image: Image, run: Runner) -> Carried:
    if HOST_RUNS_IN_IMAGES:
        return _carry(program.path, image, lambda path: _interpreter(path, image, run))
    real = program.path.resolve()
    if program.npm:
        folder = _install_for_linux(program.npm, _version(real), run)
        node = Carried((str(folder / "node"),), (Mount(folder / "node", folder / "node"),))
        return _carry(_npm_program(folder / "node_modules" / program.npm), image, lambda _: node)
    if _shebang(real):
        return _carry(real, image, lambda path: _from_image(path, image))
    return _from_image(program.path, image)


def with_programs(
    command: Command, carried: dict[Program, Carried]
) -> tuple[tuple[str, ...], tuple[Mount, ...]]:
    """The command's argv and mounts inside."""
    first = next((carried[each].argv for each in command.programs if str(each.path) == command.argv[0]), None)
    mounts = [mount for program in command.programs for mount in carried[program].mounts]
    # One mount for each target, the command's own first, and none that would put a file in its workspace.
    by_target = {
        mount.target: mount
        for mount in mounts
        if not any(mount.target.is_relative_to(own.target) and not own.writable for own in command.mounts)
    }
    by_target |= {mount.target: mount for mount in command.mounts}
    return (*(first or command.argv[:1]), *command.argv[1:]), tuple(by_target.values())


def _carry(path: Path, image: Image, interpreter_for: Callable[[Path], Carried]) -> Carried:
    real = path.resolve()
    if in_system(real) and path.name in image.programs and not node_modules_of(real) and in_system(path):
        return Carried((path.name,))
    files = _files(path, image)
    if not (words := _shebang(real)):
        return files
    interpreter = interpreter_for(Path(shutil.which(words[0]) or words[0]))
    return Carried((*interpreter.argv, *words[1:], *files.argv), (*interpreter.mounts, *files.mounts))


def _interpreter(path: Path, image: Image, run: Runner) -> Carried:
    """The host's own where it runs, since the project's Node or Python may not suit the agent."""
    if path.name in image.programs and (path.name != "node" and (in_system(path) or _shebang(path))):
        return Carried((path.name,))
    files = _files(path, image)
    complaint = run((*files.argv, "--version"), image=image.name, mounts=files.mounts)
    return files if complaint is None else _from_image(path, image, f" ({complaint})")


def _from_image(path: Path, image: Image, complaint: str = "") -> Carried:
    if path.name in image.programs:
        return Carried((path.name,))
    raise InfraError(
        "not_installed",
        f"The image {image.name!r} has no {path.name}, and this machine's cannot run in it{complaint}. "
        f"Choose an `image` that has {path.name}.",
    )


def _files(path: Path, image: Image) -> Carried:
    """The program's own files, and the libraries that the image lacks."""
    real = path.resolve()
    search = Search()
    search.add_program(path)
    own = node_modules_of(real) or real
    mounts = [aside(own), *(aside(Path(needed)) for needed in sorted(search.needs.paths))]
    inside = mounts[0].target / real.relative_to(own)
    if (path.parent.parent / "pyvenv.cfg").is_file() and not in_system(real):
        inside = path  # Python finds its environment by the name that it was started with
        mounts += [
            Mount(Path(to), Path(link)) for link, to in search.needs.links.items() if Path(to).is_dir()
        ]
    outermost = [
        mount
        for mount in dict.fromkeys(mounts)
        if not any(other.target in mount.target.parents for other in mounts)
    ]
    return Carried((str(inside),), (*outermost, *_missing_libraries(real, image, outermost)))


def _missing_libraries(binary: Path, image: Image, mounts: list[Mount]) -> list[Mount]:
    if not (HOST_RUNS_IN_IMAGES and shutil.which("ldd")):
        return []
    listing = subprocess.run(["ldd", binary], capture_output=True, text=True, check=False).stdout
    return [
        Mount(Path(path), Path("/usr/lib", name))
        for name, path in re.findall(r"^\s*([^/\s]+) => (/.+) \(0x", listing, re.MULTILINE)
        if name not in image.libraries
        and not any(Path(path).is_relative_to(mount.target) for mount in mounts)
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


def _version(real: Path) -> str:
    """That of the host's copy: from its package, or from the folder that an installer put it in."""
    for folder in real.parents:
        if folder.parent.name == "node_modules" or folder.parent.name.startswith("@"):
            return str(json.loads((folder / "package.json").read_bytes())["version"])
    versions = re.findall(r"/(\d+\.\d+\.\d+)(?=/|$)", str(real))
    return versions[-1] if versions else "latest"


def _npm_program(package: Path) -> Path:
    programs = json.loads((package / "package.json").read_bytes())["bin"]
    return package / (programs if isinstance(programs, str) else next(iter(programs.values())))


def _install_for_linux(package: str, version: str, run: Runner) -> Path:
    from filelock import FileLock

    folder = cache_folder() / "containers" / digest(package, version, NODE_IMAGE)[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "node").exists():
            script = (
                'npm install --no-audit --no-fund --prefix "$1" "$2" && cp "$(command -v node)" "$1/part"'
            )
            complaint = run(
                ("/bin/sh", "-c", script, "sh", str(folder), f"{package}@{version}"),
                image=NODE_IMAGE,
                mounts=(Mount(folder, folder, writable=True),),
                env={
                    name: value for name, value in os.environ.items() if name.lower() == "npm_config_registry"
                },
                network="open",
            )
            if complaint is not None:
                raise InfraError("not_installed", f"{package} could not be installed for Linux: {complaint}")
            (folder / "part").rename(folder / "node")
    return folder
