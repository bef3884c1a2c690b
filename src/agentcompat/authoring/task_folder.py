"""Write a task with its files, as a folder that appears whole or not at all."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

import yaml

from agentcompat.common.files import EXECUTABLE, File
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.install import Install
from agentcompat.config.references import is_git_url
from agentcompat.git.mirror import without_credentials

TASK = "task.yaml"
_NAME_CHARACTERS = 50


def free_folder(out: Path, title: str, otherwise: str = "task") -> Path:
    """Named after the title, and numbered where that name is taken."""
    slug = _slug(title) or otherwise
    names = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    return next(out / name for name in names if not os.path.lexists(out / name))


def repo_from(folder: Path, repo: str | None) -> str | None:
    """`repo` as a task in this folder must write it: a relative path, or a URL without credentials."""
    return repo and (without_credentials(repo) if is_git_url(repo) else os.path.relpath(repo, folder))


def hidden_sources(paths: Iterable[str]) -> dict[str, str]:
    """For `acceptance.files`. The suffix keeps the project's own runner and linters from picking them up."""
    return {path: f"hidden/{path}.hidden" for path in paths}


def install_entries(installs: Iterable[Install]) -> list[dict[str, object]]:
    """The entries of a task's `install` key."""
    return [each.model_dump(mode="json", exclude_defaults=True) for each in installs]


def task_yaml(keys: Mapping[str, object]) -> str:
    """A task file's text, without the empty keys."""
    filled = {key: value for key, value in keys.items() if value}
    return yaml.dump(filled, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def write_folder(folder: Path, files: Mapping[str, File]) -> None:
    """Write a new folder atomically. It must not exist yet."""
    # A patch whose line ends git has converted no longer applies.
    files = {".gitattributes": File(b"* -text\n"), **files}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with temporary_folder(folder.parent) as partial:
        for name, file in files.items():
            path = Path(partial, folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.content)
            if file.mode == EXECUTABLE:
                path.chmod(0o755)
        Path(partial, folder.name).rename(folder)


def _slug(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower().replace("'", "")
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    return slug if len(slug) <= _NAME_CHARACTERS else slug[: _NAME_CHARACTERS + 1].rpartition("-")[0]


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)
