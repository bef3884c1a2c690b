"""Find Python projects, and the commands that test them."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from agentcompat.config.install import Install
from agentcompat.ecosystems.project import Folder, Project, is_aside, outermost
from agentcompat.ecosystems.python.install import image_for, manager_of
from agentcompat.ecosystems.python.needs import Needs, needs_of_tests

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
# Fewer than the judge protects: a script such as run_tests.py must not be handed to a runner.
_DISCOVERED_BY_DEFAULT = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")


def python_projects(root: Folder) -> Iterator[Project]:
    folders = _tested_folders(root)
    return (_project(home, suites, folders) for home, suites in _environments(root, folders))


def in_environment(folder: Folder, home: Folder, command: str) -> str:
    """The command, to be run in `folder` with the environment that `home` holds."""
    root = Folder(home.tree)
    if len(list(_environments(root, _tested_folders(root)))) == 1:
        return command  # `install` makes it the active one
    programs = posixpath.normpath(f"{folder.way_to(home)}/.venv/bin")
    return f'PATH="$PWD/{programs}:$PATH" {command}'


def _tested_folders(root: Folder) -> list[Folder]:
    return [folder for folder in root.folders_with(*_MANIFESTS) if _test_files(folder, [])] or [root]


def _environments(root: Folder, folders: list[Folder]) -> Iterator[tuple[Folder, list[Folder]]]:
    """Each folder that gets an environment, with those whose tests run in it."""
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
            yield folder, suites


def _project(folder: Folder, suites: list[Folder], folders: list[Folder]) -> Project:
    pyproject = folder.manifest("pyproject.toml")
    needs = needs_of_tests(folder, pyproject)
    runner = _runner(folder, needs, _test_files(folder, []))
    manager = manager_of(folder)
    install = Install(
        language="python", folder=folder.path, packages=("pytest",) if runner == "pytest" else ()
    )
    return Project(
        folder=folder.path,
        summary=f"Python, {manager}, {runner}",
        install=(install,),
        tests=tuple(
            line for suite in suites for line in suite.commands(_test(suite, folder, runner, folders))
        ),
        image=image_for(folder),
        installers=("pip", manager),
    )


def _test_files(folder: Folder, folders: Sequence[Folder]) -> list[str]:
    """The folder's own test files, without those of the projects inside it."""
    inner = tuple(f"{folder.way_to(other)}/" for other in folders if folder.holds(other))
    found = filter(_DISCOVERED_BY_DEFAULT.search, folder.names())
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
    """The test command for the folder `suite`, using the environment in `home`."""
    python = in_environment(suite, home, "python")
    tests = _test_files(suite, folders)
    common = posixpath.commonpath([posixpath.dirname(name) for name in tests])
    if runner == "Django":
        return f"{python} manage.py test"
    if runner == "unittest":
        is_package = not common or f"{common.partition('/')[0]}/__init__.py" in suite
        return f"{python} -m unittest discover" + ("" if is_package else f" -s {shlex.quote(common)}")
    strays = len(tests) < len([name for name in suite.names() if _DISCOVERED_BY_DEFAULT.search(name)])
    if "testpaths" in suite.text("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"):
        paths = []
    elif not any(re.search(r"test_[^/]*\.py$|_test\.py$", name) for name in tests):
        paths = tests  # pytest would not look for these names
    elif strays:
        paths = [common] if common else sorted({name.partition("/")[0] for name in tests})
    else:
        paths = []
    return " ".join([f"{python} -m pytest -q", *map(shlex.quote, paths)])
