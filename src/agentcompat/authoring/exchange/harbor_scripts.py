"""The scripts of a Harbor task. They need only a POSIX shell, tar and find."""

import io
import os
import shlex
import tarfile
from collections.abc import Iterator, Sequence

from agentcompat.common.files import EXECUTABLE, SYMLINK, File, Files
from agentcompat.config.task import Task
from agentcompat.ecosystems import ecosystems
from agentcompat.git.tree import GITLINK

WORKDIR = "/workspace"

_START = ("#!/bin/sh", 'here=$(cd "$(dirname "$0")" && pwd)')


def solution_files(files: Files, setup: Sequence[str]) -> dict[str, File]:
    """`setup` is run afterwards, for a solution that changes the dependencies."""
    lines = [*_START, "set -e", *_laying_over(files), *(f"sh -c {shlex.quote(line)}" for line in setup)]
    return {"solution/solve.sh": _script(lines), "solution/files.tar": _archive(files)}


def verifier_files(task: Task, tests: Files, commands: Sequence[str]) -> dict[str, File]:
    """`tests` are put in place first. The reward is 1 if every command then exits 0."""
    verification = task.verification
    parts = [
        each.exported_verifier(tests, task.editable_tests, verification.known_failures)
        for each in ecosystems()
    ]
    lines = [
        *_START,
        "# Harbor judges in a container of its own, to which it brings the agent's files as an archive.",
        'if [ -n "${AGENT_WORK:-}" ]; then',
        f'    [ -f "$AGENT_WORK" ] && cd {WORKDIR} || exit',
        "    find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} +",
        '    tar -xf "$AGENT_WORK" || exit',
        "fi",
        "logs=${VERIFIER_LOGS:-/logs/verifier}",
        'mkdir -p "$logs" && rm -f "$logs/reward.json" && echo 0 >"$logs/reward.txt" || exit',
        *(f"export {name}={shlex.quote(value)}" for name, value in verification.env.items()),
        "",
        "# The tests and their settings are the start commit's, with the hidden ones laid over them.",
        *(line for own, _ in parts for line in own),
        *(f"{line} || exit" for line in _laying_over(tests)),
    ]
    files = {"tests/files.tar": _archive(tests)}
    files |= {f"tests/{name}": File(content) for _, own in parts for name, content in own.items()}
    lines += [
        "",
        *_starting_services(task),
        f'limit=$(command -v timeout >/dev/null && echo "timeout {verification.timeout:g}")',
        *(f"$limit sh -c {shlex.quote(command)} || exit" for command in commands),
        'echo 1 >"$logs/reward.txt"',
    ]
    return files | {"tests/test.sh": _script(lines)}


def _starting_services(task: Task) -> Iterator[str]:
    for service in task.services:
        yield f'sh -c {shlex.quote(service.command)} >>"$logs/services.txt" 2>&1 &'
        if service.ready:
            waiting = f"[ $((tries += 1)) -le {int(service.timeout) + 1} ] || exit; sleep 1"
            yield f"tries=0; until sh -c {shlex.quote(service.ready)}; do {waiting}; done"


def _laying_over(files: Files) -> Iterator[str]:
    yield from (f"rm -rf -- {shlex.quote(path)}" for path, file in files.items() if file is None)
    if any(files.values()):
        yield 'tar -xmf "$here/files.tar"'  # -m, or a build would take them for older than its output


def _archive(files: Files) -> File:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        add_files(archive, files)
    return File(stream.getvalue())


def add_files(archive: tarfile.TarFile, files: Files) -> None:
    for path, file in sorted(files.items()):
        if file is None or file.mode == GITLINK:
            continue
        entry = tarfile.TarInfo(path)
        if file.mode == SYMLINK:
            entry.type, entry.linkname = tarfile.SYMTYPE, os.fsdecode(file.content)
        else:
            entry.mode, entry.size = file.mode & 0o777, len(file.content)
        archive.addfile(entry, io.BytesIO(file.content))


def _script(lines: Sequence[str]) -> File:
    return File(os.fsencode("\n".join(lines) + "\n"), EXECUTABLE)
