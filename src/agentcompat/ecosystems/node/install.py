"""Install a JavaScript project with npm, pnpm or Yarn."""

import re

from agentcompat.ecosystems.install_plan import DOWNLOADS
from agentcompat.ecosystems.node.versions import wanted_version
from agentcompat.ecosystems.project import Folder

_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}


def manager_of(folder: Folder) -> str:
    return package_manager(folder)[0]


def image_for(folder: Folder) -> str:
    return f"node:{next(iter(wanted_version(folder).exact), 'lts')}"


def package_manager(folder: Folder) -> tuple[str, str, str]:
    """Its name, its npm package, and the line that installs with it, which needs no up-to-date lockfile."""
    pinned = re.match(
        r"(npm|pnpm|yarn|bun)@(\d[\d.]*)", folder.manifest("package.json")["packageManager"].text
    )
    locked = next((name for lock, name in _LOCKFILES.items() if lock in folder), "npm")
    name, version = pinned.groups() if pinned else ("npm" if "package-lock.json" in folder else locked, "")
    if name == "pnpm":
        lockfile = re.match(r"lockfileVersion: '?(\d+)", folder.text("pnpm-lock.yaml"))
        version = version or {"5": "7", "6": "8"}.get(lockfile[1] if lockfile else "", "10")
        return name, f"pnpm@{version}", f"pnpm install --no-frozen-lockfile --store-dir ~/{DOWNLOADS}/pnpm"
    if name == "yarn" and (version.startswith("1.") or not (version or ".yarnrc.yml" in folder)):
        return name, "yarn@1", "yarn install --pure-lockfile --ignore-engines"
    if name == "yarn":
        return name, f"@yarnpkg/cli-dist@{version or 4}", "yarn install --no-immutable"
    if name == "bun":
        return name, f"bun@{version or 1}", "bun install --no-save"
    return name, version and f"npm@{version}", "npm install --no-save --no-audit --no-fund"
