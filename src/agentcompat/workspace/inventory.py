"""Which tools and packages a prepared tree runs with."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.ecosystems import ecosystem_of
from agentcompat.ecosystems.host import Installation, hosts
from agentcompat.ecosystems.install_plan import wanted_version
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import version_in
from agentcompat.git.tree import Tree
from agentcompat.workspace.shell import WorkspaceShell
from agentcompat.workspace.snapshot import TREE

PACKAGE_FOLDERS = tuple(name for host in hosts().values() for name in host.package_folders)
ENVIRONMENT_MARKS = tuple(name for host in hosts().values() for name in host.environment_marks)
_DEFAULT_VERSION_FILES = (".tool-versions", ".config/mise/config.toml")


def host_fingerprint(environments: Sequence[Path]) -> object:
    """Changes when a toolchain is upgraded or switched, or a package is installed in one."""
    programs = ["git", *(name for host in hosts().values() for name in host.programs)]
    watched: list[str | Path] = [
        os.path.realpath(found) for name in programs if (found := shutil.which(name))
    ]
    watched += [Path.home() / name for name in _DEFAULT_VERSION_FILES]
    for place in (place for host in hosts().values() for place in host.watched(environments)):
        try:
            watched += [f"{place}/{name}" for name in sorted(os.listdir(place)) if name != "__pycache__"]
        except OSError:
            watched.append(place)
    variables = ["PATH", *(name for host in hosts().values() for name in host.variables)]
    chosen = {name: os.environ.get(name) for name in variables}
    return chosen, [(str(path), os.stat(path).st_mtime_ns) for path in watched if os.path.exists(path)]


def tool_versions(shell: WorkspaceShell, paths: Iterable[str]) -> dict[str, str]:
    """The versions of git and of the toolchains for these files' languages."""
    present = set(map(ecosystem_of, paths))
    questions = {host.tool: host.version_command for each, host in hosts().items() if each in present}
    questions = {"git": "git --version", **questions}
    script = [f'echo "{tool} $({question} 2>/dev/null)"' for tool, question in questions.items()]
    answers = shell.folder / "scratch/versions"
    shell.run("\n".join(script), stdout=answers, stderr=Path(os.devnull), timeout=60)
    found = re.findall(r"^(\w+) [^\d\n]*(\d\S*)", answers.read_text(errors="replace"), re.MULTILINE)
    answers.unlink()
    return {tool: version for tool, version in found if tool in questions}


def other_toolchains(shell: WorkspaceShell, tree: Tree, tools: Mapping[str, str]) -> list[str]:
    """Notes on toolchains whose version the project does not ask for. Raises if an `install` plan depends on one."""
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


def checked_packages(
    shell: WorkspaceShell, environments: Sequence[Path], tools: Collection[str]
) -> dict[str, str]:
    """The version of each installed package.

    Raises if an installed copy of the project would hide a patch from the tests.
    """
    packages: dict[str, str] = {}
    for host in hosts().values():
        uses_host = shell.sandbox.name != "container" and host.tool in tools
        installation = Installation(shell.folder / TREE, shell.inside_root, environments, uses_host)
        host.refuse_installed_copy(shell.task, installation)
        packages |= host.package_versions(installation)
    return packages
