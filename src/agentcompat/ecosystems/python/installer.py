"""Install a Python project into `.venv`: from its lockfile with uv, Poetry or PDM, and otherwise with uv alone."""

import datetime
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

from packaging.utils import canonicalize_name

from agentcompat.common.loose_json import LooseJson
from agentcompat.ecosystems.install_plan import (
    DOWNLOADS,
    InstallPlan,
    InstallRequest,
    InstallStep,
    Method,
    plain_steps,
)
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.python.install import manager_of
from agentcompat.ecosystems.python.interpreter import environment_step, installed_series, wanted_version
from agentcompat.ecosystems.python.needs import Needs, listed_packages, lists_of_needs, needs_of_tests
from agentcompat.ecosystems.python.uv_program import fetching_uv, host_uv_folder, pip_mirrors
from agentcompat.ecosystems.toolchain import dotted

__all__ = ["plan", "project_name", "wanted_version"]

_TOOLS = "~/.tools"
_RESOLVED = ".venv/resolved.txt"
# Earlier packages do not run on Python 3.8, the oldest that is chosen unasked.
_EARLIEST = datetime.date(2020, 1, 1)
# Earlier build backends cannot make an editable install.
_EARLIEST_EDITABLE = datetime.date(2022, 11, 1)
# atomicwrites' releases were deleted and uploaded again, so their dates are too late.
_REUPLOADED = "--exclude-newer-package atomicwrites=2022-08-01"
_NO_PACKAGE = "The project does not build as a package, so only its dependencies were installed."
_UNDATED = (
    "Today's packages were installed: those of the commit's time do not install, or the index gives no dates."
)


def plan(request: InstallRequest, inputs: Sequence[str]) -> InstallPlan | None:
    folder, install = request.folder, request.install
    if not folder.names():
        return None
    pyproject, manager = folder.manifest("pyproject.toml"), manager_of(folder)
    needs, editable = _needs(folder, pyproject, install.groups), _editable(folder, pyproject)
    environment, toolchain, caveats = environment_step(request)
    date = request.date and max(request.date, _EARLIEST)
    dependencies = _resolving(_requirements(request, pyproject, needs, editable), needs, install.pins, date)
    project = _installing_itself(editable, date)
    if "." in editable and "setup.py" not in folder and not pyproject["build-system"]:
        # An application has a name too, and setuptools refuses to guess which of its folders to package.
        project += (Method("true", _NO_PACKAGE, hides_faults=True),)
    if manager != "pip":
        dependencies, project = _from_lockfile(request, manager, needs, (dependencies, project))
    uv = host_uv_folder() if request.on_host else None
    venv = f"./{(folder / '.venv').path}"

    def record(read: Callable[[str], str]) -> Mapping[str, object]:
        pins = re.findall(r"(?m)^[\w.-]+==\S+", read((folder / _RESOLVED).path))
        version = installed_series(read((folder / ".venv/pyvenv.cfg").path))
        return {"version": version, "date": request.date, "pins": tuple(pins)}

    return InstallPlan(
        install=install,
        summary=f"Python {dotted(toolchain.version)}" if toolchain else "Python",
        dependencies=(
            *([] if uv else [fetching_uv(_TOOLS)]),
            *_required_uv(folder, pyproject),
            environment,
            dependencies,
        ),
        inputs=(*inputs, *((folder / each.name).path for each in needs if each.kind == "file")),
        kept=(".venv", "uv.lock"),
        project=(project,) if project else (),
        toolchain=toolchain,
        path=(f"{venv}/bin", f"{_TOOLS}/bin", *([uv] if uv else [])),
        # Offline, `uv run` could not check the environment against the lockfile.
        env={"VIRTUAL_ENV": venv, "UV_NO_SYNC": "1"},
        install_env={
            "UV_CACHE_DIR": f"~/{DOWNLOADS}/uv",
            "POETRY_CACHE_DIR": f"~/{DOWNLOADS}/poetry",
            "PDM_CACHE_DIR": f"~/{DOWNLOADS}/pdm",
            "UV_TOOL_BIN_DIR": f"{_TOOLS}/bin",
            "UV_LINK_MODE": "copy",
            **({} if manager == "uv" else pip_mirrors(request.variables, on_host=request.on_host)),
        },
        caveats=caveats,
        record=record,
    )


