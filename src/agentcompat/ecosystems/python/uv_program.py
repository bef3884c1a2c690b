"""Bring uv into a workspace, and point it at the mirrors that pip is set to use."""

import configparser
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from agentcompat.common.files import cache_folder
from agentcompat.common.temporary import temporary_folder
from agentcompat.ecosystems.install_plan import DOWNLOADS, InstallStep, Method
from agentcompat.ecosystems.toolchain import Version, dotted, version_in

_OLDEST = (0, 9)
_LARGEST_SHIM = 1 << 20
_PIP_FILES = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf")
_SPELLINGS = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
}


def host_uv_folder() -> Path | None:
    """A folder with a copy of this machine's uv, if that is recent enough.

    It is copied because a workspace's mounts may hide the original.
    """
    found = filter(None, [shutil.which("uv", path=Path(sys.executable).parent), shutil.which("uv")])
    for program in (Path(each).resolve() for each in found):
        size = program.stat().st_size
        folder = cache_folder() / "uv" / str(size)
        if (folder / "uv").exists():
            return folder
        if program.name == "uv" and size > _LARGEST_SHIM and _version_of(program) >= _OLDEST:
            folder.mkdir(parents=True, exist_ok=True)
            with temporary_folder(folder.parent) as partial:
                Path(shutil.copy(program, partial)).replace(folder / "uv")
            return folder
    return None


def fetching_uv(tools: str) -> InstallStep:
    """A step that installs uv with pip.

    It runs in the home, so that the project's files cannot sway a version manager.
    """
    installing = f"-m pip install -q --no-cache-dir --upgrade --target {tools} 'uv>={dotted(_OLDEST)}'"
    own_pip = f"~/{DOWNLOADS}/pip"
    return (
        Method(f"test -x {tools}/bin/uv || (cd && python3 {installing})"),
        Method(f"cd && python3 -m venv {own_pip} && {own_pip}/bin/python {installing}"),
    )


def _version_of(program: Path) -> Version:
    return version_in(subprocess.run([program, "--version"], capture_output=True, text=True).stdout)


def pip_mirrors(variables: Mapping[str, str], *, on_host: bool) -> dict[str, str]:
    """pip's mirror settings as uv's variables. Empty if uv has an index of its own."""
    if variables.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"}:
        return {}
    settings = {"PIP_INDEX_URL": _system_index() if on_host else "", **variables}
    mirrors = {ours: settings[pips] for pips, ours in _SPELLINGS.items() if settings.get(pips)}
    # pip takes the best version from any index, where uv would stop at the first that has the package.
    return mirrors | ({"UV_INDEX_STRATEGY": "unsafe-best-match"} if "UV_INDEX" in mirrors else {})


def _system_index() -> str:
    parser = configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeError):
        parser.read(_PIP_FILES)
    return parser.get("global", "index-url", fallback="")
