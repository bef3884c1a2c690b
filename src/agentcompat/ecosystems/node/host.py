"""The Node of a machine, a project's node_modules, and npm's mirrors."""

import json
from collections.abc import Mapping
from contextlib import suppress

from agentcompat.ecosystems.host import Host, Installation, MirrorSettings, SavedSetting


class NodeHost(Host):
    tool = "node"
    version_command = "node --version"
    programs = ("node", "npm", "bun")
    tools_in_home = (".local/share/pnpm",)
    # Or pnpm installs before a script once any package.json has changed, which fails with no network.
    env_after_setup = {"pnpm_config_verify_deps_before_run": "false"}

    package_folders = ("node_modules",)
    borrowed = (".yarn", ".pnp.*")
    caches = (".cache", ".vite", ".vite-temp", ".vitest")

    def package_versions(self, installation: Installation) -> Mapping[str, str]:
        packages, folder = {}, installation.root / "node_modules"
        for manifest in (
            each for glob in ("*", "@*/*") for each in sorted(folder.glob(f"{glob}/package.json"))
        ):
            with suppress(OSError, ValueError, LookupError, TypeError):  # for information only
                name = manifest.parent.relative_to(folder).as_posix()
                packages[f"npm:{name}"] = str(json.loads(manifest.read_bytes())["version"])
        return packages

    installers = {
        "npm": MirrorSettings(
            ("NPM_CONFIG_REGISTRY",),
            "npm_config_registry|NPM_TOKEN|NODE_AUTH_TOKEN",
            (SavedSetting("NPM_CONFIG_REGISTRY", "registry", (".npmrc",)),),
        ),
        "yarn": MirrorSettings(where_set="YARN_(REGISTRY|NPM_REGISTRY_SERVER|NPM_AUTH_TOKEN)"),
    }
    system_files = ("/etc/npmrc",)
    project_files = (
        *(".npmrc", ".yarnrc*", "bunfig.toml"),
        *("*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json", "yarn.lock", "bun.lock"),
    )


HOST = NodeHost()
