"""Run one command in any sandbox: start, services, output, timeout and end."""

import contextlib
import fcntl
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

from agentcompat.common.errors import CancelledError, InfraError
from agentcompat.common.machine import is_out_of_space
from agentcompat.common.text import inert
from agentcompat.config.settings import Service
from agentcompat.records.attempt import MachineFault
from agentcompat.sandbox.command import Command, Finished, LimitHit, ServiceError
from agentcompat.sandbox.health import CHECK_SECONDS, EXPLANATIONS, Health
from agentcompat.sandbox.launcher import MARK, variables_line
from agentcompat.sandbox.output import OutputFile, masked
from agentcompat.sandbox.proxy import Proxy

START_SECONDS = 120
EXIT_GRACE_SECONDS = 1  # for a command to exit by itself after a conversation
DRAIN_SECONDS = 30  # only a process that has escaped `none` can hold a pipe open for this long
MEASURE_SECONDS = (0.02, 0.5)  # between two measurements: at least, and at most
OPEN_FILES = 10240  # a command takes about 20, and the usual limit is 1024, or 256 on macOS
CHUNK = 1 << 16
AGENT_PIPE_BYTES = 1 << 19  # 64 agents then use half of what Linux allows one user's pipes


class CommandEvent(Enum):
    STEP_DONE = auto()
    EXITED = auto()
    TIMED_OUT = auto()
    STOPPED = auto()
    CONVERSATION_ENDED = auto()
    ENDED_BY_US = auto()


@dataclass(frozen=True, kw_only=True)
class StartedSandbox:
    """A launcher that a sandbox has started, with its three streams piped."""

    process: subprocess.Popen[bytes]
    variables: Mapping[str, str]
    """The sandbox's default variables. The command's own override them."""
    end: Callable[[], None]
    """Returns when nothing inside is running."""
    explain: Callable[[str], str]
    """Turns the output of a sandbox that failed to start into a message with the fix."""
    attach: Callable[[], None] = lambda: None
    """Called once the sandbox has started, before anything runs in it."""
    services_output: Iterable[bytes] = ()
    measure: Callable[[], LimitHit | None] | None = None
    """Polled while the command runs, where the kernel does not enforce the limits."""
    kernel_limit_hit: Callable[[], LimitHit | None] = lambda: None
    """Called after `end`, where the kernel enforces them. Raises if the sandbox itself broke down."""
    proxy: Proxy | None = None
    host_folders: tuple[Path, ...] = ()
    """Host folders other than its mounts that the command writes to."""


def spawn(argv: list[str], env: Mapping[str, str] | None, fds: Iterable[int] = ()) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches us and is never read as the command's failure."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        argv,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=env,
        cwd=tempfile.gettempdir(),
        pass_fds=tuple(fds),
        start_new_session=True,
    )


def streams(process: subprocess.Popen[bytes]) -> tuple[IO[bytes], IO[bytes], IO[bytes]]:
    assert process.stdin and process.stdout and process.stderr
    return process.stdin, process.stdout, process.stderr


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """What arrives on a buffered pipe, as it arrives. Closes the pipe."""
    with stream:
        while chunk := stream.read1(CHUNK):  # type: ignore[attr-defined]
            yield chunk


class Supervisor:
    """Runs the commands of one sandbox, and can stop them all."""

    def __init__(self) -> None:
        self._listening: set[SimpleQueue[CommandEvent]] = set()
        self._stopped = False
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 < hard < OPEN_FILES else OPEN_FILES, hard))

    def stop(self) -> None:
        self._stopped = True  # no lock, since a signal handler may call this
        for events in self._listening.copy():
            events.put(CommandEvent.STOPPED)

    def run(self, command: Command, start: Callable[[contextlib.ExitStack], StartedSandbox]) -> Finished:
        """`start` puts on the stack whatever must be undone afterwards."""
        events: SimpleQueue[CommandEvent] = SimpleQueue()
        self._listening.add(events)
        try:
            if self._stopped:
                raise CancelledError(EXPLANATIONS["stopped"])
            with contextlib.ExitStack() as stack:
                return _Execution(command, start(stack), events).finish()
        except OSError as error:
            raise InfraError("sandbox", _explain_os_error(command, error)) from error
        finally:
            self._listening.discard(events)


def _explain_os_error(command: Command, error: OSError) -> str:
    advice = {
        "No space left on device": "Free some disk space; `agentcompat clean` empties the cache.",
        "Too many open files": "Lower --jobs, or raise `ulimit -n`.",
    }.get(error.strerror or "", "")
    return (
        f"Could not run a command and keep its output in {command.stdout.parent}: {error}. {advice}".strip()
    )


