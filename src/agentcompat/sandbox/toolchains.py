"""Find what the programs on PATH need in order to run, and no more of the user's files than that."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from agentcompat.sandbox import mise
from agentcompat.sandbox.command import Command
from agentcompat.sandbox.host import host_path

SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
_SYSTEM_PREFIXES = tuple(f"{folder}/" for folder in SYSTEM)

# A folder that holds one of these is a toolchain's installation, and is shown whole.
MARKS = (
    "pyvenv.cfg",
    "conda-meta",
    "Cellar",
    "pkg/tool",
    "lib/jvm.cfg",
    "bin/m2.conf",
    "libexec/pyenv",
    "codex-package.json",
)
# Any other folder with a `bin` may be somebody's project, so only these parts are shown.
PARTS = ("lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
CREDENTIALS = (".condarc", "etc/npmrc")
HOME_VARIABLES = ("JAVA_HOME", "GOROOT", "CONDA_PREFIX", "VIRTUAL_ENV", "DOTNET_ROOT", "MAVEN_HOME")
VERSION_VARIABLES = ("PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "RUSTUP_TOOLCHAIN")
MOST_LINKS = 40


@dataclass
class ToolchainFiles:
    paths: set[str] = field(default_factory=set)
    """Files and folders to show, with no link in their names."""
    links: dict[str, str] = field(default_factory=dict)
    """The links on the way to them, and where each leads."""
    credentials: set[str] = field(default_factory=set)
    """Files among them to keep out of sight."""
    variables: dict[str, str] = field(default_factory=dict)


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def in_system(path: str | Path) -> bool:
    return f"{path}/".startswith(_SYSTEM_PREFIXES)


def node_modules_of(path: Path) -> Path | None:
    """The outermost node_modules above a path. npm and pnpm keep a package's dependencies beside it."""
    return next((folder for folder in reversed(path.parents) if folder.name == "node_modules"), None)


class Toolchains:
    """Finds the files that each command's toolchains need, and remembers them for the run."""

    def __init__(self) -> None:
        self._found: dict[tuple[tuple[str, ...], tuple[Path, ...]], ToolchainFiles] = {}

    def needed_by(self, command: Command) -> ToolchainFiles:
        # Skip PATH entries inside the workspace: on the host, those paths are the user's own checkout.
        covered = [str(mount.target) for mount in command.mounts if mount.writable]
        entries = [
            each for each in map(str, command.path_first) if not any(within(each, top) for top in covered)
        ]
        entries += f"{command.env.get('PATH', '')}:{host_path()}".split(":")
        entries += [
            str(mount.source / "bin")
            for mount in command.mounts
            if not mount.writable and os.access(mount.source / "pyvenv.cfg", os.R_OK)
        ]
        # A command could plant links in what it can write, so no search starts there.
        writable = [str(mount.source) for mount in command.mounts if mount.writable]
        folders = tuple(
            entry
            for entry in dict.fromkeys(entries)
            if entry.startswith("/") and not any(within(entry, folder) for folder in writable)
        )
        programs = tuple(program.path for program in command.programs)
        if (folders, programs) not in self._found:
            search = ToolchainSearch()
            search.add_folders(map(Path, folders))
            search.add_variables()
            for program in programs:
                search.add_program(program)
            self._found[folders, programs] = search.needs
        return self._found[folders, programs]


