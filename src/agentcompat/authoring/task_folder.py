"""Write a task with its files, as a folder that appears whole or not at all."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from agentcompat.common.files import EXECUTABLE, File
from agentcompat.common.temporary import temporary_folder


def hidden_sources(paths: Iterable[str]) -> dict[str, str]:
    """For `acceptance.files`. The suffix keeps the project's own runner and linters from picking them up."""
    return {path: f"hidden/{path}.hidden" for path in paths}


def task_yaml(keys: Mapping[str, object]) -> str:
    """Without the keys that are empty."""
    filled = {key: value for key, value in keys.items() if value}
    return yaml.dump(filled, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def write_folder(folder: Path, files: Mapping[str, File]) -> None:
    """It must not exist yet."""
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


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)
