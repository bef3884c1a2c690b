"""A project as `init` finds it, and the commit in which it looks."""

import posixpath
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from agentcompat.common.errors import ConfigError, Problem
from agentcompat.common.loose_json import LooseJson
from agentcompat.config.install import Install
from agentcompat.config.settings import Service
from agentcompat.ecosystems.dependency import UnreadableError
from agentcompat.ecosystems.documents import load_json, load_toml, load_yaml
from agentcompat.ecosystems.names import TEST_FOLDERS
from agentcompat.git.tree import Tree, parents

# A manifest in one of these belongs to a sample or to somebody else.
SIDE_FOLDERS = frozenset(
    {"bench", "benches", "benchmark", "benchmarks", "demo", "demos", "doc", "docs", "example", "examples"}
    | {"fixture", "fixtures", "fuzz", "node_modules", "playground", "sample", "samples", "template"}
    | {"templates", "testdata", "third_party", "vendor", "website"}
)
SUITE_FOLDERS = TEST_FOLDERS | {"e2e", "spec", "specs", "testing"}
PLAIN_IMAGE = "buildpack-deps:stable"


@dataclass(frozen=True, kw_only=True)
class Project:
    folder: str
    """Empty for the repository's root."""
    language: str = ""
    """The name of the ecosystem that found it."""
    source: str = ""
    """The file that says to test it this way. Empty where that was worked out from its manifests."""
    summary: str
    """Such as "Python, uv, pytest"."""
    install: tuple[Install, ...] = ()
    setup: tuple[str, ...] = ()
    """Runs after `install`, for each commit."""
    builds: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    """Like `setup` and `builds`, to be run at the repository's root."""
    junit: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    services: tuple[Service, ...] = ()
    image: str
    installers: tuple[str, ...] = ()
    """The programs that download its packages, whose mirror settings `setup` needs."""
    slow: bool = False
    notes: tuple[str, ...] = ()

    def holds(self, path: str) -> bool:
        return not self.folder or path.startswith(f"{self.folder}/")


@dataclass(frozen=True)
class Folder:
    """One folder of a commit. Names are relative to it."""

    tree: Tree
    path: str = ""

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.tree, posixpath.join(self.path, name))

    def __contains__(self, name: str) -> bool:
        return self.at(name).path in self.tree.paths()

    def at(self, written: str) -> "Folder":
        """The folder that `cd` would lead to."""
        return Folder(self.tree, posixpath.normpath(f"/{self.path}/{written}").lstrip("/"))

    def and_above(self) -> list["Folder"]:
        """This folder, then each one up to the root."""
        return [Folder(self.tree, path) for path in (self.path, *parents(self.path), "")]

    def holds(self, other: "Folder") -> bool:
        return other.path != self.path and (not self.path or other.path.startswith(f"{self.path}/"))

    def way_to(self, other: "Folder") -> str:
        return posixpath.relpath(f"/{other.path}", f"/{self.path}")

    def names(self) -> list[str]:
        """Every file, at any depth."""
        prefix = self.path and f"{self.path}/"
        return [path.removeprefix(prefix) for path in self.tree.paths() if path.startswith(prefix)]

    def text(self, *names: str) -> str:
        """The files' texts, joined. A missing file counts as empty."""
        files = self.tree.files(self.at(name).path for name in names if name in self).values()
        return "\n".join(file.content.decode("utf-8-sig", errors="replace") for file in files if file)

    def manifest(self, name: str) -> LooseJson:
        """A JSON or TOML file. A missing one is empty."""
        load = load_json if name.endswith(".json") else load_toml
        try:
            return LooseJson(load(self.text(name)) if name in self else None)
        except UnreadableError as error:
            problem = Problem((self / name).path, error.line, f"{error}; correct it and commit")
            raise ConfigError([problem]) from None

    def yaml(self, name: str) -> LooseJson:
        """A YAML file, with every scalar as text. A missing or invalid file counts as empty."""
        try:
            return LooseJson(next(iter(load_yaml(self.text(name))), None))
        except UnreadableError:
            return LooseJson()

    def commands(self, *lines: str) -> tuple[str, ...]:
        """The lines, made to run in this folder."""
        if not self.path:
            return lines
        folder = shlex.quote(f"./{self.path}" if self.path.startswith("-") else self.path)
        return tuple(f"cd {folder} && {f'({line})' if '||' in line else line}" for line in lines)

    def folders_with(self, *manifests: str) -> list["Folder"]:
        """This one and those below it that hold one of these files, outermost first."""
        found = {posixpath.dirname(name) for name in self.names() if posixpath.basename(name) in manifests}
        return [
            self / name if name else self
            for name in sorted(found)
            if not is_aside(f"{name}/", SIDE_FOLDERS | SUITE_FOLDERS)
        ]


def qualified(image: str) -> str:
    """The image's full name, since Podman has no default registry."""
    return f"docker.io/library/{image}"


def is_aside(path: str, folders: Collection[str] = SIDE_FOLDERS) -> bool:
    names = (posixpath.basename(folder) for folder in parents(path))
    return any(name in folders or name.startswith((".", "_")) for name in names)


def outermost(folders: Iterable[Folder]) -> list[Folder]:
    every = list(folders)
    return [folder for folder in every if not any(other.holds(folder) for other in every)]
