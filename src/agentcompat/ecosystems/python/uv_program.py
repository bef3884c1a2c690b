"""Bring uv into a workspace, and point it at the mirrors that pip is set to use."""

import configparser
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from agentcompat.common.files import cache_folder
from agentcompat.common.temporary import temporary_folder

_PIP_FILES = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf")
_SPELLINGS = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
}


def own_uv_folder() -> Path:
    """A copy of the uv that we depend on. The original may lie in the checkout, which a workspace covers."""
    from uv import find_uv_bin

    program = Path(find_uv_bin())
    status = program.stat()
    folder = cache_folder() / "uv" / str(status.st_size)
    if not (folder / "uv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with temporary_folder(folder.parent) as partial:
            Path(shutil.copy(program, partial)).replace(folder / "uv")
    return folder


def pip_mirrors(variables: Mapping[str, str], *, on_host: bool) -> dict[str, str]:
    """In uv's spelling. None where uv has an index of its own."""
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
