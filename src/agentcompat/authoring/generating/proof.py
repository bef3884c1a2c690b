"""Run a generated task to see that its tests fail on the stubs, and that the judge passes it with the bodies back.

That takes two runs of the suite. What fails or flakes whatever is removed is found once, for all the tasks.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from agentcompat.authoring.generating.copies import find_copies
from agentcompat.authoring.generating.functions import Function
from agentcompat.authoring.mining.seen import all_succeeded, not_passing
from agentcompat.authoring.rehearsal import Rehearsal, patience
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.files import Files
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.rules import added_up
from agentcompat.config.task import Task
from agentcompat.ecosystems.editing import editor_of
from agentcompat.git.change import Change
from agentcompat.git.start import Start
from agentcompat.git.task_start import without_history
from agentcompat.judge.observations import Observation
from agentcompat.sandbox.command import Sandbox, ServiceError
from agentcompat.workspace.prepared import PreparedTree, prepare

_SURVEY_REPEATS = 2


@dataclass(frozen=True)
class Survey:
    """Of the commit with nothing removed."""

    unreliable: tuple[str, ...]
    """Tests that fail or flake."""
    task: Task
    """What each proof runs under."""
    copies: dict[str, str]


@dataclass(frozen=True)
class Proven:
    start_patch: bytes
    solution: bytes
    fail_before: tuple[str, ...]


@dataclass(frozen=True)
class Unproven:
    reason: str
    detail: str = ""


def survey(task: Task, base: Start, functions: Sequence[Function], stubs: Files, sandbox: Sandbox) -> Survey:
    """Runs on any machine. `stubs` has all the functions removed at once."""
    whole = _prepared(task, without_history(base, {}), base, sandbox)
    with temporary_folder() as evidence:
        rehearsal = Rehearsal(whole, evidence)
        first, _ = rehearsal.examiner.start_runs(rehearsal.collector)
        takes = [rehearsal.take(task, Change(whole.start, {}), fresh=True) for _ in range(_SURVEY_REPEATS)]
    if unnamed := next((take for take in takes if take.failed_checks and not take.failures), None):
        raise ConfigError(
            f"no task could pass at commit {base.commit[:10]}; `agentcompat doctor` may help. {unnamed.complaint}"
        )
    failing = {*not_passing(first), *(failure.id for take in takes for failure in take.failures)}
    unreliable = tuple(sorted(failing.difference(task.verification.known_failures)))
    settings = {
        "known_failures": added_up(task.verification.known_failures, unreliable),
        "timeout": patience(task, first.results),
    }
    searched = whole
    with suppress(InfraError):  # `setup` may call the functions. Then its outputs are taken for copies too.
        searched = prepare(task, without_history(base, stubs), sandbox)
    proving = replace(task, verification=task.verification.model_copy(update=settings))
    return Survey(unreliable, proving, find_copies(functions, searched))


def prove(task: Task, base: Start, removed: Files, edited: str, sandbox: Sandbox) -> Proven | Unproven:
    """Runs on any machine. The solution puts back the file `edited`, and not the bundles that were built from it."""
    start = without_history(base, removed)
    solution = Change(start, base.tree.files([edited]))
    task = replace(task, name="generated", prompt="Implement it.", solution=solution.patch())
    try:
        with temporary_folder() as evidence:
            rehearsal = Rehearsal(_prepared(task, start, base, sandbox), evidence)
            before, _ = rehearsal.examiner.start_runs(rehearsal.collector)
            failing = sorted(not_passing(before).keys() - set(task.verification.known_failures))
            if all_succeeded(before) or (before.cases() and not failing):
                return Unproven("no test needs it")
            # Any body would mend a stub that only a compiler or a linter objects to.
            if before.cases().keys().isdisjoint(failing) and not _was_called(before, edited):
                return Unproven("its stub does not build")
            take = rehearsal.take(task, solution)
    except (ConfigError, ServiceError) as error:
        return Unproven("the tests cannot run without it", str(error).removeprefix(f"task {task.name!r}: "))
    except InfraError as error:
        if error.cause != "setup":
            raise
        return Unproven("it cannot be installed with a stub", str(error))
    if take.failed_checks:
        return Unproven("it fails when put back", take.complaint)
    return Proven(Change(base, removed).patch(), solution.patch(), tuple(failing))


def _was_called(seen: Observation, path: str) -> bool:
    said = editor_of(path).stub_error.encode()
    return any(said in stream.read_bytes() for each in seen.results for stream in (each.stdout, each.stderr))


def _prepared(task: Task, start: Start, base: Start, sandbox: Sandbox) -> PreparedTree:
    """No agent gets these trees, so they may share a `setup` that saw the bodies."""
    return prepare(task, start, sandbox, share_setup=f"generated from {base.commit}")