class ToolchainSearch:
    def __init__(self) -> None:
        self.needs = ToolchainFiles()
        self._home = Path.home().resolve()
        self._personal = [self._home / name for name in (".local/share", ".config", ".cache")]
        self._listed: set[Path] = set()
        self._installations: set[Path] = set()

    def add_folders(self, folders: Iterable[Path]) -> None:
        """Folders of programs, and the programs that their links lead to."""
        for folder in folders:
            with contextlib.suppress(OSError):  # PATH often names what is gone, or is not ours to read
                self._add_folder(self._follow(folder))

    def add_program(self, program: Path) -> None:
        if os.access(program, os.X_OK) and program.is_file():
            real = self._follow(program)
            self._show(real)
            installed = real.parent.name in ("bin", "libexec", "shims") and not self._is_shared(
                real.parent.parent
            )
            if installed or node_modules_of(real):
                self._add_installation(real.parent)
            if not in_system(program):
                self._add_environment(program.parent.parent)

    def add_variables(self) -> None:
        for name in HOME_VARIABLES:
            if (folder := os.environ.get(name, "")).startswith("/"):
                self.add_folders([Path(folder, "bin")])
                self.needs.variables[name] = folder
        self.needs.variables |= {name: os.environ[name] for name in VERSION_VARIABLES if name in os.environ}

    def _add_folder(self, real: Path) -> None:
        if real in self._listed or self._is_shared(real):
            return
        self._listed.add(real)
        with os.scandir(real) as entries:
            links = [entry.path for entry in entries if entry.is_symlink()]
        self._add_installation(real)
        for link in links:
            # Strings are faster than Paths, and /usr/bin has hundreds of links that need no more than this check.
            target = os.path.normpath(os.path.join(real, os.readlink(link)))  # noqa: PTH115, PTH118
            if not (in_system(link) and in_system(target)):
                self.add_program(Path(link))
        if real == Path("/usr/bin"):
            self._add_folder(Path("/etc/alternatives"))

    def _add_installation(self, programs: Path) -> None:
        if programs in self._installations:
            return
        self._installations.add(programs)
        prefix = programs.parent
        if packages := node_modules_of(programs / "any"):
            self._show(packages)
            return
        self._show(programs)
        if (programs / "rustup").exists():
            self._add_home("RUSTUP_HOME", Path(os.environ.get("RUSTUP_HOME") or self._home / ".rustup"))
        if prefix == self._home / ".local" and (prefix / "lib").is_dir():
            self._show(self._follow(prefix / "lib"))
            self.needs.variables["PYTHONUSERBASE"] = str(prefix)
        if in_system(prefix):
            self._add_environment(prefix)
        elif not self._is_shared(prefix):
            self._add_prefix(prefix, programs.name)

    def _add_prefix(self, prefix: Path, programs: str) -> None:
        is_checkout = (prefix / "pyvenv.cfg").exists() and (prefix / ".git").exists()  # `python -m venv .`
        if programs == "shims":
            self._add_version_manager(prefix)
        elif not is_checkout and any((prefix / mark).exists() for mark in MARKS):
            self._show(prefix)
        elif programs in ("bin", "sbin", "libexec"):
            for part in PARTS:
                if (prefix / part).exists():
                    self._show(self._follow(prefix / part))
        self.needs.credentials |= {str(prefix / name) for name in CREDENTIALS if (prefix / name).exists()}
        self._add_environment(prefix)

    def _add_version_manager(self, root: Path) -> None:
        manager = "pyenv" if (root / "libexec/pyenv").exists() else root.name.lstrip(".")
        shim = next((each.resolve() for each in (root / "shims").iterdir() if each.exists()), None)
        if shim and shim.name == "mise":  # each of its shims is a link to itself
            config = mise.global_config(shim).resolve()
            self._show(config)
            self._add_home("MISE_DATA_DIR", root)
            # It refuses a repository's mise.toml until trusted, and keeps that trust in the user's home.
            self.needs.variables |= {"MISE_GLOBAL_CONFIG_FILE": str(config), "MISE_TRUSTED_CONFIG_PATHS": "/"}
        elif manager == "asdf":
            self._add_home("ASDF_DATA_DIR", root)
        elif manager.isascii() and manager.isidentifier():
            self._add_home(f"{manager.upper()}_ROOT", root)

    def _add_environment(self, prefix: Path) -> None:
        """If it is a virtual environment: itself, and its base interpreter."""
        if prefix in self._installations or not (prefix / "pyvenv.cfg").is_file():
            return
        self._installations.add(prefix)
        self._add_installation(self._follow(prefix / "bin"))
        self.add_program(prefix / "bin/python")
        for line in os.fsdecode((prefix / "pyvenv.cfg").read_bytes()).splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "home":
                self.add_program(Path(value.strip(), "python3"))

    def _add_home(self, variable: str, folder: Path) -> None:
        if folder.is_dir():
            self._show(self._follow(folder))
            self.needs.variables[variable] = str(folder)

    def _is_shared(self, folder: Path) -> bool:
        """Whether the folder is for all sorts of things, as a home or ~/.local is."""
        if str(folder) in ("/tmp", "/var", "/var/tmp", "/home"):
            return True
        return any(within(str(personal), str(folder)) for personal in self._personal)

    def _show(self, real: Path) -> None:
        if not in_system(real) and not self._is_shared(real):
            self.needs.paths.add(str(real))

    def _follow(self, path: Path, links_left: int = MOST_LINKS) -> Path:
        """The real path, noting each link on the way."""
        reached = Path("/")
        for name in path.absolute().parts[1:]:
            reached = reached.parent if name == ".." else reached / name
            if links_left and reached.is_symlink():
                link, reached = reached, self._follow(reached.parent / reached.readlink(), links_left - 1)
                if not in_system(link):
                    self.needs.links[str(link)] = str(reached)
        return reached
