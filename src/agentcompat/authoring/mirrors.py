"""Carry the user's package mirrors into `setup`, which has a fresh home and none of their variables."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from agentcompat.config.task import Task

# Each installer's usual variables, which a colleague or CI may set; then those named only where they are set.
_USUAL = {
    "pip": ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"),
    "uv": ("UV_DEFAULT_INDEX",),
    "npm": ("NPM_CONFIG_REGISTRY",),
    "go": ("GOPROXY",),
}
_WHERE_SET = {
    "pip": r"PIP_TRUSTED_HOST",
    "uv": r"UV_(INDEX\w*|EXTRA_INDEX_URL|NATIVE_TLS|INSECURE_HOST|PYTHON_INSTALL_MIRROR)",
    "poetry": r"POETRY_(HTTP_BASIC|REPOSITORIES|CERTIFICATES)_\w+",
    "pdm": r"PDM_PYPI_\w+",
    "npm": r"npm_config_registry|NPM_TOKEN|NODE_AUTH_TOKEN",
    "yarn": r"YARN_(REGISTRY|NPM_REGISTRY_SERVER|NPM_AUTH_TOKEN)",
    "go": r"GO(PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE)",
    "cargo": r"CARGO_REGISTRIES_\w+_INDEX",
    "java": r"MVNW_REPOURL",
}
_INSTALLED_WITH = {"python": "pip uv", "node": "npm", "go": "go", "rust": "cargo"}
_PIP_FILES = (".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf")
_SAVED = (
    ("pip", "PIP_INDEX_URL", "index[-_]url", _PIP_FILES),
    ("pip", "PIP_EXTRA_INDEX_URL", "extra[-_]index[-_]url", _PIP_FILES),
    ("uv", "UV_DEFAULT_INDEX", "index-url", (".config/uv/uv.toml",)),
    ("npm", "NPM_CONFIG_REGISTRY", "registry", (".npmrc",)),
    ("go", "GOPROXY", "GOPROXY", (".config/go/env", "Library/Application Support/go/env")),
)


@dataclass(frozen=True)
class SavedMirror:
    """One that is named in a file of the user's home, and not by its variable."""

    variable: str
    file: Path
    address: str | None
    """None where it may hold a credential."""


def variables_to_pass(installers: Collection[str]) -> list[str]:
    usual = [name for installer in installers for name in _USUAL.get(installer, ())]
    patterns = [_WHERE_SET[installer] for installer in installers if installer in _WHERE_SET]
    here = [name for name in sorted(os.environ) if any(re.fullmatch(each, name) for each in patterns)]
    return list(dict.fromkeys(usual + here))


def saved_mirrors(installers: Collection[str]) -> Iterator[SavedMirror]:
    for installer, variable, key, names in _SAVED:
        if installer not in installers or variable in map(str.upper, os.environ):
            continue
        for file in filter(Path.is_file, (Path.home() / name for name in names)):
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            if found := re.search(rf"""(?m)^{key} *[=:]\s*["']?(http[^\s"']+)""", text):
                # Some services put the token in the path.
                secret = re.search(r"[@?$]|/(?=\w*\d)\w{16}", found[1])
                yield SavedMirror(variable, file, None if secret else found[1])
                break


def unreached_mirrors(task: Task) -> list[str]:
    """A cure for each mirror setting of the user's that this task's `setup` does not get."""
    lines = " ".join([*task.setup, *(_INSTALLED_WITH[each.language] for each in task.install)])
    installers = [name for name in _WHERE_SET if re.search(rf"\bp?{name}3?\b", lines)]
    given = {*task.setup_pass_env, *task.verification.env}
    return [
        f"You have set {name}; add it to `setup_pass_env`."
        for name in variables_to_pass(installers)
        if name in os.environ and name not in given
    ] + [
        f"It cannot read {mirror.file}; export that index as {mirror.variable}, and list it in `setup_pass_env`."
        for mirror in saved_mirrors(installers)
        if mirror.variable not in task.verification.env
    ]
