"""The default sandbox on Linux: namespaces of its own over the host's system, read-only."""

import contextlib
import dataclasses
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import ClassVar, Literal

from agentcompat.common.errors import InfraError
from agentcompat.common.files import cache_folder
from agentcompat.sandbox import host, identity, pidfd, usage
from agentcompat.sandbox.command import Command, Finished, LimitHit
from agentcompat.sandbox.launcher import launcher_argv
from agentcompat.sandbox.layout import Layer, arrange
from agentcompat.sandbox.network import Endpoint, certificate_variables, host_proxy_variables
from agentcompat.sandbox.proxy import open_proxy
from agentcompat.sandbox.saved_logins import saved_logins
from agentcompat.sandbox.supervisor import StartedSandbox, Supervisor, spawn, streams
from agentcompat.sandbox.toolchains import SYSTEM, ToolchainFiles, Toolchains, in_system

OTHER_WAYS = "Or pass --sandbox container, or --sandbox none to run with no confinement."
NAMESPACE_ADVICE = (
    "bubblewrap needs user namespaces. On Ubuntu 24.04 and later, run `sudo sysctl "
    "kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere check the sysctl user.max_user_namespaces; "
    "inside Docker, start the container with --privileged."
)
_MASKED_PROC_ADVICE = (
    "This container covers parts of /proc, and bubblewrap needs all of it. Start the container with "
    "--privileged, Docker's `--security-opt systempaths=unconfined` or Podman's `--security-opt unmask=ALL`."
)
NOT_ROOT = 1000  # who root is inside, since PostgreSQL and Claude Code refuse to run as root
# Bubblewrap does not wait for its own first process, which stays a zombie where there is no init to reap it.
# It does wait for ours: a shell that reaps orphans, and is silent about the signal that ends the command.
_INIT = ("/bin/sh", "-c", 'trap : INT; exec 3>&2 2>/dev/null; ("$@" 2>&3 3>&-); exit', "init")
_LAUNCHER_EXIT_SECONDS = 5


class Bubblewrap:
    name: Literal["bubblewrap"] = "bubblewrap"
    _working: ClassVar[set[str]] = set()
    """The programs that have started a sandbox in this process."""

    def __init__(self) -> None:
        self._supervisor = Supervisor()
        self._toolchains = Toolchains()
        self._listeners = _ListenerHelper()

    def probe(self, image: str | None = None) -> None:
        if image:
            host.note_unused_image(image, self.name)
        if (program := _find_program()) not in self._working:
            nowhere = Path(os.devnull)
            self.run(Command(argv=("true",), cwd=Path("/"), stdout=nowhere, stderr=nowhere, timeout=60))
            self._working.add(program)

    def run(self, command: Command) -> Finished:
        return self._supervisor.run(command, partial(self._start, command))

    def stop(self) -> None:
        self._supervisor.stop()

    def _start(self, command: Command, stack: contextlib.ExitStack) -> StartedSandbox:
        program = _find_program()
        proxy = open_proxy(command, stack)
        needs = self._toolchains.needed_by(command)
        variables = {**identity.variables(host.shell(), host.host_path()), **needs.variables}
        if proxy:
            self._listeners.start()
        if command.network != "none":
            variables |= certificate_variables() | (
                proxy.routes.variables if proxy else host_proxy_variables()
            )
        with contextlib.ExitStack() as ours:
            inherited, services_path, services_output = host.services_pipe(command, ours)
            # Not a pipe: were we killed now, bubblewrap would die of writing to it and leave its child waiting.
            report = stack.enter_context(_nameless_file(""))
            arguments = ["--info-fd", str(report), *_confinement(command, needs)]
            for target, text in identity.files(command, _user(), host.shell(), proxy).items():
                inherited.append(ours.enter_context(_nameless_file(text)))
                arguments += ["--ro-bind-data", str(inherited[-1]), os.path.realpath(target)]
            argv = [program, *arguments, "--as-pid-1", "--", *_INIT, *launcher_argv(command, services_path)]
            inside = _InitProcess(spawn(argv, {}, [report, *inherited]), report, stack)

        def attach() -> None:
            inside.find()
            if proxy:
                proxy.accept_on(self._listeners.make(inside.pid, proxy.routes.listeners))

        return StartedSandbox(
            process=inside.process,
            variables=variables,
            attach=attach,
            end=inside.end,
            explain=_explain,
            services_output=services_output,
            proxy=proxy,
            measure=partial(inside.measure, command) if command.limits else None,
        )


class _InitProcess:
    """The sandbox's first process. When it dies, the kernel ends every other."""

    def __init__(self, process: subprocess.Popen[bytes], report: int, stack: contextlib.ExitStack) -> None:
        self.process = process
        self.pid = 0
        self._report = report
        self._stack = stack
        self._handle: int | None = None

    def find(self) -> None:
        self.pid = json.loads(os.pread(self._report, 4096, 0))["child-pid"]
        self._handle = pidfd.open_handle(self.pid)
        self._stack.callback(os.close, self._handle)

    def measure(self, command: Command) -> LimitHit | None:
        assert command.limits
        root = f"/proc/{self.pid}/root"
        return usage.limit_hit(command.limits, self.pid, [root, f"{root}/dev"]) if self.pid else None

    def end(self) -> None:
        if self._handle is not None:
            pidfd.kill_and_wait(self._handle)
            return
        # The sandbox has not started yet. Once it has, the launcher finds its input closed, and all exit in order.
        streams(self.process)[0].close()
        try:
            self.process.wait(_LAUNCHER_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)


