"""The scripts of a Harbor task. They need only a POSIX shell, tar and find."""

import io
import json
import os
import shlex
import tarfile
from collections.abc import Iterator, Sequence
from importlib import resources

from agentcompat.common.files import EXECUTABLE, SYMLINK, File, Files
from agentcompat.config.task import Task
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
        *_removing_hooks(task, tests),
        *(f"{line} || exit" for line in _laying_over(tests)),
    ]
    files = {"tests/files.tar": _archive(tests)}
    if verification.known_failures:
        plugin = resources.files(__package__).joinpath("harbor_files/known_failures.py").read_bytes()
        files["tests/known_failures.py"] = File(plugin)
        files["tests/known_failures.json"] = File(json.dumps(verification.known_failures, indent=1).encode())
        lines.append('export TASK_ROOT="$PWD" PYTHONPATH="$here${PYTHONPATH:+:$PYTHONPATH}"')
        lines.append('export PYTEST_ADDOPTS="-p known_failures ${PYTEST_ADDOPTS:-}"')
    lines += [
        "",
        *_starting_services(task),
        f'limit=$(command -v timeout >/dev/null && echo "timeout {verification.timeout:g}")',
        *(f"$limit sh -c {shlex.quote(command)} || exit" for command in commands),
        'echo 1 >"$logs/reward.txt"',
    ]
    return files | {"tests/test.sh": _script(lines)}


def _removing_hooks(task: Task, tests: Files) -> Iterator[str]:
    """Those that the start commit has are among `tests`, and so come back, unless they are editable."""
    if any(path.endswith(".py") for path in tests):
        skipped = r"\( -name .git -o -name node_modules -o -name site-packages \) -prune"
        patterns = (f"./{glob}{end}" for glob in task.editable_tests for end in ("", "/*"))
        editable = "".join(f" ! -path {shlex.quote(pattern.replace('**/', '*'))}" for pattern in patterns)
        yield f"find . {skipped} -o -name conftest.py{editable} -exec rm -f {{}} +"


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