class _Execution:
    def __init__(self, command: Command, launch: StartedSandbox, events: SimpleQueue[CommandEvent]) -> None:
        self._command = command
        self._launch = launch
        self._events = events
        self._stdin, self._stdout, self._stderr = streams(launch.process)
        if command.paid and sys.platform == "linux":
            # A Node program does not wait for a full pipe before it exits, so a busy reader would lose its cost.
            with contextlib.suppress(PermissionError):
                fcntl.fcntl(self._stdout, fcntl.F_SETPIPE_SZ, AGENT_PIPE_BYTES)
        self._threads = ThreadPoolExecutor(max_workers=6, thread_name_prefix="sandbox")
        self._exit = self._threads.submit(launch.process.wait)
        self._jobs: list[Future[None]] = []
        self._conversation: Future[None] | None = None
        self._output_files: list[OutputFile] = []
        self._watch_is_done = False
        self._startup_output = b""
        self._limit_hit: LimitHit | None = None
        written = [mount.source for mount in command.mounts if mount.writable]
        self._health = Health([*written, *launch.host_folders])

    def finish(self) -> Finished:
        unready = None
        try:
            self._exit.add_done_callback(self._event_callback(CommandEvent.EXITED))
            self._record(self._command.stderr, self._after_marks())
            event = self._next_event(START_SECONDS)
            if started := event is CommandEvent.STEP_DONE:
                unready, event = self._start_services()
            started_at, began = datetime.now(UTC), self._health.clock()
            if ran := event is CommandEvent.STEP_DONE:
                event = self._run()
            finished_at = started_at + timedelta(seconds=self._health.clock() - began)
        finally:
            self._end()
        status = self._launch.process.returncode
        exit_code = None if event is not CommandEvent.EXITED else status if status >= 0 else 128 - status
        fault = self._machine_fault(event, tolerated=ran and self._command.paid, failed=exit_code != 0)
        if not started:
            said = self._readable(self._startup_output) or "it printed nothing"
            raise InfraError("sandbox", self._launch.explain(said))
        self._limit_hit = self._limit_hit or self._launch.kernel_limit_hit()
        if unready:
            raise self._service_error(unready, event)
        return Finished(
            exit_code=exit_code,
            timed_out=event is CommandEvent.TIMED_OUT,
            started_at=started_at,
            finished_at=finished_at,
            output_cut=any(output_file.left_out for output_file in self._output_files),
            refused_hosts=self._launch.proxy.refused_hosts if self._launch.proxy else (),
            public_hosts=self._launch.proxy.public_hosts if self._launch.proxy else (),
            limit_hit=self._limit_hit,
            machine_fault=fault,
        )

    def _machine_fault(self, event: CommandEvent, *, tolerated: bool, failed: bool) -> MachineFault | None:
        """A full disk, a suspension or a stop. It is returned if `tolerated`, and otherwise raised."""
        if event is CommandEvent.STOPPED:
            if tolerated:
                return "stopped"
            raise CancelledError(EXPLANATIONS["stopped"])
        for error in (job.exception() for job in self._jobs if job.done()):
            if tolerated and is_out_of_space(error):
                return "full_disk"
            if error:
                raise error
        fault = self._health.fault
        if tolerated:
            return fault
        # On a full disk even a success is suspect, since a report or a build may have been cut short.
        if fault and (failed or fault == "full_disk"):
            raise InfraError("sandbox", f"A command had no fair chance. {EXPLANATIONS[fault]}")
        return None

    def _start_services(self) -> tuple[Service | None, CommandEvent]:
        """The first service that did not become ready, and why."""
        self._launch.attach()
        if self._command.services:
            self._record(self._command.services_log, self._launch.services_output)
        self._tell_launcher(variables_line(self._command, self._launch.variables))
        for service in self._command.services:
            if (event := self._next_event(service.timeout)) is not CommandEvent.STEP_DONE:
                return service, event
            self._tell_launcher(b"\n")
        return None, CommandEvent.STEP_DONE

    def _tell_launcher(self, line: bytes) -> None:
        self._stdin.write(line)
        self._stdin.flush()

    def _run(self) -> CommandEvent:
        if self._command.converse:
            heard, echo = os.pipe()
            self._record(self._command.stdout, self._echoed(echo), watched=True)
            self._conversation = self._threads.submit(self._converse, self._command.converse, heard)
            self._conversation.add_done_callback(self._event_callback(CommandEvent.CONVERSATION_ENDED))
        else:
            self._record(self._command.stdout, chunks(self._stdout), watched=True)
            self._threads.submit(self._feed) if self._command.stdin else self._feed()
        event = self._next_event(self._command.timeout)
        if self._conversation and event is CommandEvent.CONVERSATION_ENDED:
            self._jobs.append(self._conversation)  # its errors matter only if it ended before the command
            event = self._next_event(EXIT_GRACE_SECONDS)
            return CommandEvent.ENDED_BY_US if event is CommandEvent.TIMED_OUT else event
        return event

    def _end(self) -> None:
        self._launch.end()
        if wait([self._exit], DRAIN_SECONDS).not_done:
            self._launch.process.kill()
        self._exit.result()
        wait([*self._jobs, *filter(None, [self._conversation])], DRAIN_SECONDS)
        self._threads.shutdown(wait=False)
        if all(job.done() for job in self._jobs):
            for stream in (self._stdin, self._stdout, self._stderr):
                with contextlib.suppress(BrokenPipeError):
                    stream.close()

    def _next_event(self, seconds: float) -> CommandEvent:
        health, measure = self._health, self._launch.measure
        deadline, measure_at = health.clock() + seconds, 0.0
        least, most = MEASURE_SECONDS
        pause = least if measure else CHECK_SECONDS
        while (left := deadline - health.clock()) > 0:
            try:
                with contextlib.suppress(Empty):
                    return self._events.get(timeout=min(left, pause))
            finally:
                health.check()
            if measure and (began := time.monotonic()) >= measure_at:
                if hit := measure():
                    self._limit_hit = hit
                    return CommandEvent.ENDED_BY_US
                # Leave the CPU to the commands.
                measure_at = began + min(least + 10 * (time.monotonic() - began), most)
        return CommandEvent.TIMED_OUT

    def _event_callback(self, event: CommandEvent) -> Callable[[object], None]:
        return lambda _: self._events.put(event)

    def _record(self, path: Path, source: Iterable[bytes], *, watched: bool = False) -> None:
        watch = self._watch if watched and self._command.watch else None
        self._output_files.append(OutputFile(path, self._command.secrets, watch))
        self._jobs.append(self._threads.submit(self._keep, self._output_files[-1], iter(source)))

    def _keep(self, output_file: OutputFile, source: Iterator[bytes]) -> None:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(deque, source, 0)  # an engine cannot end a command whose output is unread
            on_failure.callback(self._events.put, CommandEvent.ENDED_BY_US)
            output_file.record(source)
            on_failure.pop_all()

    def _watch(self, lines: list[bytes]) -> None:
        assert self._command.watch
        if not self._watch_is_done and any(map(self._command.watch, lines)):
            self._watch_is_done = True
            self._events.put(CommandEvent.ENDED_BY_US)

    def _after_marks(self) -> Iterator[bytes]:
        """The command's standard error. What comes before it is the sandbox's."""
        for _ in range(1 + len(self._command.services)):
            while not (line := self._stderr.readline(CHUNK)).endswith(MARK):
                if not line:
                    return
                self._startup_output = (self._startup_output + line)[-CHUNK:]
            self._events.put(CommandEvent.STEP_DONE)
        yield from chunks(self._stderr)

    def _feed(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._stdin:
            self._stdin.write(self._command.stdin)

    def _converse(self, converse: Callable[[IO[bytes], IO[bytes]], None], heard: int) -> None:
        with contextlib.suppress(BrokenPipeError), self._stdin, os.fdopen(heard, "rb") as replies:
            converse(self._stdin, replies)

    def _echoed(self, echo: int) -> Iterator[bytes]:
        with contextlib.suppress(BrokenPipeError), os.fdopen(echo, "wb") as copy:
            for chunk in chunks(self._stdout):
                yield chunk
                with contextlib.suppress(BrokenPipeError):
                    copy.write(chunk)
                    copy.flush()

    def _readable(self, output: bytes) -> str:
        return inert(masked(output.decode(errors="replace"), self._command.secrets)[-2000:]).strip()

    def _service_error(self, service: Service, event: CommandEvent) -> ServiceError:
        if self._limit_hit:
            fate = f"went over the limit on {self._limit_hit}"
        elif event is CommandEvent.TIMED_OUT:
            why = f"`{service.ready}` kept failing" if service.ready else "it did not listen"
            fate = f"was not ready after {service.timeout:g} s ({why})"
        else:
            fate = f"exited with status {self._launch.process.returncode} before it was ready"
        said = self._readable(self._command.services_log.read_bytes()[-CHUNK:])
        return ServiceError(
            "setup",
            f"The service `{service.command}` {fate}. Check its entry under `services`. "
            + (
                f"Its output, in {self._command.services_log}, ends:\n{said}"
                if said
                else "It printed nothing."
            ),
        )
