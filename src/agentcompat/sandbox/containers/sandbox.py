"""A container for each command. An idle shell holds it open, and the command is run beside that."""

import contextlib
import csv
import dataclasses
import io
import os
import re
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import Any, Literal

from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.files import cache_folder, write_atomically
from agentcompat.common.text import inert
from agentcompat.config.settings import Limits
from agentcompat.sandbox import identity
from agentcompat.sandbox.command import Command, Finished, LimitHit, Mount, Program
from agentcompat.sandbox.containers import programs, relay
from agentcompat.sandbox.containers.engine import Attached, Engine, find_engine
from agentcompat.sandbox.containers.image import Image, load_image
from agentcompat.sandbox.launcher import launcher_argv
from agentcompat.sandbox.layout import Layer, arrange
from agentcompat.sandbox.network import certificate_variables, host_proxy_variables
from agentcompat.sandbox.proxy import Proxy, in_background, open_proxy
from agentcompat.sandbox.supervisor import Launch, Supervisor, chunks, spawn
from agentcompat.sandbox.toolchains import Needs, within

RELAY_IMAGE = "docker.io/library/debian:stable-slim"  # for images that have no Perl
SERVICES_PIPE = "/run/agentcompat-services"
OUR_PROCESSES = 8  # the holder's, and the engine's own threads while it starts the command

# As the first process it cannot be killed from inside, and it reaps orphans while it waits for `cat`.
# It starts by telling the limits that are in force, and ends by telling which were hit.
_HOLDER = f"""\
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
        self._carried: dict[str, dict[Program, programs.Carried]] = {}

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

    def _with_programs(self, command: Command, image: Image) -> Command:
        with self._preparing:
            carried = self._carried.setdefault(image.id, {})
            for program in set(command.programs) - set(carried):
                carried[program] = programs.carry(program, image, self._complaint_of)
        argv, mounts = programs.with_programs(command, carried)
        return dataclasses.replace(command, argv=argv, mounts=mounts)

    def _complaint_of(self, argv: tuple[str, ...], **fields: Any) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            output = {"stdout": Path(os.devnull), "stderr": Path(folder, "stderr")}
            command = Command(argv=argv, cwd=Path("/"), timeout=programs.INSTALL_SECONDS, **output, **fields)
            if self.run(command).exit_code == 0:
                return None
            return inert(command.stderr.read_text(errors="replace").strip()[-1000:])

    def _start(self, command: Command, stack: contextlib.ExitStack) -> Launch:
        image = self._image(command.image)
        engine = self._engine()
        command = self._with_programs(command, image)
        proxy = open_proxy(command, stack)
        certificates = _certificates(image) if command.network != "none" else {}
        variables = {**identity.VARIABLES, "PATH": image.path}
        variables |= {name: str(mount.target) for name, mount in certificates.items()}
        if command.network != "none":
            variables |= proxy.routes.variables if proxy else host_proxy_variables()
        own = {*certificates.values(), *_own_files(command, image, engine, proxy)}
        layers = arrange(dataclasses.replace(command, mounts=(*own, *command.mounts)), Needs())
        options = [*engine.user_options(), *_confinement(command), *_mount_options(layers)]
        holder = Attached(engine, [*options, "--entrypoint=/bin/sh", image.id, "-c", _HOLDER], stack)
        stack.callback(holder.stdout.close)
        _require_limits(command.limits, holder.greeting().decode())
        containers = [self._start_relay(holder, image, proxy, stack), holder] if proxy else [holder]
        argv = [engine.program, "exec", "--interactive", holder.name, *launcher_argv(command, SERVICES_PIPE)]

        def end() -> None:
            for container in containers:
                container.end()

        return Launch(
            process=spawn(argv, None),
            variables=variables,
            end=end,
            explain=engine.explain,
            services_output=chunks(holder.stderr),
            proxy=proxy,
            aftermath=lambda: _limit_hit(command.limits, holder.stdout.read().decode(errors="replace")),
        )

    def _start_relay(
        self, holder: Attached, image: Image, proxy: Proxy, stack: contextlib.ExitStack
    ) -> Attached:
        """In a container of its own, outside the command's reach and limits."""
        options = [f"--network=container:{holder.name}", "--user=0", "--entrypoint=perl"]
        options += ["--cap-add=NET_BIND_SERVICE", "--cap-add=NET_ADMIN"]
        options += [
            (image if image.has_perl else self._image(RELAY_IMAGE)).id,
            "-e",
            relay.SCRIPT.read_text(),
        ]
        options += [f"{place.host}:{place.port}" for place in proxy.routes.listeners]
        container = Attached(self._engine(), options, stack)
        container.greeting()
        in_background(relay.Relay(proxy, container.stdin, container.stdout).carry)
        return container


