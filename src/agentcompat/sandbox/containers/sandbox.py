"""A container for each command. An idle shell holds it open, and the command is run beside that."""

import contextlib
import dataclasses
import os
import re
import threading
from functools import partial
from pathlib import Path
from typing import Any, Literal

from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.temporary import temporary_folder
from agentcompat.common.text import inert
from agentcompat.config.settings import Limits
from agentcompat.sandbox import identity
from agentcompat.sandbox.command import Command, Finished, LimitHit, Mount, Program
from agentcompat.sandbox.containers import programs, relay
from agentcompat.sandbox.containers.engine import AttachedContainer, Engine, find_engine
from agentcompat.sandbox.containers.image import Image, load_image
from agentcompat.sandbox.containers.mounts import mount_options, text_mount
from agentcompat.sandbox.launcher import launcher_argv
from agentcompat.sandbox.layout import arrange
from agentcompat.sandbox.network import certificate_variables, host_proxy_variables
from agentcompat.sandbox.proxy import Proxy, in_background, open_proxy
from agentcompat.sandbox.supervisor import StartedSandbox, Supervisor, chunks, spawn
from agentcompat.sandbox.toolchains import ToolchainFiles

RELAY_IMAGE = "docker.io/library/debian:stable-slim"  # for images that have no Perl
SERVICES_PIPE = "/dev/shm/.services"
OUR_PROCESSES = 8  # the init script's, and the engine's own threads while it starts the command

# As the first process it cannot be killed from inside, and it reaps orphans while it waits for `cat`.
# It starts by telling the limits that are in force, and ends by telling which were hit.
_INIT_SCRIPT = f"""\
tell() {{
    for file; do
        [ ! -r "$file" ] || while read -r line; do printf '%s ' "${{file##*/}}:$line"; done <"$file"
    done
    echo told
}}
cd /sys/fs/cgroup
mkfifo {SERVICES_PIPE} || exit
cat <>{SERVICES_PIPE} >&2 &
tell memory.max memory/memory.limit_in_bytes pids.max pids/pids.max
until cat >/dev/null; do :; done
tell memory.events memory/memory.oom_control pids.events pids/pids.events
"""


class Container:
    name: Literal["container"] = "container"

    def __init__(self) -> None:
        self._supervisor = Supervisor()
        self._preparing = threading.RLock()
        self._found: Engine | None = None
        self._images: dict[str, Image] = {}
        self._carried: dict[tuple[str, Program], programs.ImageProgram] = {}

    def probe(self, image: str | None = None) -> str:
        return self._image(image).digest

    def run(self, command: Command) -> Finished:
        return self._supervisor.run(command, partial(self._start, command))

    def stop(self) -> None:
        self._supervisor.stop()

    def _engine(self) -> Engine:
        with self._preparing:
            if not self._found:
                self._found = find_engine()
                self._found.sweep()
            return self._found

    def _image(self, name: str | None) -> Image:
        if not name:
            raise ConfigError(
                "The container sandbox needs an image, and none is set. "
                "Add one to the contract or the task, such as `image: docker.io/library/python:3.12`."
            )
        with self._preparing:
            if name not in self._images:
                self._images[name] = load_image(self._engine(), name)
            return self._images[name]

    def _with_program(self, command: Command, image: Image) -> Command:
        program = next((each for each in command.programs if str(each.path) == command.argv[0]), None)
        if not program:
            return command
        with self._preparing:
            if (image.id, program) not in self._carried:
                self._carried[image.id, program] = programs.program_for_image(
                    program, image, self._complaint_of
                )
        return programs.with_program(command, self._carried[image.id, program])

    def _complaint_of(self, argv: tuple[str, ...], **fields: Any) -> str | None:
        with temporary_folder() as folder:
            command = Command(
                argv=argv,
                cwd=Path("/"),
                stdout=Path(os.devnull),
                stderr=folder / "stderr",
                timeout=programs.INSTALL_SECONDS,
                **fields,
            )
            if self.run(command).exit_code == 0:
                return None
            return inert(command.stderr.read_text(errors="replace").strip()[-1000:])

    def _start(self, command: Command, stack: contextlib.ExitStack) -> StartedSandbox:
        image = self._image(command.image)
        engine = self._engine()
        command = self._with_program(command, image)
        limits = command.limits or Limits()
        proxy = open_proxy(command, stack)
        certificates = _certificates(image) if command.network != "none" else {}
        variables = identity.variables(image.shell, image.path)
        variables |= {name: str(mount.target) for name, mount in certificates.items()}
        if command.network != "none":
            variables |= proxy.routes.variables if proxy else host_proxy_variables()
        files = identity.files(command, engine.user(), image.shell, proxy, image.passwd, image.groups)
        own = {*certificates.values(), *(text_mount(text, Path(path)) for path, text in files.items())}
        layers = arrange(dataclasses.replace(command, mounts=(*own, *command.mounts)), ToolchainFiles())
        options = [*engine.user_options(), *_confinement(command, limits), *mount_options(layers)]
        holder = AttachedContainer(
            engine, [*options, "--entrypoint=/bin/sh", image.id, "-c", _INIT_SCRIPT], stack
        )
        stack.callback(holder.stdout.close)
        _require_limits(limits, holder.greeting().decode())
        containers = [self._start_relay(holder, image, proxy, stack), holder] if proxy else [holder]
        argv = [engine.program, "exec", "--interactive", holder.name, *launcher_argv(command, SERVICES_PIPE)]

        def end() -> None:
            for container in containers:
                container.end()

        return StartedSandbox(
            process=spawn(argv, None),
            variables=variables,
            end=end,
            explain=engine.explain,
            services_output=chunks(holder.stderr),
            proxy=proxy,
            kernel_limit_hit=partial(_limit_hit, limits, holder),
        )

    def _start_relay(
        self, holder: AttachedContainer, image: Image, proxy: Proxy, stack: contextlib.ExitStack
    ) -> AttachedContainer:
        """Start the relay in a container of its own, outside the command's reach and limits."""
        options = [f"--network=container:{holder.name}", "--user=0", "--entrypoint=perl"]
        options += ["--cap-add=NET_BIND_SERVICE", "--cap-add=NET_ADMIN"]
        options += [
            (image if image.has_perl else self._image(RELAY_IMAGE)).id,
            "-e",
            relay.SCRIPT.read_text(),
        ]
        options += [f"{place.host}:{place.port}" for place in proxy.routes.listeners]
        container = AttachedContainer(self._engine(), options, stack)
        container.greeting()
        in_background(relay.Relay(proxy, container.stdin, container.stdout).carry)
        return container