def _required_uv(folder: Folder, pyproject: LooseJson) -> tuple[InstallStep, ...]:
    settings = folder.manifest("uv.toml") or pyproject["tool"]["uv"]
    required = settings["required-version"].text
    uv = shlex.quote(f"uv=={required}" if required[:1].isdigit() else f"uv{required}")
    return plain_steps(f"cd && uv tool install -q --force {uv}") if required else ()


def _needs(folder: Folder, pyproject: LooseJson, groups: Sequence[str]) -> list[Needs]:
    """The lists of packages to install.

    If the commit has none of `groups`, as an old one may not, use the list that its tests seem to need.
    """
    declared = [each for each in lists_of_needs(folder, pyproject) if each.name in groups]
    known = {each.name for each in declared}
    declared += [Needs("file", name, ()) for name in groups if name in folder and name not in known]
    return declared or list(filter(None, [needs_of_tests(folder, pyproject)]))


def project_name(folder: Folder) -> str:
    pyproject = folder.manifest("pyproject.toml")
    return canonicalize_name(pyproject["project"]["name"].text or pyproject["tool"]["poetry"]["name"].text)


def _editable(folder: Folder, pyproject: LooseJson) -> list[str]:
    """The folders to install as editable: the project's, and those of sibling packages, which would otherwise
    come from an index.
    """
    tool = pyproject["tool"]
    needed = listed_packages(pyproject["project"]["dependencies"]) + listed_packages(
        tool["poetry"]["dependencies"]
    )
    others = [each for each in Folder(folder.tree).folders_with("pyproject.toml") if each.path != folder.path]
    neighbours = [f"./{folder.way_to(each)}" for each in others if project_name(each) in needed]
    if tool["poetry"]["package-mode"].value is False or tool["uv"]["package"].value is False:
        return neighbours
    is_package = "setup.py" in folder or pyproject["build-system"] or project_name(folder)
    return [*neighbours, "."] if is_package else neighbours


def _requirements(
    request: InstallRequest, pyproject: LooseJson, needs: Sequence[Needs], editable: Sequence[str]
) -> list[str]:
    """The lines of a requirements file."""
    folder = request.folder
    extras = ",".join(each.name for each in needs if each.kind == "extra")
    lines = [f".[{extras}]" if path == "." and extras else path for path in editable]
    named = list(request.install.packages)
    if "." not in editable:
        lines += [each.text for each in pyproject["project"]["dependencies"].children]
        named += sorted(set(listed_packages(pyproject["tool"]["poetry"]["dependencies"])) - {"python"})
    declares = pyproject["project"]["dependencies"] or pyproject["tool"]["poetry"]["dependencies"]
    if "requirements.txt" in folder and not declares and "setup.py" not in folder:
        lines.append("-r requirements.txt")
    for each in needs:
        if each.kind == "file":
            lines.append(f"-r {each.name}")
        elif each.kind != "group" and (each.kind != "extra" or "." not in editable):
            named += each.packages
    if (
        request.date and request.date.year < 2025
    ):  # virtual environments used to include setuptools, and projects relied on that
        named.append("setuptools")
    return list(dict.fromkeys([*lines, *named, "pip"]))