def _confinement(command: Command) -> list[str]:
    options = ["--network=host" if command.network == "open" else "--network=none", "--shm-size=1g"]
    options += [f"--hostname={identity.HOSTNAME}", "--workdir=/"]
    options += [f"--tmpfs={folder}:rw,exec,mode=1777" for folder in ("/tmp", "/var/tmp", "/run")]
    limits = command.limits or Limits()
    if limits.memory:
        options += [f"--memory={limits.memory:d}", f"--memory-swap={limits.memory:d}"]
    # Podman has a limit of its own, which nobody asked for.
    return [*options, f"--pids-limit={limits.processes + OUR_PROCESSES if limits.processes else -1}"]


def _require_limits(limits: Limits | None, told: str) -> None:
    """Where it has no control groups, an engine only warns."""
    for kind, most, slack in (
        ("memory", limits and limits.memory, 0),
        ("pids", limits and limits.processes, OUR_PROCESSES),
    ):
        if most and not any(int(value) <= most + slack for value in re.findall(rf"{kind}\.\w+:(\d+)", told)):
            raise InfraError(
                "sandbox",
                f"The container engine cannot limit {kind} here. A rootless engine needs cgroup v2 "
                "with that controller delegated; set that up, or remove `limits`.",
            )


def _limit_hit(limits: Limits | None, told: str) -> LimitHit | None:
    if not told.endswith("told\n"):
        raise InfraError("sandbox", "The container was ended from outside. Was its engine restarted?")
    if limits and limits.memory and re.search(r":oom_kill [1-9]", told):
        return "memory"
    return "processes" if limits and limits.processes and re.search(r"pids.events:max [1-9]", told) else None


def _certificates(image: Image) -> dict[str, Mount]:
    """The host's own authorities; and its usual ones, for an image with none."""
    paths = certificate_variables()
    if not image.has_certificates and "SSL_CERT_FILE" not in paths:
        import certifi

        paths["SSL_CERT_FILE"] = certifi.where()
    return {name: programs.aside(Path(path)) for name, path in paths.items()}


def _own_files(command: Command, image: Image, engine: Engine, proxy: Proxy | None) -> list[Mount]:
    files = identity.files(command, engine.user(), proxy, image.passwd, image.groups)
    mounts = []
    for target, text in files.items():
        source = cache_folder() / "containers" / digest(text)[:16]
        if not source.exists():
            write_atomically(source, os.fsencode(text))
            source.chmod(0o644)
        mounts.append(Mount(source, Path(target)))
    return mounts


def _mount_options(layers: list[Layer]) -> list[str]:
    options = []
    for layer in layers:
        _make_mount_point(layer, layers)
        fields = (
            ["type=tmpfs"]
            if layer.kind == "empty folder"
            else ["type=bind", f"source={layer.source or os.devnull}"]
        )
        fields += [f"target={layer.target}", *(["readonly"] if layer.kind in ("read", "empty file") else [])]
        row = io.StringIO()
        csv.writer(row, lineterminator="").writerow(fields)
        options.append(f"--mount={row.getvalue()}")
    return options


def _make_mount_point(layer: Layer, layers: list[Layer]) -> None:
    """Left to the engine, one inside the workspace would belong to root."""
    below = [other for other in layers if other is not layer and within(layer.target, other.target)]
    if not below or below[-1].kind != "write":
        return
    point = Path(below[-1].source + layer.target[len(below[-1].target) :])
    if not point.exists() and point.resolve() == point:
        point.parent.mkdir(parents=True, exist_ok=True)
        point.mkdir() if Path(layer.source).is_dir() else point.touch()
