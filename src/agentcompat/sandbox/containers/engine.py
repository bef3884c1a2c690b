"""Docker or Podman, through its command line."""

import contextlib
import json
import os
import resource
import secrets
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.common.text import inert
from agentcompat.sandbox.supervisor import START_SECONDS, spawn, streams

CHOICE = "AGENTCOMPAT_CONTAINER_ENGINE"
LABEL = "agentcompat.owner"
EXIT_SECONDS = 10


@dataclass(frozen=True)
class Engine:
    program: str
    is_podman: bool
    is_rootless: bool

    def call(self, *arguments: str, timeout: float = START_SECONDS) -> subprocess.CompletedProcess[str]:
        return _call([self.program, *arguments], timeout)

    def user(self) -> tuple[int, int]:
        """Who to be inside, so that what a command writes belongs to the user."""
        return (0, 0) if self.is_rootless and not self.is_podman else (os.getuid(), os.getgid())

    def user_options(self) -> list[str]:
        user, group = self.user()
        options = [f"--user={user}:{group}"]
        if self.is_podman and self.is_rootless:
            options.append("--userns=keep-id")
        if user == 0:
            options += ["--cap-add=SETUID", "--cap-add=SETGID"]  # for services that refuse to run as root
        return options

    def run_argv(self, name: str, options: Sequence[str]) -> list[str]:
        argv = [self.program, "run", "--interactive", "--rm", f"--name={name}", f"--label={LABEL}={_owner()}"]
        argv += ["--pull=never", "--log-driver=none", "--no-healthcheck", "--stop-timeout=0", "--read-only"]
        argv += ["--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"]
        return [*argv, *(["--http-proxy=false"] if self.is_podman else []), *_ulimits(), *options]

    def remove(self, container: str) -> None:
        self.call("rm", "--force", "--volumes", container)

    def sweep(self) -> None:
        """Remove the containers left by agentcompat processes that were killed."""
        labelled = self.call("ps", "--all", "--quiet", f"--filter=label={LABEL}").stdout.split()
        if not labelled:
            return
        shape = f'{{{{.Name}}}} {{{{.State.Status}}}} {{{{index .Config.Labels "{LABEL}"}}}}'
        lines = self.call("container", "inspect", f"--format={shape}", *labelled).stdout.splitlines()
        for line in sorted(lines, reverse=True):  # a relay before the container whose network it shares
            name, status, owner = line.split(" ", 2)
            if status in ("exited", "stopped", "dead") or _has_died(owner):
                self.remove(name.lstrip("/"))

    def explain(self, said: str) -> str:
        advice = f"Check that `{Path(self.program).name} run IMAGE /bin/sh -c true` works for this user."
        if "cgroups in hybrid mode" in said:
            advice = 'Install runc, and put `runtime = "runc"` under [engine] in containers.conf.'
        return f"The container could not start: {inert(said.strip()[-2000:])}\n{advice}"


class AttachedContainer:
    """A container that lives as long as its standard input is open, so it also ends if we are killed."""

    def __init__(self, engine: Engine, options: Sequence[str], stack: contextlib.ExitStack) -> None:
        # Names that sort by purpose, for `sweep`.
        shares_network = any(option.startswith("--network=container:") for option in options)
        self.name = f"agentcompat-{'relay' if shares_network else 'box'}-{secrets.token_hex(8)}"
        self._engine = engine
        self._process = spawn(engine.run_argv(self.name, options), None)
        self.stdin, self.stdout, self.stderr = streams(self._process)
        stack.callback(self.stderr.close)
        stack.callback(self.end)

    @property
    def was_killed(self) -> bool:
        return self._process.returncode == 128 + signal.SIGKILL

    def greeting(self) -> bytes:
        """The first line, which shows that the container runs."""
        waiting = select.poll()
        waiting.register(self.stdout, select.POLLIN)
        line = self.stdout.readline() if waiting.poll(START_SECONDS * 1000) else b""
        if not line:
            self.end()
            said = self.stderr.read().decode(errors="replace") or "it gave no answer"
            raise InfraError("sandbox", self._engine.explain(said))
        return line

    def end(self) -> None:
        if self._process.returncode is not None and self.stdin.closed:
            return
        with contextlib.suppress(BrokenPipeError):
            self.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)
        if self._process.returncode != 0:
            self._process.kill()
            self._process.wait()
            self._engine.remove(self.name)


def find_engine() -> Engine:
    """The first container engine that answers."""
    names = ["docker", "podman"] if "DOCKER_HOST" in os.environ else ["podman", "docker"]
    reasons = []
    for name in [os.environ[CHOICE]] if os.environ.get(CHOICE) else names:
        if not (program := shutil.which(name)):
            reasons.append(f"{name} is not on PATH")
            continue
        answer = _call([program, "info", "--format={{json .}}"], START_SECONDS)
        info = json.loads(answer.stdout) if answer.returncode == 0 and answer.stdout.startswith("{") else {}
        if "host" in info:
            return Engine(program, is_podman=True, is_rootless=info["host"]["security"]["rootless"])
        if info.get("ServerVersion"):
            return Engine(program, is_podman=False, is_rootless="rootless" in str(info["SecurityOptions"]))
        said = answer.stderr.strip() or " ".join(info.get("ServerErrors", []))
        reasons.append(f"{name} does not answer ({inert(said[-500:])})")
    raise InfraError(
        "sandbox",
        f"The container sandbox needs Docker or Podman, but {', and '.join(reasons)}. "
        "Install one and start it (on macOS: Docker Desktop, or `podman machine start`).",
    )


def _call(argv: list[str], timeout: float) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            cwd=tempfile.gettempdir(),  # Podman leaves a file named oom here when a container runs out of memory
        )
    except subprocess.TimeoutExpired:
        message = f"`{Path(argv[0]).name} {argv[1]}` gave no answer in {timeout:g} s; restart the engine."
        raise InfraError("sandbox", message) from None


def _ulimits() -> list[str]:
    """Options that cap the container's ulimits at our own. Podman asks for a million files, and fails if refused."""
    if sys.platform != "linux":
        return []
    ceilings = {
        "nofile": (resource.RLIMIT_NOFILE, 1 << 20),
        "nproc": (resource.RLIMIT_NPROC, int(Path("/proc/sys/kernel/pid_max").read_text())),
    }
    options = []
    for name, (kind, ceiling) in ceilings.items():
        ours = resource.getrlimit(kind)[1]
        options.append(f"--ulimit={name}={ours if 0 < ours < ceiling else ceiling}")
    return options


def _machine() -> str:
    """Identifies this host and PID namespace, since several machines may share one engine."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}/{namespace.stat().st_ino if namespace.exists() else 0}"


def _owner() -> str:
    return f"{_machine()}/{os.getpid()}"


def _has_died(owner: str) -> bool:
    machine, _, process = owner.rpartition("/")
    if machine == _machine():
        try:
            os.kill(int(process), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False
