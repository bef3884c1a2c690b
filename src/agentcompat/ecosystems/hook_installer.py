"""Install the hooks through which test runners report, and make the shell line that switches them on."""

import json
import secrets
import shlex
import shutil
import string
from pathlib import Path
from typing import Literal

from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.hook_config import HookConfig, Selection

DroppedFloor = Literal["", "configured", "any"]
"""Which coverage floor does not apply: none, one in the project's settings, or one on the command line too."""


def install_hooks(
    folder: Path,
    root: Path,
    *,
    canary: bool,
    plain_tracebacks: bool,
    drops_floor: DroppedFloor,
    only: Selection | None,
) -> HookConfig:
    """Fill the empty `folder`."""
    name = "".join(secrets.choice(string.ascii_lowercase) for _ in range(14)) if canary else ""
    # JavaScript's coverage tools and bundlers leave alone whatever is under a node_modules.
    config = HookConfig(folder / "node_modules" / "hooks", folder / "reports", root, name, only)
    config.reports.mkdir()
    _copy(Path(__file__).with_name("hooks"), config.hooks)
    settings = {
        "root": str(root),
        "reports": str(config.reports),
        "canary": name,
        "drops_floor": drops_floor,
        "plain_tracebacks": "yes" if plain_tracebacks else "",
    }
    added: dict[str, str] = {}
    for ecosystem in ecosystems():
        if ecosystem.hooks.is_dir():
            _copy(ecosystem.hooks, config.hooks / ecosystem.name)
        for program in ecosystem.shims:
            (shim := config.hooks / "shims" / f"{ecosystem.name}.{program}").mkdir(parents=True)
            (shim / program).symlink_to("../../shim.sh")
        settings |= ecosystem.hook_settings(config)
        added |= ecosystem.added_options(config)
    whole = {**settings, "added": added, "only": only}
    (config.hooks / "settings.json").write_text(json.dumps(whole))
    for ecosystem in ecosystems():
        for file, text in ecosystem.hook_files(whole).items():
            (config.hooks / ecosystem.name / file).write_text(text)
    settings |= {"added": " ".join(added)} | {f"added_{variable}": text for variable, text in added.items()}
    assignments = (f"agentcompat_{key}={shlex.quote(value)}\n" for key, value in settings.items())
    (config.hooks / "settings.sh").write_text(
        "".join(assignments), encoding="utf-8", errors="surrogateescape"
    )
    return config


def with_hooks(command: str) -> str:
    for ecosystem in ecosystems():
        command = ecosystem.shell_line(command)
    return f'. "$AGENTCOMPAT_HOOKS/prelude.sh"; {command}'


def _copy(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for file in source.iterdir():
        if file.is_file():
            shutil.copyfile(file, target / file.name)
            if file.name.endswith("sh"):  # a wheel does not keep the mode
                (target / file.name).chmod(0o755)
