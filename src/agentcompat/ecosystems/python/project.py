"""Python: pip, uv, Poetry and PDM; pytest, unittest and Django's runner."""

import posixpath
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from agentcompat.common.events import Event
from agentcompat.ecosystems.project import Folder, Project, is_aside, outermost
from agentcompat.ecosystems.python.needs import Needs, listed_packages, needs_of_tests

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
_LOCKFILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_VERSIONS = ("3.12", "3.13", "3.14", "3.11", "3.10", "3.9", "3.8")
_TOOLS = "~/.tools"  # where `setup` puts a package manager, so that neither host nor image needs it
_PIP = ".venv/bin/pip install -q"
_MOST_NAMED = 10


def python_projects(root: Folder, *, on_host: bool) -> Iterator[Project]:
    folders = [folder for folder in root.folders_with(*_MANIFESTS) if _test_files(folder, [])] or [root]
    packages = {_name(folder): folder for folder in root.folders_with("pyproject.toml") if _name(folder)}
    workspaces = outermost(
        folder
        for folder in root.folders_with("pyproject.toml")
        if folder.manifest("pyproject.toml")["tool"]["uv"]["workspace"]
    )
    for folder in dict.fromkeys([*workspaces, *folders]):
        if any(workspace.holds(folder) for workspace in workspaces):
            continue
        members = [folder, *(each for each in folders if folder in workspaces and folder.holds(each))]
        if suites := [member for member in members if _test_files(member, folders)]:
            yield _project(folder, suites, folders, packages, on_host)


def _project(
    folder: Folder, suites: list[Folder], folders: list[Folder], packages: dict[str, Folder], on_host: bool
) -> Project:
    pyproject = folder.manifest("pyproject.toml")
    needs = needs_of_tests(folder, pyproject)
    runner = _runner(folder, needs, _test_files(folder, []))
    required = _required_python(pyproject)
    python = _host_python(required) if on_host else "python3"
    manager = next((name for lock, name in _LOCKFILES.items() if lock in folder), "pip")
    if pyproject["tool"]["uv"]["workspace"]:
        manager = "uv"
    itself = _itself(folder, pyproject, packages)
    setup = _setup(manager, python, itself, needs, runner, pyproject)
    lacking = f"This project needs Python {required}, which is not on PATH. Install it, or use an `image`."
    return Project(
        folder=folder.path,
        summary=f"Python, {manager}, {runner}",
        setup=folder.commands(*setup),
        tests=tuple(
            line for suite in suites for line in suite.commands(_test(suite, folder, runner, folders))
        ),
        image=f"python:{next((each for each in _VERSIONS if f'{each}.99' in required), '3')}",
        installers=("pip", manager),
        notes=() if python or manager == "uv" else (lacking,),
    )


def _name(folder: Folder) -> str:
    pyproject = folder.manifest("pyproject.toml")
    return canonicalize_name(pyproject["project"]["name"].text or pyproject["tool"]["poetry"]["name"].text)


def _test_files(folder: Folder, folders: Sequence[Folder]) -> list[str]:
    """Its own: not those of the projects within it."""
    inner = tuple(f"{folder.way_to(other)}/" for other in folders if folder.holds(other))
    found = filter(_TEST_FILE.search, folder.names())
    return [name for name in found if not is_aside(name) and not name.startswith(inner)]


def _runner(folder: Folder, needs: Needs | None, tests: list[str]) -> str:
    configured = "pytest.ini" in folder or any(name.endswith("conftest.py") for name in folder.names())
    sample = folder.text("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", *tests[:50])
    if configured or (needs and "pytest" in needs.packages) or re.search(r"(?m)\bpytest|^def test", sample):
        return "pytest"
    if "manage.py" in folder:
        return "Django"
    discoverable = all(posixpath.basename(name).startswith("test") for name in tests)
    return "unittest" if discoverable and "unittest" in sample else "pytest"


def _test(suite: Folder, home: Folder, runner: str, folders: list[Folder]) -> str:
    """`home` holds the environment."""
    programs = posixpath.normpath(f"{suite.way_to(home)}/.venv/bin")
    python = f"{programs}/python"
    pyproject = suite.manifest("pyproject.toml")
    if pyproject["project"]["scripts"] or pyproject["tool"]["poetry"]["scripts"]:
        python = f'PATH="$PWD/{programs}:$PATH" {python}'  # its tests may call those programs
    tests = _test_files(suite, folders)
    common = posixpath.commonpath([posixpath.dirname(name) for name in tests])
    if runner == "Django":
        return f"{python} manage.py test"
    if runner == "unittest":
        is_package = not common or f"{common.partition('/')[0]}/__init__.py" in suite
        return f"{python} -m unittest discover" + ("" if is_package else f" -s {shlex.quote(common)}")
    strays = len(tests) < len([name for name in suite.names() if _TEST_FILE.search(name)])
    if "testpaths" in suite.text("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"):
        paths = []
    elif not any(re.search(r"test_[^/]*\.py$|_test\.py$", name) for name in tests):
        paths = tests  # pytest would not look for these names
    elif strays:
        paths = [common] if common else sorted({name.partition("/")[0] for name in tests})
    else:
        paths = []
    return " ".join([f"{python} -m pytest -q", *map(shlex.quote, paths)])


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
