"""The package manager and the image that suit a Python project."""

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from agentcompat.common.events import Event
from agentcompat.ecosystems.project import Folder

_LOCKFILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_VERSIONS = ("3.12", "3.13", "3.14", "3.11", "3.10", "3.9", "3.8")


def manager_of(folder: Folder) -> str:
    if folder.manifest("pyproject.toml")["tool"]["uv"]["workspace"]:
        return "uv"
    return next((name for lock, name in _LOCKFILES.items() if lock in folder), "pip")


def image_for(folder: Folder) -> str:
    required = _required_python(folder.manifest("pyproject.toml"))
    return f"python:{next((each for each in _VERSIONS if f'{each}.99' in required), '3')}"


def _required_python(pyproject: Event) -> SpecifierSet:
    poetrys = pyproject["tool"]["poetry"]["dependencies"]["python"].text.replace("^", ">=")
    try:
        return SpecifierSet(pyproject["project"]["requires-python"].text or poetrys)
    except InvalidSpecifier:
        return SpecifierSet()
