"""JavaScript and TypeScript: npm, pnpm and Yarn, and the runners under `hooks/`."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from agentcompat.ecosystems.dependency import Format
from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.procedures import Procedure
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.recorder import Recorder
    from agentcompat.ecosystems.scripts import Scripts
    from agentcompat.git.tree import Tree

_READERS = "node.dependencies"
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
_NPM_LOCK = Format("npm", f"{_READERS}.lockfiles.read_npm", "lockfile", mirrors_manifest=True)
_NPM_SETTINGS = Format("npm", f"{_READERS}.settings.read_npm", "settings")
_INSTALLED_FROM = (
    *((key,) for key in ("packageManager", "name", "bin", "workspaces")),
    *(("scripts", script) for script in ("preinstall", "install", "postinstall", "prepare")),
)
_SPECIFIER = r"""\b(?:from|import|require)[\s(]*["'`](\.[^"'`\n]*|[@~#][^"'`\n]*)["'`]"""
_EXTENSION = r"(/index)?\.[cm]?[jt]sx?$"


class Node(Ecosystem):
    name = "node"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
    order = 20

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.node.project import javascript_projects

        return javascript_projects(root)

    def learn(self, project: "Project", procedure: "Procedure") -> Iterable["Project"]:
        from agentcompat.ecosystems.node.project import learnt_from

        return learnt_from(project, procedure)

    def fallbacks(self, project: "Project", folder: "Folder") -> Iterable["Project"]:
        from agentcompat.ecosystems.node.project import fallbacks

        return fallbacks(project, folder)

    def needs_install(self, path: str, before: "Tree", after: "Tree") -> bool:
        from agentcompat.ecosystems.sections import differs_at

        if posixpath.basename(path) == "package.json":
            return differs_at(path, before.get(path), after.get(path), _INSTALLED_FROM)
        if posixpath.basename(path) in (".nvmrc", ".node-version"):
            return True
        return path.endswith((".gyp", ".c", ".cc", ".cpp", ".h")) and "binding.gyp" in after

    test_command = (
        r"jest|vitest|_?mocha|ava|tape?|jasmine|borp|uvu|(?:node|tsx) (?:-\S+ )*?--test"
        r"|(?:npm|pnpm|yarn|bun|deno|turbo|nx|lerna) "
        r"(?:(?:-\S+|run|run-many|workspaces?) (?:[^\s;&|]+ )?)*?(?:t|test[\w:-]*)"
    )
    shims = ("node",)
    start_errors = (
        r"npm (?:error|ERR!) (?:[Mm]issing script|enoent|could not determine|npx canceled|request to)",
        r" ?ERR_PNPM_NO_(?:SCRIPT|IMPORTER)",
        r"error Command \S+ not found",
        r"\S*node: (?:bad option|.* is not allowed in NODE_OPTIONS)",
        r"Could not find '",
        r"Error: Cannot find module '[^']*node_modules/",
        r"(?:● )?Unrecognized CLI Parameter",
        r"CACError: Unknown option",
    )
    file_runners = "jest|vitest run|node --test"

    def added_options(self, config: "HookConfig") -> Mapping[str, str]:
        return {
            "NODE_OPTIONS": "--require " + json.dumps(f"{config.hooks}/node/preload.cjs", ensure_ascii=False)
        }

    def read_results(self, config: "HookConfig", stdout: str, stderr: str, recorder: "Recorder") -> None:
        from agentcompat.ecosystems.node.results import read_results

        read_results(config.reports, recorder)

    interpreters = "node|tsx|ts-node|deno|bun"
    launchers = ("npx", "bunx", "cross-env", "c8", "nyc", "pnpm", "yarn")
    linter_settings = {"eslint": r"eslint\.config\.\w+|\.eslint(rc.*|ignore)"}

    def called_scripts(self, folder: str, scripts: "Scripts") -> Iterable[str]:
        from agentcompat.ecosystems.node.runner_settings import called_scripts

        return called_scripts(folder, scripts)

    def workspace_members(self, scripts: "Scripts") -> Iterable[str]:
        from agentcompat.ecosystems.node.runner_settings import workspace_members

        return workspace_members(scripts)

    test_folders = ("**/__test{,s}__",)
    support = ("**/{__snapshots__,__mocks__,__fixtures__}/**", "**/*.{snap,snapshot}", "**/tap-snapshots/**")
    settings = (
        "**/{jest,vitest,ava,karma,playwright}.{,*.}{config,conf,setup,workspace,projects}.*",
        "**/setupTests.*",
        "**/node.config.json",
        "**/.{mocharc,nycrc,c8rc,taprc}{,.*}",
        "**/node_modules/**",
    )
    shared_files = ("package.json", ".npmrc")

    def is_named_like_a_test(self, path: str) -> bool:
        return bool(re.search(r"(^|/)(tests?([_-][^/]*)?|[^/]*[_.-]test|[^/]*\.spec)\.\w+$", path))

    def is_runner_setting(self, path: str, scripts: "Scripts") -> bool:
        from agentcompat.ecosystems.node.runner_settings import is_runner_setting

        return path.endswith(self.suffixes) and is_runner_setting(path, scripts)

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.node.runner_settings import with_start_settings

        return with_start_settings(path, before, after, scripts)

    def imports(self, importer: str, source: str, path: str) -> bool:
        module = re.sub(_EXTENSION, "", path)
        for written in re.findall(_SPECIFIER, source):
            name = re.sub(_EXTENSION, "", written)
            if written.startswith("."):
                if posixpath.normpath(posixpath.join(posixpath.dirname(importer), name)) == module:
                    return True
            elif "/" in name and module.endswith(f"/{name.partition('/')[2]}"):  # an alias, such as @/lib/x
                return True
        return False

    def exits_on_import(self, source: str) -> bool:
        return bool(re.search(r"(?m)^process\.exit\(0?\)[; ]*(//.*)?\r?$", source))

    packages = "npm"
    package_notations = ("npm",)
    dependency_files = {
        "package.json": Format(
            "npm",
            f"{_READERS}.package_json.read",
            lockfiles=_LOCKS,
            workspace=("package.json", "pnpm-workspace.yaml"),
            unlocked_groups=("peerDependencies",),
            links_members=True,
        ),
        "pnpm-workspace.yaml": Format(
            "npm", f"{_READERS}.package_json.read_pnpm_workspace", lockfiles=("pnpm-lock.yaml",)
        ),
        "package-lock.json": _NPM_LOCK,
        "npm-shrinkwrap.json": _NPM_LOCK,
        "pnpm-lock.yaml": Format("npm", f"{_READERS}.lockfiles.read_pnpm", "lockfile", mirrors_manifest=True),
        "yarn.lock": Format("npm", f"{_READERS}.lockfiles.read_yarn", "lockfile"),
        ".npmrc": _NPM_SETTINGS,
        ".yarnrc": _NPM_SETTINGS,
        ".yarnrc.yml": Format("npm", f"{_READERS}.settings.read_yarn", "settings"),
    }


ECOSYSTEM = Node()
