"""The package manager and the image that suit a Python project."""

from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.python.interpreter import wanted_version
from agentcompat.ecosystems.toolchain import dotted

_LOCKFILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_VERSIONS = [(3, minor) for minor in (12, 13, 14, 11, 10, 9, 8)]


def manager_of(folder: Folder) -> str:
    if folder.manifest("pyproject.toml")["tool"]["uv"]["workspace"]:
        return "uv"
    return next((name for lock, name in _LOCKFILES.items() if lock in folder), "pip")


def image_for(folder: Folder) -> str:
    wanted = wanted_version(folder)
    fitting = (
        each for each in (wanted.exact[:2], *_VERSIONS) if len(each) == 2 and wanted.admits((*each, 99))
    )
    return f"python:{dotted(next(fitting, (3,)))}"