class _ListenerHelper:
    """Our end of helpers/listeners.py, which one process runs for all commands."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._requests: socket.socket | None = None

    def start(self) -> None:
        with self._starting:
            if not self._requests:
                ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                with theirs:
                    helper = subprocess.Popen(
                        host.helper_argv("listeners"),
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        start_new_session=True,
                    )
                self._requests = ours
                weakref.finalize(self, _dismiss, helper, ours)

    def make(self, pid: int, places: list[Endpoint]) -> list[socket.socket]:
        assert self._requests
        request = " ".join(f"{place.host}:{place.port}" for place in places).encode()
        replies, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with replies:
            with theirs, Path(f"/proc/{pid}/ns/net").open("rb") as network:
                socket.send_fds(self._requests, [request], [network.fileno(), theirs.fileno()])
            listeners = []
            for place in places:
                said, received, *_ = socket.recv_fds(replies, 4096, 1)
                if not received:
                    reason = f"it could not listen on {place.host}:{place.port} inside: {said.decode()}"
                    raise InfraError("sandbox", _explain(reason))
                listeners.append(socket.socket(fileno=received[0]))
        return listeners


def _dismiss(helper: subprocess.Popen[bytes], requests: socket.socket) -> None:
    requests.close()
    helper.kill()
    helper.wait()


def _find_program() -> str:
    if sys.platform != "linux":
        raise InfraError("sandbox", "bubblewrap runs only on Linux; pass --sandbox container.")
    if program := shutil.which("bwrap"):
        return program
    raise InfraError(
        "sandbox",
        "The sandbox needs bubblewrap, and `bwrap` is not on PATH. "
        f"Install it: `sudo apt-get install bubblewrap` or `sudo dnf install bubblewrap`. {OTHER_WAYS}",
    )


def _explain(said: str) -> str:
    if "source path" in said or "cd: " in said:
        return f"The sandbox could not start: {said}\nCheck that the path exists and can be read."
    advice = _MASKED_PROC_ADVICE if "mount proc" in said else NAMESPACE_ADVICE
    return f"The sandbox could not start: {said}\n{advice} {OTHER_WAYS}"


def _user() -> tuple[int, int]:
    return os.getuid() or NOT_ROOT, os.getgid() or NOT_ROOT


def _confinement(command: Command, needs: ToolchainFiles) -> list[str]:
    user, group = _user()
    arguments = ["--unshare-all", "--unshare-user", "--uid", str(user), "--gid", str(group)]
    arguments += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", identity.HOSTNAME]
    arguments += ["--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/var/tmp", "--dir", "/run"]
    arguments += ["--symlink", "../run", "/var/run"]
    shown = {"/sys/devices/system/cpu"}
    if command.network != "none":
        shown |= set(certificate_variables().values())
    if command.network == "open":
        arguments.append("--share-net")
        shown.add(os.path.realpath("/etc/resolv.conf"))
    folders, links = _system()
    needs = dataclasses.replace(needs, links=needs.links | links)
    private = (Path.home(), cache_folder())
    # The home of a system account may be /usr/sbin or the like.
    hidden = [path for path in private if in_system(path) and not path.name.endswith("bin")]
    if command.network != "open":  # only the start commit's own `setup` has that, and it may need them
        hidden += saved_logins(needs.paths)
    command = dataclasses.replace(command, hidden=(*command.hidden, *hidden, *_root_only_files()))
    for layer in arrange(command, needs, [*folders, *filter(os.path.exists, shown)]):
        arguments += _layer_arguments(layer)
    return arguments


def _layer_arguments(layer: Layer) -> list[str]:
    if layer.kind == "link":
        # Relative, so that it also leads to the right place while bubblewrap builds the tree.
        return ["--symlink", os.path.relpath(layer.source, Path(layer.target).parent), layer.target]
    if layer.kind == "empty folder":
        return ["--tmpfs", layer.target]
    return ["--bind" if layer.kind == "write" else "--ro-bind", layer.source or os.devnull, layer.target]


@cache
def _system() -> tuple[list[str], dict[str, str]]:
    """The system's folders, and those of its names that are links."""
    links = {path: os.path.realpath(path) for path in SYSTEM if Path(path).is_symlink()}
    return [path for path in SYSTEM if path not in links and Path(path).is_dir()], links


@cache
def _root_only_files() -> tuple[Path, ...]:
    """Files in /etc that only root may read. They are hidden, since a command that root starts still owns them."""

    def search(folder: str) -> Iterator[Path]:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    continue
                if not entry.stat().st_mode & stat.S_IROTH:
                    yield Path(entry.path)
                elif entry.is_dir():
                    yield from search(entry.path)

    return (*search("/etc"), *search("/usr/local/etc")) if os.getuid() == 0 else ()


@contextlib.contextmanager
def _nameless_file(text: str) -> Iterator[int]:
    with tempfile.TemporaryFile() as file:
        file.write(os.fsencode(text))
        file.seek(0)
        yield file.fileno()
