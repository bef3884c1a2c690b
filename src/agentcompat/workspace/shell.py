"""Run commands in a slot, as they see it from inside the sandbox."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentcompat.config.task import Task
from agentcompat.ecosystems.host import hosts
from agentcompat.ecosystems.install_plan import InstallPlan, activation
from agentcompat.sandbox.command import Command, Finished, Mount, Program, Sandbox
from agentcompat.sandbox.host import host_path
from agentcompat.workspace.activation import keep_in_login_shells, tool_folders, with_own_interpreter
from agentcompat.workspace.snapshot import HOME, TREE

SETUP_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class WorkspaceShell:
    task: Task
    sandbox: Sandbox
    folder: Path
    """The slot's folder."""
    checkout: Path | None
    shown: tuple[Path, ...]
    """Host folders that are mounted read-only at their own paths."""
    hidden: tuple[Path, ...]
    plans: tuple[InstallPlan, ...] = ()
    """The install plans whose environments are active. The first has priority."""

    @property
    def inside_root(self) -> Path:
        """Where commands see the tree: the checkout's own path, since editable installs point there."""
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
        default_env: Mapping[str, str] | None = None,
        mounts: Sequence[Mount] = (),
        hidden: Sequence[Path] = (),
        services: bool = False,
        programs: Sequence[Program] = (),
        **fields: Any,
    ) -> Finished:
        """Run a command in the sandbox. Only an agent's command has `programs`.

        The contract's variables override `default_env`, and `env` overrides those.
        """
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
        path, active = self._activation(for_agent=bool(programs))
        argv = ("sh", "-c", argv) if isinstance(argv, str) else tuple(argv)
        if programs and path and self.sandbox.name != "container":
            argv = with_own_interpreter(argv, programs)
        toolchains = (Program(plan.toolchain.program) for plan in self.plans if plan.toolchain)
        base_env = {"HOME": str(self.inside_home), **(default_env or {}), **active}
        command = Command(
            argv=argv,
            env={**base_env, **self.task.verification.env, **(env or {})},
            path_first=path,
            programs=(*programs, *toolchains),
            mounts=(*own, *mounts),
            hidden=(*self.hidden, *hidden),
            services=self.task.services if services else (),
            **defaults | fields,
        )
        return self.sandbox.run(command)

    def _activation(self, *, for_agent: bool) -> tuple[tuple[Path, ...], dict[str, str]]:
        """The folders to put first on PATH, and the variables to set.

        Only agents get the tools that `setup` made: the contract's commands name those themselves.
        """
        path, env = activation(self.plans, self.inside_root, self.inside_home)
        if for_agent:
            borrowed = [each.name for each in self.shown if each.parent == self.checkout]
            for host in hosts().values():
                folders, variables = host.activation(self.folder / TREE, self.inside_root, borrowed)
                if not variables.keys() & env.keys():  # an `install` plan may have activated its own
                    path, env = [*path, *folders], {**env, **variables}
            path += [str(self.inside_home / folder) for folder in tool_folders(self.folder / HOME)]
            if path:
                on_host = [] if self.sandbox.name == "container" else [host_path()]
                keep_in_login_shells(self.folder / HOME, [*path, *on_host])
        return tuple(map(Path, dict.fromkeys(path))), env


def setup_variables(task: Task) -> dict[str, str]:
    return {name: os.environ[name] for name in task.setup_pass_env if name in os.environ}
