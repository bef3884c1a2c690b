"""Try each thing that a run needs. No agent gets a prompt, a credential or the network."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from agentcompat.agents.preflight import check_machine
from agentcompat.agents.program import find_program, mounted_paths
from agentcompat.agents.program_query import query_program
from agentcompat.agents.registry import adapter_for
from agentcompat.authoring.mirrors import unreached_mirrors
from agentcompat.authoring.proving.parts import source_parts
from agentcompat.authoring.proving.sabotage import sabotage
from agentcompat.authoring.proving.suite import cases_with
from agentcompat.common.errors import AgentcompatError
from agentcompat.common.files import cache_folder
from agentcompat.common.limits import MIB
from agentcompat.common.logs import last_lines, tail
from agentcompat.common.text import counted, listed
from agentcompat.config.agent import Agent
from agentcompat.config.task import Task
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.git.program import git
from agentcompat.git.task_start import start_of
from agentcompat.git.tree import parents
from agentcompat.judge.examiner import Examiner
from agentcompat.judge.identity import KnownFailures
from agentcompat.judge.observations import Observation
from agentcompat.records.verdict import CommandResult
from agentcompat.sandbox.command import Mount, Sandbox
from agentcompat.workspace.prepared import PreparedTree, prepare

Status = Literal["ok", "note", "fail"]

_OLDEST_GIT = (2, 32)
_LEAST_FREE = 512 * MIB
_VERSION_SECONDS = 60
_MOST_PROTECTED = 200


@dataclass(frozen=True)
class Finding:
    status: Status
    subject: str
    message: str
    """For a failure it also says how to fix it. Lines after the first are detail."""


def try_git() -> Finding:
    try:
        said = git("--version").decode(errors="replace").strip()
    except AgentcompatError as error:
        return Finding("fail", "git", str(error))
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        return Finding(
            "fail", "git", f"{said} is too old; install {'.'.join(map(str, _OLDEST_GIT))} or later"
        )
    return Finding("ok", "git", said.removeprefix("git "))


def try_cache() -> Finding:
    folder, advice = cache_folder(), "point AGENTCOMPAT_CACHE_DIR at another folder"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding("fail", "cache", f"cannot write in {folder} ({error.strerror}); {advice}")
    if (free := shutil.disk_usage(folder).free) < _LEAST_FREE:
        return Finding(
            "note", "cache", f"only {free // MIB} MiB is free in {folder}; free some space, or {advice}"
        )
    return Finding("ok", "cache", str(folder))


def try_agent(agent: Agent, sandbox: Sandbox | None, image: str | None, *, needed: bool) -> Finding:
    """Check that an agent is installed and starts. With no sandbox, it is only looked for."""
    subject = f"agent {agent.name}"
    try:
        check_machine(agent)
        program = find_program(adapter_for(agent)).argv[0]
        if agent.settings.command:  # any argument might set it to work
            return Finding("ok", subject, f"{program} is there; it was not started")
        status, said = _version(agent, sandbox, image) if sandbox else (0, program)
    except (AgentcompatError, OSError) as error:
        return Finding(
            "fail" if needed else "note", subject, str(error).removeprefix(f"agent {agent.name!r} ")
        )
    if status == 0:
        return Finding(
            "ok", subject, f"{said.partition(chr(10))[0] or program}; has a credential (not tried)"
        )
    return Finding(
        "fail" if needed and status in (126, 127) else "note",
        subject,
        f"`{program} --version` fails in the sandbox; reinstall it, or list what it needs in `mounts`\n{said}",
    )


def _version(agent: Agent, sandbox: Sandbox, image: str | None) -> tuple[int | None, str]:
    found = find_program(adapter_for(agent))
    mounts = tuple(Mount(path, path) for path in mounted_paths(agent))
    reply = query_program(
        found, ("--version",), sandbox, timeout=_VERSION_SECONDS, image=image, mounts=mounts
    )
    return reply.exit_code, last_lines((reply.stdout or reply.stderr)[-2000:])


def try_task(task: Task, sandbox: Sandbox, *, may_fail: bool) -> Iterator[Finding]:
    """Try a task's setup, build and tests at the start commit. `may_fail`: fixing them may be some task's job."""
    of = f" of {task.name}" if task.prompt else ""
    try:
        tree = prepare(task, start_of(task), sandbox)
    except AgentcompatError as error:
        hints = unreached_mirrors(task) if task.sets_up else []
        yield Finding("fail", f"setup{of}", "\n".join([str(error), *hints]))
        yield Finding("note", f"tests{of}", "not tried without a workspace")
        return
    yield Finding("ok", f"setup{of}", _installed(tree))
    try:
        examiner = Examiner(tree)
        seen, _ = examiner.start_runs()
        if task.prompt:
            examiner.preflight()
    except AgentcompatError as error:
        yield Finding("fail", f"tests{of}", str(error))
        return
    broken: Status = "note" if may_fail else "fail"
    for result in seen.builds:
        status = broken if task.rules.build_must_pass is not False else "note"
        yield _command_finding(f"build{of}", result, "succeeds", status)
    for run in seen.suites.values():
        yield _suite_finding(
            f"tests{of}", run, tree, broken if task.rules.tests_must_pass is not False else "note"
        )
    if seen.suites or task.acceptance_commands:
        yield Finding("ok", f"protected{of}", _protected(examiner))
    # A task's hidden tests may be the only ones of its code, and `audit` proves those.
    if (
        not task.prompt
        and seen.suites
        and (cases_with(seen, "passed") or all(each.succeeded for each in seen.results))
    ):
        yield from _proof(tree, seen)


def _proof(tree: PreparedTree, seen: Observation) -> Iterator[Finding]:
    try:
        results = sabotage(tree, seen, source_parts(tree.start.tree), lambda text: None)
    except AgentcompatError as error:
        yield Finding("fail", "proof", str(error))
        return
    if noticed := [each.noticed for each in results if each.noticed]:
        yield Finding("ok", "proof", f"breaking {listed(noticed)} is noticed")
    advice = (
        "A patch that breaks that code may pass: add its tests to `test_command`, or install it editable."
    )
    for each in results:
        if each.trouble:
            yield Finding("note" if noticed else "fail", "proof", f"{each.trouble} {advice}")
    if uncovered := [each.part.sources[0] for each in results if not (each.noticed or each.trouble)]:
        yield Finding("note", "proof", f"no test covers {listed(uncovered)}")


def _protected(examiner: Examiner) -> str:
    """Describe the protected paths. A folder is listed in place of its files if all of them are protected."""
    protected = set(examiner.protection.paths())
    others = (path for path in examiner.tree.start.tree.paths() if path not in protected)
    mixed = {folder for path in others for folder in parents(path)}
    shown = {
        next((f"{each}/" for each in [*parents(path)][::-1] if each not in mixed), path) for path in protected
    }
    return (
        f"{counted(len(protected), 'file')}. A patch is tested without its edits to these and to the runner's "
        "settings. Adjust the list with verification.protected and unprotected.\n"
        f"{listed(sorted(shown), _MOST_PROTECTED)}"
    )


def _installed(tree: PreparedTree) -> str:
    environment = tree.environment()
    found = [f"{name} {version}" for name, version in environment.tools.items()]
    found += [counted(len(environment.packages), "package")] if environment.packages else []
    how = "succeeds" if tree.task.sets_up else "none, so what is installed already is used"
    return f"{how} ({', '.join(found)})" if found else how


def _suite_finding(subject: str, run: SuiteRun, tree: PreparedTree, broken: Status) -> Finding:
    result, cases = run.result, list(run.cases.values())
    known = KnownFailures(tree.task.verification.known_failures, [run])
    passed = sum(case.passed for case in cases)
    failing: dict[str, tuple[str | None, str]] = {
        key: (key, message) for key, message in run.load_errors.items()
    }
    failing |= {case.id: (case.file, case.message) for case in cases if case.failed}
    unknown = [test for test, (file, _) in failing.items() if not known.lists(test, file)]
    good = f"passes {counted(passed, 'test')} in {result.seconds:.0f} s"
    if unknown and not result.timed_out:
        return Finding(
            "note" if passed and run.load_errors.keys().isdisjoint(unknown) else broken,
            subject,
            f"`{result.command}` {good}, and these already fail: {listed(unknown, 3)}. "
            "Install what they need in `setup`, or list them in `known_failures`.\n"
            + last_lines(failing[unknown[0]][1], 3),
        )
    if failing and not result.timed_out:
        return Finding("ok", subject, f"`{result.command}` {good}, and fails only `known_failures`")
    if result.succeeded and not cases:
        advice = "only its exit status can be judged; have it write a JUnit report, and set `junit`"
        return Finding("note", subject, f"`{result.command}` succeeds, but {advice}")
    return _command_finding(subject, result, good, broken)


def _command_finding(subject: str, result: CommandResult, good: str, broken: Status) -> Finding:
    if result.succeeded:
        return Finding("ok", subject, f"`{result.command}` {good}")
    advice = (
        "raise verification.timeout, or keep it from waiting for input or the network"
        if result.timed_out
        else "correct it, or give it what it needs with `setup`, `services` or verification.env"
    )
    lines: Sequence[str] = (
        f"`{result.command}` {result.ending} at the start commit; {advice}",
        last_lines(tail(result.stdout, 2000)),
        last_lines(tail(result.stderr, 2000)),
        f"Its whole output is in {result.stdout.parent}",
    )
    return Finding(broken, subject, "\n".join(filter(None, lines)))
