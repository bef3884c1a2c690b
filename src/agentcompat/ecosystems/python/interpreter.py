"""Which Python a project asks for, and which one was in use at the time."""

import datetime
import os
import re
import shlex

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from agentcompat.ecosystems.install_plan import InstallRequest, InstallStep, Method
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import (
    ANY_VERSION,
    Language,
    Toolchain,
    Version,
    WantedVersion,
    dotted,
    version_in,
)

_QUESTION = (
    "import sys; print(sys.version.split()[0]); print(getattr(sys, '_base_executable', sys.executable))"
)
PYTHON = Language(
    title="Python",
    program="python3",
    question=("-I", "-c", _QUESTION),
    series=2,
    managers_names=("python",),
    places=(
        ("PYENV_ROOT", "versions/*/bin"),
        ("UV_PYTHON_INSTALL_DIR", "cpython-*/bin"),
        ("RUNNER_TOOL_CACHE", "Python/*/*/bin"),
    ),
    oldest=(3, 8),  # the judge's hooks need it
)


def wanted_version(folder: Folder) -> WantedVersion:
    required = required_python(folder)
    pinned = PYTHON.pinned_in(folder, ".python-version")
    # Ignore a pin that `requires-python` rules out, since the project could not be installed with it.
    if pinned and (len(pinned.exact) < 2 or required.admits((*pinned.exact, 99)[:3])):
        return pinned
    return required


def required_python(folder: Folder) -> WantedVersion:
    pyproject = folder.manifest("pyproject.toml")
    in_setup = re.compile(r"""(?m)^\s*python_requires\s*=\s*["']?([^"'\n#]+)""")
    stated = {
        "pyproject.toml": pyproject["project"]["requires-python"].text
        or pyproject["tool"]["poetry"]["dependencies"]["python"].text,
        "uv.lock": "".join(re.findall(r'(?m)^requires-python = "(.*)"', folder.text("uv.lock")[:1000])),
        **{name: "".join(in_setup.findall(folder.text(name))[:1]) for name in ("setup.cfg", "setup.py")},
    }
    for name, text in stated.items():
        if ranges := _ranges(text):
            return WantedVersion(
                " || ".join(map(str, ranges)),
                (folder / name).path,
                lambda version: any(dotted(version) in each for each in ranges),
            )
    return ANY_VERSION


def _ranges(text: str) -> list[SpecifierSet]:
    """From PEP 440's notation or Poetry's."""
    text = re.sub(r"\^\s*", ">=", text)
    text = re.sub(r"~\s*(\d+\.\d+)(\.\d+)?", lambda found: f"~={found[1]}{found[2] or '.0'}", text)
    try:
        parts = (re.sub(r"^(\d+\.\d+)(\.\*)?$", r"==\1.*", part.strip()) for part in text.split("||"))
        return [
            each for part in parts if (each := SpecifierSet(re.sub(r"(?<=[\d*])\s+(?=[<>!=])", ",", part)))
        ]
    except InvalidSpecifier:
        return []


def contemporary_python(date: datetime.date | None) -> Version:
    """A release comes each October, and projects have taken it up by April."""
    return max(PYTHON.oldest, (3, date.year - 2012 - (date.month < 4))) if date else ()


def environment_step(request: InstallRequest) -> tuple[InstallStep, Toolchain | None, tuple[str, ...]]:
    """The step that makes `.venv`, the Python of this machine that it uses, and what to say about that."""
    version = request.install.version
    wanted = PYTHON.pinned(version, "`install`") if version else wanted_version(request.folder)
    contemporary = () if wanted.exact else contemporary_python(request.date)
    if contemporary and not wanted.admits((*contemporary, 99)):
        contemporary = next(
            (each for each in _series() if each > contemporary and wanted.admits((*each, 99))), ()
        )
    needed = dotted(wanted.exact[:2]) or wanted.text.partition(" || ")[0] or "3"
    too_new = f"Commits from the time of Python {dotted(contemporary)} get a later one, for want of it."
    if not request.on_host:
        preferred = [Method(_creating(dotted(contemporary)))] if contemporary else []
        return (*preferred, Method(_creating(needed), too_new if preferred else "")), None, ()
    chosen = PYTHON.choose(wanted, contemporary)
    if not chosen:
        if not _may_download():
            raise PYTHON.missing(wanted)
        return (Method(_creating(dotted(contemporary) or needed, "--managed-python")),), None, ()
    caveats = PYTHON.caveats(chosen, wanted, contemporary)
    if caveats and contemporary and _may_download():
        fetching = Method(_creating(dotted(contemporary), "--managed-python"))
        return (fetching, Method(_creating(str(chosen.program)), caveats[0])), chosen, ()
    return (Method(_creating(str(chosen.program))),), chosen, caveats


def installed_series(pyvenv: str) -> str:
    return dotted(version_in(pyvenv.partition("version_info")[2])[:2])


def _series() -> list[Version]:
    return [(3, minor) for minor in range(8, 30)]


def _creating(python: str, *options: str) -> str:
    return shlex.join(["uv", "venv", "-q", "--clear", "--no-project", *options, "--python", python, ".venv"])


def _may_download() -> bool:
    return os.environ.get("UV_PYTHON_DOWNLOADS", "").lower() not in ("never", "manual", "false", "0")
