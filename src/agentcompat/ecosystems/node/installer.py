"""Install a JavaScript project with the package manager, and the release of it, that it names."""

import datetime
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agentcompat.ecosystems.install_plan import (
    DOWNLOADS,
    InstallPlan,
    InstallRequest,
    InstallStep,
    Method,
    linking,
    plain_steps,
)
from agentcompat.ecosystems.node.install import package_manager
from agentcompat.ecosystems.node.versions import NODE, contemporary_node, wanted_version
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import dotted

_LOCKFILES = (
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
)
_LIFECYCLE = ("preinstall", "install", "postinstall", "prepublish", "prepare")
_UNDATED = "Today's packages were installed: those of the commit's time do not install."


def plan(request: InstallRequest, inputs: Sequence[str]) -> InstallPlan | None:
    folder, install = request.folder, request.install
    if "package.json" not in folder:
        return None
    wanted = NODE.pinned(install.version, "`install`") if install.version else wanted_version(folder)
    contemporary = contemporary_node(request.date)
    toolchain = NODE.choose(wanted, contemporary) if request.on_host else None
    if request.on_host and not toolchain:
        raise NODE.missing(wanted)
    manager, release, line = package_manager(folder)
    # A folder for each release, since two projects may name different ones.
    own, node = f"~/.tools/{manager}-{release.rpartition('@')[2]}", "~/.tools/node"
    tools = [linking(toolchain, ("node", "npm", "npx"), node)] if toolchain else []
    tools += [f"cd && npm install --global --no-audit --no-fund --prefix {own} {release}"] if release else []
    is_locked = any(name in folder for name in _LOCKFILES)
    dated = _dated(manager, request.date) if request.date and not is_locked else ""
    installing = (Method(line + dated), Method(line, _UNDATED)) if dated else (Method(line),)
    more = [f"npm install --global --prefix {own} {shlex.join(install.packages)}"] if install.packages else []
    packages = [folder, *(each for each in folder.folders_with("package.json") if each != folder)]
    return InstallPlan(
        install=install,
        summary=", ".join([f"Node {dotted(toolchain.version)}" if toolchain else "Node", release or manager]),
        dependencies=(*plain_steps(*tools, *more), installing),
        inputs=(*inputs, *_also_installed_from(folder, packages)),
        bearing=partial(_without_own_version, packages),
        kept=("node_modules", ".pnp.*", ".yarn", "bun.lock*"),
        project=(_running_scripts(installing, release),) if any(map(_runs_scripts, packages)) else (),
        toolchain=toolchain,
        path=(f"{own}/bin", node),
        install_env={
            "npm_config_cache": f"~/{DOWNLOADS}/npm",
            "npm_config_update_notifier": "false",
            "BUN_INSTALL_CACHE_DIR": f"~/{DOWNLOADS}/bun",
            **({"YARN_CACHE_FOLDER": f"~/{DOWNLOADS}/yarn"} if release == "yarn@1" else {}),
        },
        caveats=NODE.caveats(toolchain, wanted, contemporary) if toolchain else (),
        wanted=wanted,
        record=lambda _: {
            "version": dotted(toolchain.version[:1]) if toolchain else None,
            "date": None if is_locked else request.date or datetime.date.today() + datetime.timedelta(days=1),
        },
    )


def _running_scripts(installing: InstallStep, release: str) -> InstallStep:
    """With the dependencies in place, installing again does no more than run the project's own scripts.

    Yarn 2 and pnpm 11 onwards would see nothing to do, and skip those too.
    """
    if release.startswith("@yarnpkg/"):
        return (Method("yarn rebuild"),)
    option = " --config.optimistic-repeat-install=false" if release.startswith("pnpm@") else ""
    return tuple(replace(method, line=method.line + option) for method in installing)


def _dated(manager: str, date: datetime.date) -> str:
    """The option that installs packages no newer than `date`.

    Yarn has none. The shell computes the age, so that the line, which is a cache key, is the same every day.
    """
    seconds = (
        f"$(date +%s) - {int(datetime.datetime.combine(date, datetime.time(), datetime.UTC).timestamp())}"
    )
    options = {
        "npm": f" --before {date}",
        "pnpm": f" --config.minimum-release-age=$((({seconds}) / 60))",
        "bun": f" --minimum-release-age=$(({seconds}))",
    }
    return options.get(manager, "") if manager == "npm" or date < datetime.date.today() else ""


def _without_own_version(packages: Sequence[Folder], content: bytes) -> bytes:
    """So that a release needs no new install. Among several packages, versions decide which are linked."""
    if len(packages) > 1:
        return content
    own = packages[0].manifest("package.json")
    name, version = (re.escape(own[key].text.encode()) for key in ("name", "version"))
    return re.sub(rb'("name": *"%b",\s*"version": *)"%b"' % (name, version), rb"\1", content, count=2)


def _runs_scripts(package: Folder) -> bool:
    scripts = package.manifest("package.json")["scripts"]
    # Git hooks are of no use in a workspace, and not worth an install for each commit.
    hooks = ("husky", "husky install", "simple-git-hooks", "lefthook install", "")
    return "binding.gyp" in package or any(scripts[name].text not in hooks for name in _LIFECYCLE)


def _also_installed_from(folder: Folder, packages: Sequence[Folder]) -> list[str]:
    """Further files that decide what is installed: patches, and local packages that are copied into node_modules."""
    copied = [folder / name for name in ("patches", ".yarn")]
    for package in packages:
        manifest = package.manifest("package.json")
        if any(each["injected"] for each in manifest["dependenciesMeta"].children) or any(
            each.text.startswith("file:")
            for kind in ("dependencies", "devDependencies", "optionalDependencies")
            for each in manifest[kind].children
        ):
            return list(folder.tree.paths())
    files = [(each / name).path for each in copied for name in each.names()]
    return [*files, *((folder / name).path for name in (*_LOCKFILES, ".pnpmfile.cjs", "bunfig.toml"))]