def _resolving(
    requirements: Sequence[str], needs: Sequence[Needs], pins: Sequence[str], date: datetime.date | None
) -> InstallStep:
    """Resolve the dependencies together with the project, then install them without it.

    Each method is looser than the one before.
    """
    groups = "".join(f" --group {shlex.quote(each.name)}" for each in needs if each.kind == "group")
    pinning = f"printf '%s\\n' {shlex.join(pins)} >.venv/pins.txt && "

    def line(pinned: bool, dated: str) -> str:
        options = f"{groups}{dated}{' -c .venv/pins.txt' if pinned else ''}"
        return (
            f"{pinning if pinned else ''}printf '%s\\n' {shlex.join(requirements)} | uv pip compile - -q{options}"
            " --python .venv/bin/python --no-header --no-annotate --emit-index-url --emit-find-links"
            f" >.venv/all.txt && grep -Ev '^(-e |[./]|file:)|@ file:' .venv/all.txt >{_RESOLVED}"
            f" && uv pip install -q --compile-bytecode --no-deps{dated} -r {_RESOLVED}"
        )

    of_the_day = list(_date_options(date)) if date else [""]
    unpinned = "The task's `pins` no longer install, so versions were chosen anew." if pins else ""
    methods = [Method(line(True, dated)) for dated in dict.fromkeys([of_the_day[-1], ""]) if pins]
    methods += [Method(line(False, dated), unpinned) for dated in of_the_day]
    if date:
        later = date + datetime.timedelta(days=365)
        *_, dated = _date_options(later)
        methods.append(
            Method(line(False, dated), f"The packages of {date} do not install, so {later} was used.")
        )
        methods.append(Method(line(False, ""), _UNDATED))
    return tuple(methods)


def _date_options(date: datetime.date) -> Iterator[str]:
    yield (dated := f" --exclude-newer {date} {_REUPLOADED}")
    if date < _EARLIEST_EDITABLE:  # setuptools then wrote some metadata that uv refuses
        yield f"{dated} --exclude-newer-package setuptools={_EARLIEST_EDITABLE}"


def _installing_itself(editable: Sequence[str], date: datetime.date | None) -> InstallStep:
    if not editable:
        return ()
    line = "uv pip install -q " + shlex.join(word for path in editable for word in ("-e", path))
    dated = [f"{line} --exclude-newer {max(date, _EARLIEST_EDITABLE)}"] if date else []
    return tuple(map(Method, [*dated, line]))


def _from_lockfile(
    request: InstallRequest, manager: str, needs: Sequence[Needs], unlocked: tuple[InstallStep, InstallStep]
) -> tuple[InstallStep, InstallStep]:
    """The steps for the dependencies and for the project. An old lockfile may be of no use to today's tool."""
    pyproject = request.folder.manifest("pyproject.toml")
    sync = shlex.join([manager, *_sync_arguments(manager, needs, pyproject)])
    without_itself = {
        "uv": "--no-install-local --compile-bytecode",
        "poetry": "--no-root --no-directory --compile",
    }
    lines = [f"{sync} {without_itself.get(manager, '--no-self')}"]
    if manager != "uv":
        lines.insert(0, f'(cd && uv tool install -q --force --python "$VIRTUAL_ENV/bin/python" {manager})')
    unlisted = [
        *request.install.packages,
        *(word for each in needs if each.kind == "file" for word in ("-r", each.name)),
        *(name for each in needs if each.kind == "tool" for name in each.packages),
    ]
    if unlisted:
        dated = f" --exclude-newer {max(request.date, _EARLIEST)}" if request.date else ""
        line = f"uv pip install -q --compile-bytecode {shlex.join(unlisted)}"
        lines.append(f"{{ {line}{dated} || {line}; }}" if dated else line)
    caveat = f"{manager} cannot install from the lockfile, so versions were chosen without it."
    dependencies, project = (
        tuple(Method(each.line, caveat, hides_faults=True) for each in step) for step in unlocked
    )
    return (Method(" && ".join(lines)), *dependencies), (Method(sync), *project)


def _sync_arguments(manager: str, needs: Sequence[Needs], pyproject: LooseJson) -> list[str]:
    def each_with(option: str, *kinds: str) -> list[str]:
        return [word for each in needs if each.kind in kinds for word in (option, each.name)]

    if manager == "uv":
        groups, extras = each_with("--group", "group"), each_with("--extra", "extra")
        scope = (
            ["--all-packages"] if pyproject["tool"]["uv"]["workspace"] else groups and ["--no-default-groups"]
        )
        return ["sync", "-q", "--inexact", "--python", ".venv/bin/python", *scope, *groups, *extras]
    if manager == "poetry":
        groups = [each.name for each in needs if each.kind in ("poetry", "group")]
        only = ["--only", ",".join(["main", *groups])] if groups else []
        return ["install", "-n", *only, *each_with("-E", "extra")]
    return ["install", *each_with("-G", "pdm", "group", "extra")]
