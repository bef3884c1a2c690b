"""Carry the user's package mirrors into `setup`, which has a fresh home and none of their variables."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from agentcompat.config.task import Task
from agentcompat.ecosystems.host import hosts

_INSTALLERS = {name: settings for host in hosts().values() for name, settings in host.installers.items()}


@dataclass(frozen=True)
class SavedMirror:
    """A mirror that is set in a file in the user's home, and not by its variable."""

    variable: str
    file: Path
    address: str | None
    """None where it may hold a credential."""


def variables_to_pass(installers: Collection[str]) -> list[str]:
    known = [_INSTALLERS[name] for name in installers if name in _INSTALLERS]
    usual = [name for settings in known for name in settings.usual]
    here = [name for name in sorted(os.environ) if any(re.fullmatch(each.where_set, name) for each in known)]
    return list(dict.fromkeys(usual + here))


def saved_mirrors(installers: Collection[str]) -> Iterator[SavedMirror]:
    saved = (each for name, settings in _INSTALLERS.items() if name in installers for each in settings.saved)
    for variable, key, names in saved:
        if variable in map(str.upper, os.environ):
            continue
        for file in filter(Path.is_file, (Path.home() / name for name in names)):
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            if found := re.search(rf"""(?m)^{key} *[=:]\s*["']?(http[^\s"']+)""", text):
                # Some services put the token in the path.
                secret = re.search(r"[@?$]|/(?=\w*\d)\w{16}", found[1])
                yield SavedMirror(variable, file, None if secret else found[1])
                break


def unreached_mirrors(task: Task) -> list[str]:
    """A hint for each of the user's mirror settings that this task's `setup` does not get."""
    languages = {each.language for each in task.install}
    installers = [
        name
        for ecosystem, host in hosts().items()
        for name in host.installers
        if ecosystem.name in languages or re.search(rf"\bp?{name}3?\b", " ".join(task.setup))
    ]
    given = {*task.setup_pass_env, *task.verification.env}
    return [
        f"You have set {name}; add it to `setup_pass_env`."
        for name in variables_to_pass(installers)
        if name in os.environ and name not in given
    ] + [
        f"It cannot read {mirror.file}; export that index as {mirror.variable}, and list it in `setup_pass_env`."
        for mirror in saved_mirrors(installers)
        if mirror.variable not in task.verification.env
    ]
