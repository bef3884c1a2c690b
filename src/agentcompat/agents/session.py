"""One run of an agent's program, as its adapter sees it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from threading import Lock
from typing import IO, TYPE_CHECKING

from agentcompat.agents import login
from agentcompat.agents.account import Account
from agentcompat.agents.launch import Executable, Launch, ResolvedMcpServer
from agentcompat.agents.program_query import query_program
from agentcompat.agents.secrets import Secrets
from agentcompat.common.limits import MIB, OUTPUT_BYTES
from agentcompat.common.logs import tail
from agentcompat.common.loose_json import LooseJson
from agentcompat.config.agent import AgentSettings
from agentcompat.sandbox.command import Allowlist, Finished, Mount

if TYPE_CHECKING:
    from agentcompat.workspace.prepared import PreparedTree
    from agentcompat.workspace.workspace import Workspace

QUERY_SECONDS = 20

_cached_output: dict[tuple[object, ...], str] = {}
_output_lock = Lock()


@dataclass(kw_only=True)
class Session:
    prompt: str
    account: Account
    stdout: Path
    stderr: Path
    settings: AgentSettings
    launch: Launch
    program: Executable
    passed: Mapping[str, str]
    """The host's variables that `pass_env` lets in."""
    secrets: Secrets
    servers: Sequence[ResolvedMcpServer] = ()
    """The agent's `mcp_servers`."""
    mounts: tuple[Mount, ...]
    tree: "PreparedTree"
    workspace: "Workspace"
    argv: tuple[str, ...] = field(default=(), init=False)
    finished: Finished | None = field(default=None, init=False)

    @property
    def inside_home(self) -> Path:
        return self.workspace.inside_home

    def run(
        self,
        on_event: Callable[[LooseJson, Account], None] | None = None,
        *,
        last: tuple[str, ...] = (),
        env: Mapping[str, str] | None = None,
        converse: Callable[[IO[bytes], IO[bytes]], None] | None = None,
    ) -> Finished:
        """Run the program with the prompt on standard input. `on_event` gets each JSON object it prints."""
        ends_mid_event = False

        def watch(line: bytes) -> bool:
            nonlocal ends_mid_event
            if on_event and line.lstrip().startswith(b"{"):
                ends_mid_event = not (event := LooseJson.parse(line))
                if event:
                    on_event(event, self.account)
            return self.account.abandoned

        settings, launch = self.settings, self.launch
        self.argv = (*self.program.argv, *launch.arguments, *settings.args, *last)
        urls: tuple[str, ...] = (url,) if (url := settings.base_url or launch.base_url) else ()
        hosts = settings.allow_hosts + (() if urls else launch.hosts)
        urls += tuple(server.url for server in self.servers if server.url)
        finished = self.workspace.run(
            self.argv,
            stdout=self.stdout,
            stderr=self.stderr,
            timeout=settings.timeout,
            env={**(env or {}), **launch.env, **self.passed, **settings.env},
            programs=self.program.programs,
            mounts=self.mounts,
            services=True,
            network=Allowlist(hosts, urls) if hosts or urls else "none",
            stdin=b"" if converse else self.prompt.encode(errors="replace"),
            secrets=self.secrets.values,
            watch=watch if on_event else None,
            converse=converse,
            paid=True,
        )
        if ends_mid_event and finished.exit_code == 0:
            # Node drops what does not fit in the pipe when it exits, and the last event says that the turn is over.
            self.account.completed = True
        refused = tuple(
            host
            for host in finished.refused_hosts
            if not any(fnmatch(host, pattern) for pattern in launch.unneeded_hosts)
        )
        self.finished = replace(finished, refused_hosts=refused)
        self._mask_renewed_tokens()
        return self.finished

    def _mask_renewed_tokens(self) -> None:
        """A CLI that renews its login saves tokens that we did not know while its output was stored."""
        logins = (
            name for name, content in self.launch.home_files.items() if login.tokens(LooseJson.parse(content))
        )
        if self.secrets.add(token for name in logins for token in login.tokens(self.home_json(name))):
            self.account.mask_again()
            for output in (self.stdout, self.stderr):
                output.write_bytes(os.fsencode(self.secrets.mask(os.fsdecode(output.read_bytes()))))

    def can_run(self, program: str) -> bool:
        """Whether the agent's shell would find the program."""
        nowhere = Path(os.devnull)
        finished = self.workspace.run(
            ("/bin/sh", "-c", 'command -v "$0"', program),
            stdout=nowhere,
            stderr=nowhere,
            timeout=QUERY_SECONDS,
            env={**self.passed, **self.settings.env},
            mounts=self.mounts,
        )
        return finished.exit_code == 0

    def ask(self, *arguments: str) -> str:
        """What the program prints for, say, --version, with no workspace, key or network. Asked once."""
        stat = Path(self.program.argv[0]).stat()
        seconds = min(QUERY_SECONDS, self.settings.timeout)
        key = (self.program.argv, arguments, stat.st_ctime_ns, seconds, self.tree.task.image)
        with _output_lock:
            if key not in _cached_output:
                _cached_output[key] = self._answer(arguments, seconds)
        return _cached_output[key]

    def _answer(self, arguments: tuple[str, ...], seconds: float) -> str:
        task = self.tree.task
        reply = query_program(
            self.program,
            arguments,
            self.tree.sandbox,
            timeout=seconds,
            image=task.image,
            mounts=self.mounts,
            hidden=task.withheld,
        )
        return reply.stdout if reply.exit_code == 0 else ""

    def last_error_output(self) -> str:
        return tail(self.stderr, 600)

    def home_json(self, name: str) -> LooseJson:
        return LooseJson.parse(b"".join(self.home_lines(name, 4 * MIB)))

    def home_lines(self, glob: str, most: int = 8 * OUTPUT_BYTES) -> Iterator[bytes]:
        """The lines of files that the program left in its home, where it could also have left links."""
        home = self.workspace.home.resolve()
        for path in sorted(home.glob(glob)):
            if path.resolve() == path and path.is_file() and os.access(path, os.R_OK):
                with path.open("rb") as stream:
                    while stream.tell() < most and (line := stream.readline(MIB)):
                        yield line
