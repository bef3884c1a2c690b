"""Install a JavaScript project with npm, pnpm or Yarn."""

import re

from agentcompat.common.events import Event
from agentcompat.ecosystems.project import Folder

_LOCKFILES = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn"}


def manager_of(folder: Folder) -> str:
    return _manager(folder, folder.manifest("package.json"))[0]


def image_for(folder: Folder) -> str:
    return f"node:{_node_version(folder)}"


def path_prefix(folder: Folder) -> str:
    manager, release, _ = _manager(folder, folder.manifest("package.json"))
    return release and f"export PATH={_tools(manager, release)}/bin:$PATH && "


def setup_lines(folder: Folder) -> tuple[str, ...]:
    manager, release, install = _manager(folder, folder.manifest("package.json"))
    fetch = [f"npm install --global --prefix {_tools(manager, release)} {release}"] if release else []
    return (*fetch, *folder.commands(path_prefix(folder) + install))


def _tools(manager: str, release: str) -> str:
    """A folder for each release, since two projects may pin different ones."""
    return f"~/.{manager}-{release.rpartition('@')[2]}"


def _manager(folder: Folder, package: Event) -> tuple[str, str, str]:
    """Its name, its npm package, and the line that installs with it, which needs no up-to-date lockfile."""
    pinned = re.match(r"(npm|pnpm|yarn)@(\d[\d.]*)", package["packageManager"].text)
    locked = next((name for lock, name in _LOCKFILES.items() if lock in folder), "npm")
    name, version = pinned.groups() if pinned else ("npm" if "package-lock.json" in folder else locked, "")
    if name == "pnpm":
        lockfile = re.match(r"lockfileVersion: '?(\d+)", folder.text("pnpm-lock.yaml"))
        version = version or {"5": "7", "6": "8"}.get(lockfile[1] if lockfile else "", "10")
        return name, f"pnpm@{version}", "pnpm install --no-frozen-lockfile --store-dir ~/.pnpm-store"
    if name == "yarn" and (version.startswith("1.") or not (version or ".yarnrc.yml" in folder)):
        return name, "yarn@1", "yarn install --pure-lockfile --ignore-engines"
    if name == "yarn":
        return name, f"@yarnpkg/cli-dist@{version or 4}", "yarn install --no-immutable"
    return name, "", "npm install --no-save --no-audit --no-fund"


def _node_version(folder: Folder) -> str:
    major = re.match(r"v?(\d+)", folder.text(".nvmrc", ".node-version").strip())
    return major[1] if major else "lts"
