"""The package manager and the image that suit a JavaScript project."""

import datetime
import re

from agentcompat.ecosystems.install_plan import DOWNLOADS
from agentcompat.ecosystems.node.versions import contemporary_node, wanted_version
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
    wanted = wanted_version(folder)
    long_term = range(contemporary_node(datetime.date.today())[0], 0, -2)
    fitting = [*wanted.exact[:1], *(major for major in long_term if wanted.admits((major, 99, 99)))]
    return f"node:{fitting[0] if wanted.text and fitting else 'lts'}"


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
