"""How to install one project at one commit. An ecosystem says so with `plan` in its `installer.py`."""

import datetime
import importlib
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.config.install import Install
from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import ANY_VERSION, Toolchain, WantedVersion

DOWNLOADS = ".cache/agentcompat-downloads"
"""A folder in the workspace's home that is deleted after installing. Installers' caches belong there."""


@dataclass(frozen=True, kw_only=True)
class InstallRequest:
    folder: Folder
    install: Install
    date: datetime.date | None
    """No package is to be newer. None for today's."""
    on_host: bool
    """False in a container image, whose toolchains are unknown."""
    variables: Mapping[str, str]
    """The environment variables that the install commands will get."""


@dataclass(frozen=True)
class Method:
    """One way to do a step."""

    line: str
    caveat: str = ""
    """A note for the user if this method is the one that succeeds."""
    hides_faults: bool = False
    """This method works around a broken file, so a patch may use it only if the start commit needed it too."""


InstallStep = tuple[Method, ...]
"""The methods for one step, tried in turn until one succeeds."""


@dataclass(frozen=True, kw_only=True)
class InstallPlan:
    """In `path` and `env`, a leading `~/` stands for the workspace's home, and `./` for its root."""

    install: Install
    summary: str
    """Such as "Python 3.12.1, uv"."""
    dependencies: tuple[InstallStep, ...]
    """Run once for all commits with the same `inputs`. They leave none of the project's own code in `kept`."""
    inputs: tuple[str, ...]
    """The files that decide what `dependencies` installs."""
    bearing: Callable[[bytes], bytes] = lambda content: content
    """Reduces an input file to the part that affects the install, for the cache key."""
    kept: tuple[str, ...] = ()
    """Globs for the names of what `dependencies` makes in the tree. All that it makes in the home is kept."""
    project: tuple[InstallStep, ...] = ()
    """Run for each commit."""
    toolchain: Toolchain | None = None
    path: tuple[str | Path, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    install_env: Mapping[str, str] = field(default_factory=dict)
    """Variables for the install steps only, and not for tests or agents."""
    caveats: tuple[str, ...] = ()
    wanted: WantedVersion = ANY_VERSION
    """Checked afterwards where the plan cannot choose the toolchain, as in an image."""
    record: Callable[[Callable[[str], str]], Mapping[str, object]] = lambda read: {}
    """Given a way to read the installed tree, the keys of an `install` entry that pins this install."""


def placed(written: str | Path, root: Path | str, home: Path | str) -> str:
    """Expand a leading `~/` or `./` in one of a plan's paths or values."""
    places, text = {"~/": home, "./": root}, str(written)
    return f"{places[text[:2]]}/{text[2:]}" if text[:2] in places else text


def activation(
    plans: Sequence[InstallPlan], root: Path | str, home: Path | str
) -> tuple[list[str], dict[str, str]]:
    """What goes in front of PATH, and the variables. The first plan comes before the others."""
    path = [placed(folder, root, home) for plan in plans for folder in plan.path]
    env = {name: placed(value, root, home) for plan in reversed(plans) for name, value in plan.env.items()}
    return list(dict.fromkeys(path)), env


def plan_install(request: InstallRequest) -> InstallPlan | None:
    """None where the commit has no such project."""
    ecosystem = next(each for each in ecosystems() if each.name == request.install.language)
    inputs = [
        path
        for path in request.folder.tree.paths()
        if path.rpartition("/")[2] in ecosystem.dependency_files or ecosystem.dependency_format(path)
    ]
    installer = importlib.import_module(f"{__package__}.{ecosystem.name}.installer")
    plan: InstallPlan | None = installer.plan(request, inputs)
    return plan


def wanted_version(language: str, folder: Folder) -> WantedVersion:
    """What the project's files ask for, where its ecosystem's installer can tell."""
    with suppress(ImportError, AttributeError, ConfigError):
        wanted: WantedVersion = importlib.import_module(f"{__package__}.{language}.installer").wanted_version(
            folder
        )
        return wanted
    return ANY_VERSION


def plain_steps(*lines: str) -> tuple[InstallStep, ...]:
    return tuple((Method(line),) for line in lines)


def linking(toolchain: Toolchain, programs: tuple[str, ...], tools: str) -> str:
    """A shell line that links these programs into `tools`.

    Putting their own folder on PATH could shadow other programs.
    """
    beside = [str(path) for name in programs if (path := toolchain.program.with_name(name)).exists()]
    return f"mkdir -p {tools} && ln -sf {shlex.join(beside or [str(toolchain.program)])} {tools}/"
