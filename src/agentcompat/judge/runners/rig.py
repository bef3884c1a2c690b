"""Lay out the hooks through which runners report, and the shell line that switches them on."""

import json
import re
import secrets
import shlex
import shutil
import string
from dataclasses import dataclass
from pathlib import Path

_SOURCE = Path(__file__).with_name("hooks")
_PYTHON_LAUNCHERS = ("python", "python3", "pytest", "coverage", "uv", "poetry", "pdm", "pipenv", "hatch")
_SHIMS = (*_PYTHON_LAUNCHERS, "node", "go", "cargo", "make")
_PYTHONPATH_ASSIGNMENT = re.compile(r"(?:^|(?<=[\s;&(]))PYTHONPATH=(?=[^\s;&])(?!''|\"\")")


@dataclass(frozen=True)
class Rig:
    """The folders of one command's run. They have the same paths inside the sandbox."""

    hooks: Path
    reports: Path
    canary: str
    """The random part of its name; empty for none."""

    @property
    def pytest_fallback(self) -> Path:
        return self.reports / "pytest.xml"

    @property
    def env(self) -> dict[str, str]:
        return {"AGENTCOMPAT_HOOKS": str(self.hooks)}

    def shell_line(self, command: str) -> str:
        # No shim stands between `PYTHONPATH=src` and an interpreter that is called by its path.
        kept = _PYTHONPATH_ASSIGNMENT.sub("PYTHONPATH=${AGENTCOMPAT_HOOKS}/python:", command)
        return f'. "$AGENTCOMPAT_HOOKS/prelude.sh"; {kept}'


def lay_out(folder: Path, root: Path, *, canary: bool, keep_going: bool) -> Rig:
    """Fill the empty `folder`. `root` is the workspace as the command sees it."""
    name = "".join(secrets.choice(string.ascii_lowercase) for _ in range(14)) if canary else ""
    # JavaScript's coverage tools and bundlers leave alone whatever is under a node_modules.
    rig = Rig(folder / "node_modules" / "hooks", folder / "reports", name)
    rig.reports.mkdir()
    shutil.copytree(_SOURCE, rig.hooks, copy_function=shutil.copyfile, ignore=lambda *_: ["__pycache__"])
    for script in (*rig.hooks.glob("*.sh"), rig.hooks / "make" / "sh"):
        script.chmod(0o755)
    for program in _SHIMS:
        (rig.hooks / "shims" / program).mkdir(parents=True)
        (rig.hooks / "shims" / program / program).symlink_to("../../shim.sh")
    settings = {
        "root": str(root),
        "reports": str(rig.reports),
        "canary": name,
        "keep_going": "yes" if keep_going else "",
        "node_option": "--require " + json.dumps(f"{rig.hooks}/node/preload.cjs", ensure_ascii=False),
        "pytest_option": shlex.quote(f"--junitxml={rig.pytest_fallback}"),
        "go_flags": f"-count=1 \"-exec='{rig.hooks}/go-exec.sh'\"",
    }
    (rig.hooks / "settings.json").write_text(json.dumps(settings))
    assignments = (f"agentcompat_{key}={shlex.quote(value)}\n" for key, value in settings.items())
    (rig.hooks / "settings.sh").write_text("".join(assignments), encoding="utf-8")
    return rig
