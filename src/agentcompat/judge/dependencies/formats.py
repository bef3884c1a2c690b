"""Which files state dependencies, told by their paths alone."""

import re
from typing import Literal, NamedTuple


class Format(NamedTuple):
    ecosystem: str
    reader: str
    """`module.function` under readers/, imported when a file needs it."""
    kind: Literal["manifest", "lockfile", "settings"] = "manifest"
    lockfiles: tuple[str, ...] = ()
    """The lockfiles that are made from this manifest."""
    workspace: tuple[str, ...] = ()
    """The files that, in a folder above, can make this manifest a workspace's member."""


_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
_PEP_621_LOCKS = ("uv.lock", "pdm.lock", "pylock.toml")
_NPM_LOCK = Format("npm", "javascript_locks.read_npm", "lockfile")
_PIP_SETTINGS = Format("python", "settings.read_pip", "settings")
_CARGO_SETTINGS = Format("cargo", "cargo.read_settings", "settings")
PIP = Format("python", "requirements.read")

_BY_NAME = {
    "pyproject.toml": Format(
        "python", "pyproject.read", lockfiles=("poetry.lock", *_PEP_621_LOCKS), workspace=("pyproject.toml",)
    ),
    "setup.cfg": Format("python", "setup_cfg.read", lockfiles=_PEP_621_LOCKS),
    "setup.py": Format("python", "setup_py.read", lockfiles=_PEP_621_LOCKS),
    "Pipfile": Format("python", "pyproject.read_pipfile", lockfiles=("Pipfile.lock", "pylock.toml")),
    "Pipfile.lock": Format("python", "python_locks.read_pipenv", "lockfile"),
    "poetry.lock": Format("python", "python_locks.read_poetry", "lockfile"),
    "pdm.lock": Format("python", "python_locks.read_poetry", "lockfile"),
    "uv.lock": Format("python", "python_locks.read_uv", "lockfile"),
    "pylock.toml": Format("python", "python_locks.read_pylock", "lockfile"),
    "pip.conf": _PIP_SETTINGS,
    "pip.ini": _PIP_SETTINGS,
    "uv.toml": Format("python", "pyproject.read_uv_settings", "settings"),
    "package.json": Format(
        "npm", "package_json.read", lockfiles=_NPM_LOCKS, workspace=("package.json", "pnpm-workspace.yaml")
    ),
    "pnpm-workspace.yaml": Format("npm", "package_json.read_pnpm_workspace", lockfiles=("pnpm-lock.yaml",)),
    "package-lock.json": _NPM_LOCK,
    "npm-shrinkwrap.json": _NPM_LOCK,
    "pnpm-lock.yaml": Format("npm", "javascript_locks.read_pnpm", "lockfile"),
    "yarn.lock": Format("npm", "javascript_locks.read_yarn", "lockfile"),
    ".npmrc": Format("npm", "settings.read_npm", "settings"),
    ".yarnrc": Format("npm", "settings.read_npm", "settings"),
    ".yarnrc.yml": Format("npm", "settings.read_yarn", "settings"),
    "Cargo.toml": Format("cargo", "cargo.read", lockfiles=("Cargo.lock",), workspace=("Cargo.toml",)),
    "Cargo.lock": Format("cargo", "cargo.read_lock", "lockfile"),
    "go.mod": Format("go", "go.read", lockfiles=("go.sum",)),
    "go.work": Format("go", "go.read", "settings"),
    "go.sum": Format("go", "go.read_sums", "lockfile"),
    "go.work.sum": Format("go", "go.read_sums", "lockfile"),
    "pom.xml": Format("maven", "maven.read"),
}
_PIP_NAME = re.compile(r"(?i)(.*[-_.])?(requirements?|constraints?|reqs)([-_.].*)?\.(txt|in|pip|lock)")
_PIP_FOLDER = re.compile(r"(?i)(^|/)(requirements|constraints)(\.d)?/(?!readme|license)[^/]+\.(txt|in|pip)$")
_FIXTURE = re.compile(
    r"(?i)(^|/)(node_modules|site-packages|test[-_]?data|(__|test[-_]?)?fixtures?(__)?|[^/]*\{\{[^/]*"
    r"|(__)?(tests?|specs?)(__)?/(.*/)?(data|resources|samples|cases))/"
)


def format_of(path: str) -> Format | None:
    name = path.rpartition("/")[2]
    if known := _BY_NAME.get(name):
        return known
    if name.endswith((".txt", ".in", ".pip", ".lock")):
        return PIP if has_pip_name(path) or _PIP_FOLDER.search(path) else None
    if name.startswith("pylock.") and name.endswith(".toml"):
        return _BY_NAME["pylock.toml"]
    if f"/{path}".endswith(("/.cargo/config.toml", "/.cargo/config")):
        return _CARGO_SETTINGS
    return None


def has_pip_name(path: str) -> bool:
    """Whether the file's own name says that it holds requirements or constraints."""
    return bool(_PIP_NAME.fullmatch(path.rpartition("/")[2]))


def is_dependency_file(path: str) -> bool:
    """Whether the path is that of a manifest, a lockfile or a package manager's settings."""
    return format_of(path) is not None


def is_fixture(path: str) -> bool:
    """Whether the path lies among test data, templates or installed packages."""
    return bool(_FIXTURE.search(path))


def names_in(ecosystem: str) -> list[str]:
    """The usual names of an ecosystem's dependency files."""
    names = [name for name, known in _BY_NAME.items() if known.ecosystem == ecosystem]
    return [*names, "requirements.txt", "requirements.in"] if ecosystem == "python" else names
