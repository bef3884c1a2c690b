"""Which tools and packages a prepared tree runs with."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.config.task import Task
from agentcompat.ecosystems.install_plan import wanted_version
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import version_in
from agentcompat.git.tree import Tree
from agentcompat.workspace.shell import Shell
from agentcompat.workspace.snapshot import TREE

# Each tool, the suffixes of the files that call for it, and how to ask for its version.
_TOOLS = {
    "git": ((), "git --version"),
    "python": ((".py",), "for p in .venv/bin/python venv/bin/python python python3; do $p -V && break; done"),
    "node": ((".js", ".mjs", ".cjs", ".ts", ".tsx"), "node --version"),
    "go": ((".go",), "go version"),
    "cargo": ((".rs",), "cargo --version"),
    "java": ((".java", ".kt"), "java --version"),
    "ruby": ((".rb",), "ruby --version"),
}
_DEFAULT_VERSION_FILES = (".pyenv/version", ".tool-versions", ".config/mise/config.toml")
_PROGRAMS = (*_TOOLS, "python3", "npm", "rustc", "mvn", "make", "cc")
# With any of these, pytest puts the root first on the path.
_ROOT_MARKS = ("conftest.py", "tests/__init__.py", "test/__init__.py")
_SITES = ("lib/python3*/site-packages", "lib/python3*/dist-packages")


def site_folders(environments: Iterable[Path], *, hosts: bool = True) -> list[Path]:
    """Where these Python environments keep packages, after those of the ones on PATH."""
    on_path = [
        Path(folder).parent for folder in os.get_exec_path() if os.access(f"{folder}/python3", os.X_OK)
    ]
    shims = [
        prefix for each in on_path if (each / "shims").is_dir() for prefix in sorted(each.glob("versions/*"))
    ]
    prefixes = [Path.home() / ".local", *shims, *reversed(on_path)] if hosts else []
    sites = [
        site for prefix in (*prefixes, *environments) for each in _SITES for site in sorted(prefix.glob(each))
    ]
    return list(dict.fromkeys(sites))


def host_fingerprint(environments: Iterable[Path]) -> object:
    """Changes when a toolchain is upgraded or switched, or a package is installed in one."""
    programs = [os.path.realpath(found) for name in _PROGRAMS if (found := shutil.which(name))]
    rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    folders = [*site_folders(environments), rustup, rustup / "toolchains"]
    watched: list[str | Path] = [*programs, *(Path.home() / name for name in _DEFAULT_VERSION_FILES)]
    for folder in folders:
        with suppress(OSError):
            watched += [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name != "__pycache__"]
    chosen = {
        name: os.environ.get(name) for name in ("PATH", "JAVA_HOME", "PYENV_VERSION", "RUSTUP_TOOLCHAIN")
    }
    return chosen, [(str(path), os.stat(path).st_mtime_ns) for path in watched if os.path.exists(path)]


def tool_versions(shell: Shell, paths: Iterable[str]) -> dict[str, str]:
    suffixes = {path[path.rfind(".") :] for path in paths}
    script = [
        f'echo "{tool} $({question} 2>/dev/null)"'
        for tool, (wanted, question) in _TOOLS.items()
        if not wanted or suffixes.intersection(wanted)
    ]
    answers = shell.folder / "scratch/versions"
    shell.run("\n".join(script), stdout=answers, stderr=Path(os.devnull), timeout=60)
    found = re.findall(r"^(\w+) [^\d\n]*(\d\S*)", answers.read_text(errors="replace"), re.MULTILINE)
    answers.unlink()
    return {tool: version for tool, version in found if tool in _TOOLS}


def other_toolchains(shell: Shell, tree: Tree, tools: Mapping[str, str]) -> list[str]:
    """Where a version is in use that the project does not ask for, and that no plan has chosen."""
    chosen = {install.language for install in shell.task.install}
    for plan in shell.plans:
        found = tools.get(plan.install.language, "")
        if not plan.toolchain and found and not plan.wanted.admits(version_in(found)):
            raise InfraError(
                "setup", f"{plan.wanted.unmet_by(plan.install.language, found)} Name an `image` that has it."
            )
    return [
        f"{wanted.unmet_by(name, found)} With `install: {name}`, an installed one that fits is chosen."
        for name, found in tools.items()
        if name not in chosen and not (wanted := wanted_version(name, Folder(tree))).admits(version_in(found))
    ]


def package_versions(root: Path, sites: Iterable[Path]) -> dict[str, str]:
    packages = {}
    for site in sites:
        for record in sorted(site.glob("*.dist-info")):
            name, _, version = record.stem.partition("-")
            packages[re.sub("[_.]+", "-", name.lower())] = version
    for pattern in ("node_modules/*/package.json", "node_modules/@*/*/package.json"):
        for manifest in sorted(root.glob(pattern)):
            with suppress(OSError, ValueError, LookupError, TypeError):  # it is a record, and decides nothing
                name = manifest.parent.relative_to(root / "node_modules").as_posix()
                packages[f"npm:{name}"] = str(json.loads(manifest.read_bytes())["version"])
    return packages


def refuse_installed_copy(shell: Shell, sites: Iterable[Path]) -> None:
    """After a plain `pip install .`, tests import the installed copy wherever the sources are out of reach."""
    if (way := way_to_the_sources(shell.task)) == "its own":
        return
    for origin in (each for site in sites for each in site.glob("*.dist-info/direct_url.json")):
        text = origin.read_text(errors="replace")
        if f'"file://{shell.inside_root}"' not in unquote(text) or re.search(r'"editable":\s*true', text):
            continue
        modules = re.findall(
            r"^(\w[^,]*\.py),", origin.with_name("RECORD").read_text(errors="replace"), re.MULTILINE
        )
        at_root = any((shell.folder / TREE / module).exists() for module in modules)
        if modules and not (
            at_root
            and (way == "the root" or any((shell.folder / TREE / mark).exists() for mark in _ROOT_MARKS))
        ):
            raise ConfigError(
                f"{origin.parent.stem} is installed as a copy of the start commit, so the tests might never see "
                "a patch. Install it with `pip install -e .`, or install it again in `build_command`."
            )


def way_to_the_sources(task: Task) -> Literal["its own", "the root", "none"]:
    """How the task's commands get past an installed copy. `python -m` puts the root first on the path."""
    verification = task.verification
    if verification.build_command or "PYTHONPATH" in f"{verification.env} {verification.test_command}":
        return "its own"
    commands = verification.test_command + task.acceptance_commands
    return "the root" if all(re.search(r"python[\d.]* -[mc] ", command) for command in commands) else "none"
