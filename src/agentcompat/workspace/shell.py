"""Run commands in a slot, as they see it from inside the sandbox."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from agentcompat.common.credentials import is_placeholder, secret_values
from agentcompat.common.text import listed
from agentcompat.config.task import Task
from agentcompat.records.verdict import CommandResult
from agentcompat.sandbox.command import Allowlist, Command, Finished, Mount, Sandbox
from agentcompat.sandbox.network import host_proxy_variables
from agentcompat.workspace.scrubbing import scrubbed
from agentcompat.workspace.snapshot import HOME, TREE

SETUP_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class Shell:
    task: Task
    sandbox: Sandbox
    folder: Path
    """The slot's."""
    checkout: Path | None
    shown: tuple[Path, ...]
    """Host folders to read, at their own paths."""
    hidden: tuple[Path, ...]

    @property
    def inside_root(self) -> Path:
        """The source's own path, since that is where virtual environments look for an editable install."""
        if self.sandbox.name == "none":
            return self.folder / TREE
        return self.checkout or Path("/workspace")

    @property
    def inside_home(self) -> Path:
        return self.folder / HOME if self.sandbox.name == "none" else Path("/home/agentcompat-user")

    def run(
        self,
        argv: Sequence[str] | str,
        *,
        env: Mapping[str, str] | None = None,
        mounts: Sequence[Mount] = (),
        hidden: Sequence[Path] = (),
        services: bool = False,
        **fields: Any,
    ) -> Finished:
        scratch = self.folder / "scratch"
        own = (
            Mount(self.folder / TREE, self.inside_root, writable=True),
            Mount(self.folder / HOME, self.inside_home, writable=True),
            Mount(scratch, scratch, writable=True),
            *(Mount(path, path) for path in self.shown),
        )
        defaults: dict[str, Any] = {
            "cwd": self.inside_root,
            "limits": self.task.limits,
            "image": self.task.image,
        }
        command = Command(
            argv=("sh", "-c", argv) if isinstance(argv, str) else tuple(argv),
            env={"HOME": str(self.inside_home), **self.task.verification.env, **(env or {})},
            mounts=(*own, *mounts),
            hidden=(*self.hidden, *hidden),
            services=self.task.services if services else (),
            **defaults | fields,
        )
        return self.sandbox.run(command)

    def run_setup(
        self, evidence: Path, variables: Mapping[str, str], network: Allowlist | Literal["open"] = "open"
    ) -> list[CommandResult]:
        """Stops at the first command that fails. No secret among `variables` is left in any file."""
        evidence.mkdir(parents=True, exist_ok=True)
        given = {**variables, **(host_proxy_variables() if network == "open" else {})}
        secrets = tuple(value for value in secret_values(given, {}) if not is_placeholder(value))
        results = []
        with scrubbed(self.folder, secrets):
            for number, line in enumerate(self.task.setup, 1):
                stdout, stderr = evidence / f"setup-{number}.stdout", evidence / f"setup-{number}.stderr"
                finished = self.run(
                    line,
                    stdout=stdout,
                    stderr=stderr,
                    timeout=SETUP_SECONDS,
                    env=variables,
                    secrets=secrets,
                    network=network,
                )
                results.append(finished.recorded(line, "setup", stdout, stderr))
                if finished.exit_code != 0:
                    _note_refusals(stderr, finished)
                    break
        return results


def _note_refusals(log: Path, finished: Finished) -> None:
    if finished.refused_hosts:
        with log.open("a") as stream:
            hosts = listed(finished.refused_hosts)
            stream.write(f"\nagentcompat: `setup` was refused {hosts}; see `setup_allow_hosts`.\n")


def setup_variables(task: Task) -> dict[str, str]:
    return {name: os.environ[name] for name in task.setup_pass_env if name in os.environ}