def _confinement(command: Command, limits: Limits) -> list[str]:
    options = ["--network=host" if command.network == "open" else "--network=none", "--shm-size=1g"]
    options += [f"--hostname={identity.HOSTNAME}", "--workdir=/"]
    options += [f"--tmpfs={folder}:rw,exec,mode=1777" for folder in ("/tmp", "/var/tmp", "/run")]
    if limits.memory:
        options += [f"--memory={limits.memory:d}", f"--memory-swap={limits.memory:d}"]
    # Podman has a limit of its own, which nobody asked for.
    return [*options, f"--pids-limit={limits.processes + OUR_PROCESSES if limits.processes else -1}"]


def _require_limits(limits: Limits, told: str) -> None:
    """Raise if a limit is not in force. With no control groups, an engine only warns."""
    wanted = {"memory": limits.memory, "pids": limits.processes and limits.processes + OUR_PROCESSES}
    for kind, most in wanted.items():
        if most and not any(int(value) <= most for value in re.findall(rf"{kind}\.\w+:(\d+)", told)):
            raise InfraError(
                "sandbox",
                f"The container engine cannot limit {kind} here. A rootless engine needs cgroup v2 "
                "with that controller delegated; set that up, or remove `limits`.",
            )


def _limit_hit(limits: Limits, holder: AttachedContainer) -> LimitHit | None:
    if limits.memory and holder.was_killed:
        return "memory"  # files in /tmp can fill it, and then the kernel kills the init script too
    told = holder.stdout.read().decode(errors="replace")
    if not told.endswith("told\n"):
        raise InfraError("sandbox", "The container was ended from outside. Was its engine restarted?")
    if limits.memory and re.search(r":oom_kill [1-9]", told):
        return "memory"
    return "processes" if limits.processes and re.search(r"pids.events:max [1-9]", told) else None


def _certificates(image: Image) -> dict[str, Mount]:
    """The host's extra CA certificates, and its system ones for an image that has none."""
    paths = certificate_variables()
    if not image.has_certificates and "SSL_CERT_FILE" not in paths:
        import certifi

        paths["SSL_CERT_FILE"] = certifi.where()
    return {name: programs.host_mount(Path(path)) for name, path in paths.items()}
