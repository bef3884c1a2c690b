"""Bun's test runner. Its projects and packages are Node's, with Bun as their package manager."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.recorder import Recorder
    from agentcompat.ecosystems.scripts import Scripts

_PATH_BEFORE_BUN = re.compile(r"\bexport PATH=\S+ *(?:&&|;)(?=.*\bbun\b)", re.S)


class Bun(Ecosystem):
    name = "bun"

    shims = ("bun",)
    start_errors = (r"error: Script not found", r"error: preload not found")

    def hook_settings(self, config: "HookConfig") -> Mapping[str, str]:
        files = [f"{config.root}/{file}" for file in config.only or ()]
        return {"bun_only": "" if "\n" in "".join(files) else "\n".join(files)}

    def shell_line(self, command: str) -> str:
        # A Bun that `setup` installed comes onto PATH only here, and ahead of the shim.
        return _PATH_BEFORE_BUN.sub(r"\g<0> PATH=$AGENTCOMPAT_HOOKS/shims/bun.bun:$PATH &&", command)

    def read_results(self, config: "HookConfig", stdout: str, stderr: str, recorder: "Recorder") -> None:
        if reports := sorted(config.reports.glob("bun-*")):
            from agentcompat.ecosystems.bun.results import read_reports

            read_reports(reports, f"{stdout}\n{stderr}", recorder)

    shared_files = ("bunfig.toml",)

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.sections import with_start_keys

        return with_start_keys(path, before, after, lambda *_: [("test",), ("preload",), ("run",)])


ECOSYSTEM = Bun()
