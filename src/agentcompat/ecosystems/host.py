"""What a machine holds of each ecosystem: its tools, its installed packages and its mirror settings."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple

from agentcompat.config.task import Task
from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.protocol import Ecosystem
from agentcompat.git.start import Start


class SavedSetting(NamedTuple):
    """A mirror that may be named in a file of the user's home, in place of its variable."""

    variable: str
    key: str
    """A regular expression for the setting's key in those files."""
    files: tuple[str, ...]


class MirrorSettings(NamedTuple):
    """The mirror settings of one installer, such as pip or npm."""

    usual: tuple[str, ...] = ()
    """Variables that `init` always lists, since a colleague or CI may set them."""
    where_set: str = "(?!)"
    """A regular expression for variables that `init` lists only if they are set on this machine."""
    saved: tuple[SavedSetting, ...] = ()


@dataclass(frozen=True)
class Installation:
    """A prepared tree, and where its tests find their packages."""

    root: Path
    inside_root: Path
    environments: Sequence[Path]
    """Virtual environments, in the tree or borrowed."""
    uses_host: bool
    """Whether the packages that are installed for the whole machine are in reach."""


class Host:
    """A folder's `host.py` subclasses this, and names an instance `HOST`. Each part is optional."""

    # Tools

    tool: ClassVar[str] = ""
    """The name under which a run records its toolchain's version."""
    version_command: ClassVar[str] = ""
    programs: ClassVar[tuple[str, ...]] = ()
    variables: ClassVar[tuple[str, ...]] = ()
    """A prepared tree is stale once one of these programs or variables has changed."""

    def watched(self, environments: Sequence[Path]) -> Iterable[Path]:
        """Files and folders whose change also makes a prepared tree stale."""
        return ()

    tools_in_home: ClassVar[tuple[str, ...]] = ()
    """Where its installers put programs, other than in a `bin`."""

    env_after_setup: ClassVar[Mapping[str, str]] = {}
    """Variables for agents, builds and tests, however the project was installed."""

    def activation(
        self, root: Path, inside_root: Path, borrowed: Sequence[str]
    ) -> tuple[Sequence[str], Mapping[str, str]]:
        """The folders for PATH and the variables that make the project's environment active.

        `borrowed` names the environments that are mounted at the top of the tree.
        """
        return (), {}

    # Installed packages

    package_folders: ClassVar[tuple[str, ...]] = ()
    """Names of folders that hold nothing but installed packages."""
    environment_marks: ClassVar[tuple[str, ...]] = ()
    """Names of the files that make a folder a virtual environment."""
    borrowed: ClassVar[tuple[str, ...]] = ()
    """Globs for other files that an install leaves in a checkout, to be copied into workspaces."""
    caches: ClassVar[tuple[str, ...]] = ()
    """Names of tools' cache folders inside those, which are not worth copying."""

    def downloads(self) -> Mapping[str, Path]:
        """The user's download caches, by their path within a home. None may hold tokens."""
        return {}

    def package_versions(self, installation: Installation) -> Mapping[str, str]:
        return {}

    def way_to_the_sources(self, task: Task) -> str:
        """How the task's commands reach the sources. It is part of the prepared tree's cache key."""
        return ""

    def refuse_installed_copy(self, task: Task, installation: Installation) -> None:
        """Raise where the tests would run a copy of the start commit, and never see a patch."""

    def installed_copies(self, start: Start, environments: Sequence[Path]) -> Iterable[Path]:
        """Installed copies of the project's own code.

        They may be newer than the commit, so the sandbox hides them.
        """
        return ()

    def refuse_links_to(self, checkout: Path, environments: Sequence[Path]) -> None:
        """Raise where, with no sandbox, the tests would run the code in the user's checkout."""

    # Mirrors

    installers: ClassVar[Mapping[str, MirrorSettings]] = {}
    """Keyed by the names in `Project.installers`."""
    system_files: ClassVar[tuple[str, ...]] = ()
    project_files: ClassVar[tuple[str, ...]] = ()
    """The files, and globs for the files, that may name a mirror."""

    def about_mirrors(self, path: str, text: str) -> str:
        """The part of such a file in which an address may be a mirror's."""
        return text


@cache
def hosts() -> Mapping[Ecosystem, Host]:
    having = (each for each in ecosystems() if (Path(__file__).parent / each.name / "host.py").exists())
    return {each: importlib.import_module(f"{__package__}.{each.name}.host").HOST for each in having}
