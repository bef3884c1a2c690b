"""Choose among the versions of a language that this machine has."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.ecosystems.project import Folder

Version = tuple[int, ...]

# The variable that names each version manager's folder, and where that is otherwise.
_MANAGERS = {
    "MISE_DATA_DIR": ".local/share/mise",
    "ASDF_DATA_DIR": ".asdf",
    "PYENV_ROOT": ".pyenv",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "NVM_DIR": ".nvm",
    "FNM_DIR": ".local/share/fnm",
    "VOLTA_HOME": ".volta",
}


def version_in(text: str) -> Version:
    """The first version number in the text, or an empty tuple."""
    found = re.search(r"\d{1,9}(\.\d{1,9}){0,2}", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


@dataclass(frozen=True)
class Toolchain:
    version: Version
    program: Path
    """The real executable, never a version manager's shim."""


@dataclass(frozen=True)
class WantedVersion:
    text: str
    source: str
    """The file or key that asks for it."""
    admits: Callable[[Version], bool]
    exact: Version = ()
    """The exact release that is pinned. Others of its series are accepted too."""

    def unmet_by(self, language: str, found: str) -> str:
        return f"{self.source} asks for {language} {self.text}, but the tests get {found}."


ANY_VERSION = WantedVersion("", "", lambda _: True)


@dataclass(frozen=True, kw_only=True)
class Language:
    title: str
    program: str
    question: tuple[str, ...]
    """Arguments that make the program print its version, then on a second line its path or its root."""
    series: int
    """How many numbers of a version must match: 2 for 3.12, 1 for 22."""
    managers_names: tuple[str, ...]
    """What mise and asdf call it."""
    places: tuple[tuple[str, str], ...] = ()
    """A variable that names a folder, and a glob for the `bin` folders in there."""
    oldest: Version = ()
    """Older ones are used only where the project admits no other."""

    def pinned(self, text: str, source: str) -> WantedVersion:
        exact = version_in(text)
        series = exact[: self.series]
        return WantedVersion(text, source, lambda version: version[: len(series)] == series, exact)

    def pinned_in(self, folder: Folder, *files: str) -> WantedVersion | None:
        """The version that one of these files pins, or mise's or asdf's, in this folder or one above."""
        for above in folder.and_above():
            for name, text in self._pins(above, files):
                if version_in(text):
                    return self.pinned(text, (above / name).path)
        return None

    def _pins(self, folder: Folder, files: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        for name in files:
            yield name, next(iter(re.findall(r"(?m)^\s*([^#\s]+)", folder.text(name))), "")
        for tool in self.managers_names:
            for name in ("mise.toml", ".mise.toml"):
                entry = folder.manifest(name)["tools"][tool]
                yield name, entry.text or next((each.text for each in entry.children), "")
            for text in re.findall(rf"(?m)^{tool}\s+(\S+)", folder.text(".tool-versions")):
                yield ".tool-versions", text

    def choose(self, wanted: WantedVersion, contemporary: Version = ()) -> Toolchain | None:
        """The toolchain on PATH if it fits.

        Otherwise the installed one nearest to it, or for an old commit nearest to the version of its day.
        """
        default = self.default()

        def is_exact(toolchain: Toolchain) -> bool:
            return toolchain.version[: len(wanted.exact)] == wanted.exact

        def is_newer(toolchain: Toolchain, than: Version) -> bool:
            return bool(than) and toolchain.version[: self.series] > than[: self.series]

        is_in_time = default and (wanted.exact or not is_newer(default, contemporary))
        if default and is_in_time and wanted.admits(default.version) and is_exact(default):
            return default
        fitting = [each for each in self.installed() if wanted.admits(each.version)]
        fitting = list(filter(is_exact, fitting)) or fitting
        fitting = [each for each in fitting if each.version >= self.oldest] or fitting
        limit = contemporary or (default.version if default else ())
        older = [each for each in fitting if not is_newer(each, limit)]
        return older[-1] if older else next(iter(fitting), None)

    def caveats(self, chosen: Toolchain, wanted: WantedVersion, contemporary: Version) -> tuple[str, ...]:
        using = f"{self.title} {dotted(chosen.version)} is used"
        if chosen.version[: len(wanted.exact)] != wanted.exact:
            return (f"{using}, since {wanted.text}, which {wanted.source} asks for, is not installed.",)
        is_later = contemporary and not wanted.exact and chosen.version[: self.series] > contemporary
        if is_later and wanted.admits((*contemporary, 99, 99)[:3]):
            return (f"{using} for commits from the time of {dotted(contemporary)}, which is not installed.",)
        return ()

    def missing(self, wanted: WantedVersion) -> InfraError:
        have = ", ".join(dict.fromkeys(dotted(each.version) for each in self.installed())) or "none"
        asks = (
            f"{wanted.source} asks for {self.title} {wanted.text}"
            if wanted.text
            else f"it needs {self.title}"
        )
        advice = "Install it, or set `version` under `install` to use another."
        return InfraError(
            "setup", f"cannot install the project: {asks}, and this machine has {have}. {advice}"
        )

    def default(self) -> Toolchain | None:
        found = shutil.which(self.program)
        return _identify(found, self) if found else None

    def installed(self) -> list[Toolchain]:
        """Oldest first."""
        programs = [f"{folder}/{self.program}" for folder in self._managed_folders()]
        for folder in os.get_exec_path():
            if folder.startswith("/") and not folder.rstrip("/").endswith("/shims"):
                versioned = Path(folder).glob(f"{self.program}.*[0-9]")
                programs += [f"{folder}/{self.program}", *map(str, versioned)]
        found = [self.default(), *(_identify(each, self) for each in programs if os.access(each, os.X_OK))]
        return sorted(dict.fromkeys(filter(None, found)), key=lambda each: each.version)

    def _managed_folders(self) -> Iterator[Path]:
        globs = [f"installs/{name}/*/{inner}bin" for name in self.managers_names for inner in ("", "*/")]
        places = [
            *self.places,
            *((name, glob) for name in ("MISE_DATA_DIR", "ASDF_DATA_DIR") for glob in globs),
        ]
        for variable, glob in places:
            usual = _MANAGERS.get(variable)
            if root := os.environ.get(variable) or (usual and Path.home() / usual):
                yield from sorted(Path(root).glob(glob))
        for folder in map(Path, os.get_exec_path()):
            if folder.is_absolute() and folder.name == "shims":  # pyenv and its kin, wherever they are
                yield from sorted(folder.parent.glob("versions/*/bin"))


@cache
def _identify(program: str, language: Language) -> Toolchain | None:
    """Ask a program for its version and path.

    None if it does not start, as with a shim that has nothing behind it.
    """
    try:
        # Not in the repository, whose files a version manager would obey, outside any sandbox.
        done = subprocess.run(
            [program, *language.question], cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    version, _, place = os.fsdecode(done.stdout).strip().partition("\n")
    if done.returncode or not version_in(version) or not place:
        return None
    real = Path(place, "bin", language.program) if Path(place).is_dir() else Path(place)
    return Toolchain(version_in(version), real.resolve())
