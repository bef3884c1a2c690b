"""`--sandbox none`: a command has the user's files and network, but only the variables it is given."""

import contextlib
import os
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Literal

from agentcompat.common.errors import ConfigError
from agentcompat.sandbox import host, identity, usage
from agentcompat.sandbox.command import Command, Finished
from agentcompat.sandbox.launcher import launcher_argv
from agentcompat.sandbox.network import certificate_variables, host_proxy_variables
from agentcompat.sandbox.supervisor import StartedSandbox, Supervisor, spawn
from agentcompat.sandbox.toolchains import Toolchains


class Unconfined:
    name: Literal["none"] = "none"

    def __init__(self) -> None:
        self._supervisor = Supervisor()
        self._toolchains = Toolchains()
        self._loopback = threading.Lock()

    def probe(self, image: str | None = None) -> None:
        if image:
            host.note_unused_image(image, self.name)

    def run(self, command: Command) -> Finished:
        self.probe(command.image)
        if command.limits and sys.platform != "linux":
            raise ConfigError("Here `limits` need a sandbox; remove them, or pass --sandbox container.")
        # There is only one loopback, on which a command would find another's services.
        with self._loopback if command.services else contextlib.nullcontext():
            return self._supervisor.run(command, partial(self._start, command))

    def stop(self) -> None:
        self._supervisor.stop()

    def _start(self, command: Command, stack: contextlib.ExitStack) -> StartedSandbox:
        variables = {
            **identity.variables(host.shell(), host.host_path()),
            **{name: os.environ[name] for name in ("USER", "LOGNAME", "TMPDIR") if name in os.environ},
            **self._toolchains.needed_by(command).variables,
            **certificate_variables(),
            **host_proxy_variables(),
        }
        with contextlib.ExitStack() as ours:
            inherited, services_path, services_output = host.services_pipe(command, ours)
            watched, held = os.pipe()
            ours.callback(os.close, watched)
            lifeline = stack.enter_context(os.fdopen(held, "wb"))
            argv = [*host.helper_argv("keeper"), str(watched), *launcher_argv(command, services_path)]
            process = spawn(argv, None, [watched, *inherited])
        return StartedSandbox(
            process=process,
            variables=variables,
            end=lifeline.close,
            explain=lambda said: f"The command could not be started: {said}",
            services_output=services_output,
            host_folders=(Path(variables.get("TMPDIR", "/tmp")),),
            measure=partial(usage.limit_hit, command.limits, process.pid) if command.limits else None,
        )
