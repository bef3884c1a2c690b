"""Install a Python project with pip, uv, Poetry or PDM."""

import re
import shlex
import shutil
import subprocess
from functools import cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from agentcompat.common.events import Event
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.python.needs import Needs, listed_packages, needs_of_tests

_LOCKFILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_VERSIONS = ("3.12", "3.13", "3.14", "3.11", "3.10", "3.9", "3.8")
_TOOLS = "~/.tools"  # where `setup` puts a package manager, so that neither host nor image needs it
_PIP = ".venv/bin/pip install -q"
_MOST_NAMED = 10


def manager_of(folder: Folder) -> str:
    if folder.manifest("pyproject.toml")["tool"]["uv"]["workspace"]:
        return "uv"
    return next((name for lock, name in _LOCKFILES.items() if lock in folder), "pip")


def image_for(folder: Folder) -> str:
    required = _required_python(folder.manifest("pyproject.toml"))
    return f"python:{next((each for each in _VERSIONS if f'{each}.99' in required), '3')}"


def setup_lines(folder: Folder, runner: str, on_host: bool) -> tuple[str, ...]:
    pyproject = folder.manifest("pyproject.toml")
    packages = {
        _name(each): each for each in Folder(folder.tree).folders_with("pyproject.toml") if _name(each)
    }
    python = _host_python(_required_python(pyproject)) if on_host else "python3"
    itself, needs = _itself(folder, pyproject, packages), needs_of_tests(folder, pyproject)
    return folder.commands(*_setup(manager_of(folder), python, itself, needs, runner, pyproject))


def _name(folder: Folder) -> str:
    pyproject = folder.manifest("pyproject.toml")
    return canonicalize_name(pyproject["project"]["name"].text or pyproject["tool"]["poetry"]["name"].text)


def _itself(folder: Folder, pyproject: Event, packages: dict[str, Folder]) -> list[str]:
    """pip's arguments for the project and what it needs to run."""
    project, tool = pyproject["project"], pyproject["tool"]
    needed = listed_packages(project["dependencies"]) + listed_packages(tool["poetry"]["dependencies"])
    # From an index, a neighbour would be some release, not the code that a patch changes.
    neighbours = [
        word for name in needed if name in packages for word in ("-e", folder.way_to(packages[name]))
    ]
    is_application = tool["poetry"]["package-mode"].value is False or tool["uv"]["package"].value is False
    is_package = "setup.py" in folder or pyproject["build-system"] or _name(folder)
    if is_package and not is_application:
        return [*neighbours, "-e", "."]
    if "requirements.txt" in folder:
        return ["-r", "requirements.txt"]
    return [*neighbours, *(name for name in needed if name not in packages and name != "python")]


def _setup(
    manager: str, python: str | None, itself: list[str], needs: Needs | None, runner: str, pyproject: Event
) -> list[str]:
    """The last line ends in a plainer way to install, for commits that lack today's lockfile or group."""
    pytest = ["pytest"] if runner == "pytest" else []
    named = list(needs.packages) if needs else []
    if len(named) > _MOST_NAMED and needs and needs.kind != "tool":
        named = [name for name in named if name.startswith("pytest")]
    own = canonicalize_name(pyproject["project"]["name"].text)
    plain = shlex.join([*itself, *dict.fromkeys(name for name in pytest + named if name != own)])
    # uv fetches a Python where the host has none that fits.
    chosen = ["--python", ".venv"] if python and manager == "uv" else []
    python = python or "python3"
    environment = f"{python} -m venv .venv"
    if manager == "pip":
        declared = _with_pip(itself, needs, pytest)
        upgrade = [f"{_PIP} 'pip>=25.1'"] if needs and needs.kind == "group" else []
        installs = [f"{_PIP} {arguments}" for arguments in dict.fromkeys([declared, plain]) if arguments]
        return [environment, *upgrade, *filter(None, [" || ".join(installs)])]
    program = f"{_TOOLS}/bin/{manager}"
    fallback = f"{program} pip install --no-cache" if manager == "uv" else _PIP
    lines = [
        f"{python} -m venv {_TOOLS} && {_TOOLS}/bin/pip install -q {manager}",
        environment,
        f"{program} {shlex.join(_with_manager(manager, needs, pyproject) + chosen)}"
        + (plain and f" || {fallback} {plain}"),
    ]
    if needs and needs.kind == "file":
        lines.append(f"{fallback} -r {shlex.quote(needs.name)} || {fallback} {plain}")
    elif plain and (not needs or needs.kind == "tool" or (pytest and "pytest" not in needs.packages)):
        lines.append(f"{fallback} {plain}")  # the lockfile lacks some of what the tests need
    return lines


def _with_pip(itself: list[str], needs: Needs | None, pytest: list[str]) -> str:
    if needs and needs.kind == "extra" and itself[-1:] == ["."]:
        # pip only warns of an extra that a commit lacks, so pytest is named too.
        return shlex.join([*itself[:-1], f".[{needs.name}]", *pytest])
    if needs and needs.kind in ("group", "file"):
        option = ["--group" if needs.kind == "group" else "-r", needs.name]
        return shlex.join([*itself, *([] if option == itself else option), *pytest])
    return shlex.join([*itself, *dict.fromkeys([*pytest, *needs.packages])]) if needs else ""


def _with_manager(manager: str, needs: Needs | None, pyproject: Event) -> list[str]:
    kind, name = (needs.kind, needs.name) if needs else ("", "")
    if manager == "uv":
        only = {"group": ["--group", name], "extra": ["--extra", name]}.get(kind, [])
        if pyproject["tool"]["uv"]["workspace"]:
            return ["sync", "--no-cache", "--all-packages", *only]
        return ["sync", "--no-cache", *(only and ["--no-default-groups", *only])]
    if manager == "poetry":
        groups = ["--only", f"main,{name}"]
        return ["install", "-n", *{"poetry": groups, "group": groups, "extra": ["-E", name]}.get(kind, [])]
    return ["install", *(["-G", name] if kind in ("pdm", "group", "extra") else [])]


def _required_python(pyproject: Event) -> SpecifierSet:
    poetrys = pyproject["tool"]["poetry"]["dependencies"]["python"].text.replace("^", ">=")
    try:
        return SpecifierSet(pyproject["project"]["requires-python"].text or poetrys)
    except InvalidSpecifier:
        return SpecifierSet()


def _host_python(required: SpecifierSet) -> str | None:
    for name in ("python3", *(f"python{version}" for version in _VERSIONS)):
        path = shutil.which(name)
        if path and (not required or ((version := _version_of(path)) and version in required)):
            return name
    return None


@cache
def _version_of(python: str) -> str | None:
    """A version manager's shim may have no Python behind it."""
    said = subprocess.run([python, "--version"], capture_output=True, check=False).stdout
    found = re.search(rb"\d+\.\d+\.\d+", said)
    return found[0].decode() if found else None
