"""Find what the programs on PATH need in order to run, and no more of the user's files than that.

Paths are strings here: a PATH holds thousands of entries, and this is on the way to every first command.
"""

# ruff: noqa: PTH

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from os.path import basename, dirname, exists, isdir, join

from agentcompat.sandbox.command import Command
from agentcompat.sandbox.host import host_path

SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")

# A folder that holds one of these is a toolchain through and through.
MARKS = ("pyvenv.cfg", "conda-meta", "Cellar", "pkg/tool", "lib/jvm.cfg", "bin/m2.conf", "libexec/pyenv")
# Any other folder with a `bin` may be somebody's project, so only these parts are shown.
PARTS = ("lib", "lib64", "libexec", "include", "share")
CREDENTIALS = (".condarc", "etc/npmrc", "conf/settings.xml")
HOME_VARIABLES = ("JAVA_HOME", "GOROOT", "CONDA_PREFIX", "VIRTUAL_ENV", "DOTNET_ROOT", "MAVEN_HOME")
VERSION_VARIABLES = ("PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "RUSTUP_TOOLCHAIN")
SHIM_VARIABLES = {"asdf": "ASDF_DATA_DIR", "mise": "MISE_DATA_DIR"}


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@dataclass
class Needs:
    paths: set[str] = field(default_factory=set)
    """Files and folders to show, with no link in their names."""
    links: dict[str, str] = field(default_factory=dict)
    """The links on the way to them, and where each leads."""
    credentials: set[str] = field(default_factory=set)
    """Files among them to keep out of sight."""
    variables: dict[str, str] = field(default_factory=dict)


class Toolchains:
    """Remembers what it found, for the length of a run."""

    def __init__(self) -> None:
        self._found: dict[tuple[tuple[str, ...], ...], Needs] = {}

    def needed_by(self, command: Command) -> Needs:
        # A command could plant links in what it can write, so no search starts there.
        writable = [str(mount.source) for mount in command.mounts if mount.writable]
        entries = [
            *map(str, command.path_first),
            *command.env.get("PATH", "").split(":"),
            *host_path().split(":"),
        ]
        entries += [
            str(mount.source / "bin")
            for mount in command.mounts
            if not mount.writable and exists(mount.source / "pyvenv.cfg")
        ]
        folders = tuple(
            entry
            for entry in dict.fromkeys(entries)
            if entry.startswith("/") and not any(within(entry, folder) for folder in writable)
        )
        programs = tuple(str(program.path) for program in command.programs)
        if (folders, programs) not in self._found:
            self._found[folders, programs] = find_needs(folders, programs)
        return self._found[folders, programs]


def find_needs(folders: Iterable[str], programs: Iterable[str], *, from_variables: bool = True) -> Needs:
    search = _Search()
    for folder in folders:
        search.add_folder(folder)
    for program in programs:
        search.add_program(program)
    if from_variables:
        search.add_variables()
    return search.needs


class _Search:
    def __init__(self) -> None:
        self.needs = Needs()
        self._home = os.path.realpath(os.path.expanduser("~"))
        self._seen: set[str] = set()

    def add_folder(self, folder: str) -> None:
        """A folder of programs, and the programs that its links lead to."""
        real = self._follow(folder)
        if real in self._seen or not isdir(real):
            return
        self._seen.add(real)
        self._add_installation(real)
        with contextlib.suppress(OSError), os.scandir(real) as entries:
            for entry in entries:
                if entry.is_symlink() and not _stays_in_system(real, os.readlink(entry.path)):
                    self.add_program(entry.path)
        if "/usr/bin" in real:
            self.add_folder("/etc/alternatives")

    def add_program(self, program: str) -> None:
        if not (os.path.isfile(program) and os.access(program, os.X_OK)):
            return
        real = self._follow(program)
        folder = dirname(real)
        if "/node_modules/" in real or (
            basename(folder) in ("bin", "libexec", "shims") and self._is_own(folder)
        ):
            self._add_installation(folder)
        self._show(real)

    def add_variables(self) -> None:
        for name in HOME_VARIABLES:
            if (folder := os.environ.get(name, "")).startswith("/") and isdir(folder):
                self.add_folder(join(folder, "bin"))
                self.needs.variables[name] = folder
        self.needs.variables |= {name: os.environ[name] for name in VERSION_VARIABLES if name in os.environ}

    def _is_own(self, folder: str) -> bool:
        """Whether the folder's parent could belong to one toolchain, unlike a home or ~/.local."""
        return not self._is_shared(dirname(folder))

    def _is_shared(self, folder: str) -> bool:
        personal = (join(self._home, name) for name in (".local/share", ".config", ".cache"))
        return folder in ("/tmp", "/var", "/var/tmp", "/home") or any(
            within(each, folder) for each in personal
        )

    def _add_installation(self, programs: str) -> None:
        if _in_system(programs) and not exists(join(dirname(programs), "pyvenv.cfg")):
            return
        prefix, packages, _ = f"{programs}/".partition("/node_modules/")
        self._show(prefix + packages.rstrip("/") if packages else programs)
        if exists(join(programs, "rustup")):
            self._add_home("RUSTUP_HOME", os.environ.get("RUSTUP_HOME") or join(self._home, ".rustup"))
        prefix = dirname(programs)
        if prefix == join(self._home, ".local") and isdir(join(prefix, "lib")):
            self._show(self._follow(join(prefix, "lib")))
            self.needs.variables["PYTHONUSERBASE"] = prefix
        if not packages and self._is_own(programs):
            self._add_prefix(prefix, basename(programs))

    def _add_prefix(self, prefix: str, programs: str) -> None:
        if programs == "shims":
            manager = basename(prefix).lstrip(".")
            manager = "pyenv" if exists(join(prefix, "libexec/pyenv")) else manager
            if manager.isascii() and manager.isidentifier():
                self._add_home(SHIM_VARIABLES.get(manager, f"{manager.upper()}_ROOT"), prefix)
        elif any(exists(join(prefix, mark)) for mark in MARKS) and not _is_project(prefix):
            self._show(prefix)
        elif programs in ("bin", "sbin", "libexec"):
            for part in (*PARTS, "pyvenv.cfg"):
                if exists(join(prefix, part)):
                    self._show(self._follow(join(prefix, part)))
        self.needs.credentials |= {join(prefix, name) for name in CREDENTIALS if exists(join(prefix, name))}
        self._add_base_interpreter(prefix)

    def _add_base_interpreter(self, environment: str) -> None:
        if environment in self._seen:
            return
        self._seen.add(environment)
        with contextlib.suppress(OSError), open(join(environment, "pyvenv.cfg"), "rb") as settings:
            for line in settings:
                key, _, value = os.fsdecode(line).partition("=")
                if key.strip() == "home" and value.strip().startswith("/"):
                    self.add_program(join(value.strip(), "python3"))
            self.add_program(join(environment, "bin/python"))

    def _add_home(self, variable: str, folder: str) -> None:
        if isdir(folder):
            self._show(self._follow(folder))
            self.needs.variables[variable] = folder

    def _show(self, real: str) -> None:
        if not _in_system(real) and not self._is_shared(real):
            self.needs.paths.add(real)

    def _follow(self, path: str, hops: int = 40) -> str:
        """The real path, noting each link on the way."""
        reached = "/"
        for name in path.split("/"):
            reached = os.path.normpath(join(reached, name))
            if hops and os.path.islink(reached):
                link, reached = reached, self._follow(join(dirname(reached), os.readlink(reached)), hops - 1)
                if not _in_system(link):
                    self.needs.links[link] = reached
        return reached


def _in_system(path: str) -> bool:
    return f"{path}/".startswith(_SYSTEM_FOLDERS)


_SYSTEM_FOLDERS = tuple(f"{folder}/" for folder in SYSTEM)


def _stays_in_system(folder: str, target: str) -> bool:
    """True of nearly every link in /usr/bin, which spares following them."""
    return _in_system(folder) and _in_system(os.path.normpath(join(folder, target)))


def _is_project(folder: str) -> bool:
    """A checkout that is also a virtual environment, as after `python -m venv .`."""
    return exists(join(folder, "pyvenv.cfg")) and exists(join(folder, ".git"))
