"""The Pythons of a machine, their packages and their mirrors."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from agentcompat.common.errors import ConfigError
from agentcompat.config.task import Task
from agentcompat.ecosystems.host import Host, Installation, MirrorSettings, SavedSetting
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.python.dependencies.names import python_name
from agentcompat.git.start import Start
from agentcompat.git.tree import parents

# With any of these, pytest puts the root first on the path.
_ROOT_MARKS = ("conftest.py", "tests/__init__.py", "test/__init__.py")
_SITES = ("lib/python3*/site-packages", "lib/python3*/dist-packages")
_PIP_FILES = (".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf")


class PythonHost(Host):
    tool = "python"
    version_command = "for p in .venv/bin/python venv/bin/python python python3; do $p -V && break; done"
    programs = ("python", "python3")
    variables = ("PYENV_VERSION",)

    def watched(self, environments: Sequence[Path]) -> Iterable[Path]:
        return [Path.home() / ".pyenv/version", *_site_folders(environments)]

    def activation(
        self, root: Path, inside_root: Path, borrowed: Sequence[str]
    ) -> tuple[Sequence[str], Mapping[str, str]]:
        if not (names := [*(path.parent.name for path in root.glob("*/pyvenv.cfg")), *borrowed]):
            return (), {}
        folder = inside_root / min(names, key=lambda name: (name not in (".venv", "venv"), name))
        return [f"{folder}/bin"], {"VIRTUAL_ENV": str(folder), "UV_NO_SYNC": "1"}

    environment_marks = ("pyvenv.cfg",)
    # What an editable install leaves among the sources.
    borrowed = ("*.egg-info", "*.so", "*.pyd", "*.dylib", "_version.py", "__version__.py", "version.py")

    def package_versions(self, installation: Installation) -> Mapping[str, str]:
        records = (record for site in _sites_of(installation) for record in sorted(site.glob("*.dist-info")))
        named = (record.stem.partition("-") for record in records)
        return {re.sub("[_.]+", "-", name.lower()): version for name, _, version in named}

    def way_to_the_sources(self, task: Task) -> Literal["its own", "the root", "none"]:
        """How the task's commands get past an installed copy. `python -m` puts the root first on the path."""
        verification = task.verification
        if verification.build_command or "PYTHONPATH" in f"{verification.env} {verification.test_command}":
            return "its own"
        commands = verification.test_command + task.acceptance_commands
        return "the root" if all(re.search(r"python[\d.]* -[mc] ", line) for line in commands) else "none"

    def refuse_installed_copy(self, task: Task, installation: Installation) -> None:
        """After a plain `pip install .`, tests import the installed copy wherever the sources are out of reach."""
        if (way := self.way_to_the_sources(task)) == "its own":
            return
        root, sites = installation.root, _sites_of(installation)
        root_is_first = way == "the root" or any((root / mark).exists() for mark in _ROOT_MARKS)
        for origin in (each for site in sites for each in site.glob("*.dist-info/direct_url.json")):
            if not _is_copy_of(origin, installation.inside_root):
                continue
            modules = _modules(origin.parent)
            if modules and not (root_is_first and any((root / module).exists() for module in modules)):
                raise ConfigError(
                    f"{origin.parent.stem} is installed as a copy of the start commit, so the tests might never see "
                    "a patch. Install it with `pip install -e .`, or install it again in `build_command`."
                )

    def installed_copies(self, start: Start, environments: Sequence[Path]) -> Iterator[Path]:
        origins = (
            each for site in _site_folders(environments) for each in site.glob("*.dist-info/direct_url.json")
        )
        records = [each.parent for each in origins if start.checkout and _is_copy_of(each, start.checkout)]
        # A release from an index is recognised by name. Hide it only in the checkout's environments: elsewhere
        # the agent's own program may need it.
        if sites := _site_folders(environments, hosts=False):
            name = _project_name(start)
            releases = (each for site in sites for each in site.glob("*.dist-info"))
            records += [
                each
                for each in releases
                if python_name(each.stem.partition("-")[0]) == name
                and not (each / "direct_url.json").exists()
            ]
        for record in records:
            site, modules = record.parent, _modules(record)
            for module in modules:
                packages = [folder for folder in parents(module) if f"{folder}/__init__.py" in modules]
                yield site / (packages[-1] if packages else module)
                if not packages:
                    yield from (site / module).parent.glob(f"__pycache__/{Path(module).stem}.*")

    def refuse_links_to(self, checkout: Path, environments: Sequence[Path]) -> None:
        patterns = ("*.pth", "*.egg-link", "*editable*.py")
        for site in _site_folders(environments):
            for hook in (each for pattern in patterns for each in site.glob(pattern)):
                content = hook.read_bytes().replace(os.fsencode(site), b"") + b"\n"
                if any(os.fsencode(checkout) + end in content for end in (b"/", b"\n", b"\r", b"'", b'"')):
                    raise ConfigError(
                        f"{hook} makes Python import the code in {checkout}, so with --sandbox none the "
                        "tests would never see the patch. Use a sandbox, or add a `setup` such as: "
                        "python -m venv .venv && .venv/bin/pip install -e ."
                    )

    installers = {
        "pip": MirrorSettings(
            ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"),
            "PIP_TRUSTED_HOST",
            (
                SavedSetting("PIP_INDEX_URL", "index[-_]url", _PIP_FILES),
                SavedSetting("PIP_EXTRA_INDEX_URL", "extra[-_]index[-_]url", _PIP_FILES),
            ),
        ),
        "uv": MirrorSettings(
            ("UV_DEFAULT_INDEX",),
            r"UV_(INDEX\w*|EXTRA_INDEX_URL|NATIVE_TLS|INSECURE_HOST|PYTHON_INSTALL_MIRROR)",
            (SavedSetting("UV_DEFAULT_INDEX", "index-url", (".config/uv/uv.toml",)),),
        ),
        "poetry": MirrorSettings(where_set=r"POETRY_(HTTP_BASIC|REPOSITORIES|CERTIFICATES)_\w+"),
        "pdm": MirrorSettings(where_set=r"PDM_PYPI_\w+"),
    }
    system_files = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml")
    project_files = (
        *(
            "pip.conf",
            "*requirements*.txt",
            "*requirements*.lock",
            "requirements/*",
            "pyproject.toml",
            "uv.toml",
        ),
        *("Pipfile", "Pipfile.lock", "poetry.lock", "pdm.lock", "uv.lock"),
    )


def _is_copy_of(origin: Path, root: Path) -> bool:
    text = origin.read_text(errors="replace")
    return f'"file://{root}"' in unquote(text) and not re.search(r'"editable":\s*true', text)


def _modules(record: Path) -> set[str]:
    try:
        return set(re.findall(r"(?m)^(\w[^,]*\.py),", (record / "RECORD").read_text(errors="replace")))
    except FileNotFoundError:
        return set()


def _project_name(start: Start) -> str:
    from agentcompat.ecosystems.python.installer import project_name

    try:
        return project_name(Folder(start.tree))
    except ConfigError:  # the task may be to fix that file
        return ""


def _sites_of(installation: Installation) -> list[Path]:
    return _site_folders(
        installation.environments, hosts=installation.uses_host and not installation.environments
    )


def _site_folders(environments: Iterable[Path], *, hosts: bool = True) -> list[Path]:
    """The site-packages folders of these environments. With `hosts`, those of the Pythons on PATH come first."""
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


HOST = PythonHost()
