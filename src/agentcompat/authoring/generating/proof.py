"""See that a generated task's tests fail on its stubs, and pass with the bodies back.

Every solution gives back the same tree, so the judge passes that once for all of them. Each task then costs one run of
the suite, with its stubs as a patch to that tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agentcompat.authoring.generating.copies import find_copies
from agentcompat.authoring.generating.functions import Function
from agentcompat.authoring.mining.seen import not_passing
from agentcompat.authoring.strict_judge import StrictJudge, timeout_for_broken_code
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.files import Files
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.rules import added_up
from agentcompat.config.task import Task
from agentcompat.ecosystems.editing import editor_of
from agentcompat.git.change import Change
from agentcompat.git.task_start import without_history
from agentcompat.judge.judge import Judge
from agentcompat.judge.observations import Observation
from agentcompat.judge.start_problems import start_problems
from agentcompat.workspace.prepared import PreparedTree, prepare

_ORIGINAL_REPEATS = 2


@dataclass(frozen=True)
class OriginalCheck:
    """Of the tree with no body removed."""

    unreliable: tuple[str, ...]
    """Tests that fail or flake."""
    timeout: float
    installs_with_stubs: bool
    copies: dict[str, str]


@dataclass(frozen=True)
class StubProof:
    fail_before: tuple[str, ...]


@dataclass(frozen=True)
class RejectedStubs:
    reason: str
    detail: str = ""


def check_original(judge: Judge, functions: Sequence[Function], stubs: Files) -> OriginalCheck:
    """Runs on any machine. `stubs` has all the functions removed at once."""
    task, untouched = judge.task, Change(judge.start, {})
    with temporary_folder() as evidence:
        strict = StrictJudge(judge.tree, evidence)
        first, _ = strict.examiner.start_runs(strict.collector)
        examinations = [strict.examine(task, untouched, fresh=True) for _ in range(_ORIGINAL_REPEATS)]
        failing = {
            *not_passing(first),
            *(failure.id for examined in examinations for failure in examined.failures),
        }
        unreliable = tuple(sorted(failing.difference(task.verification.known_failures)))
        if any(examined.failed_checks for examined in examinations):
            excused = strict.examine(_allowing(task, unreliable), untouched)
            if excused.failed_checks:
                raise ConfigError(f"no task could pass; `agentcompat doctor` may help. {excused.complaint}")
    stubbed = _installed(judge, stubs)
    # Where `setup` calls the functions, what it builds from them cannot be told from a copy.
    copies = find_copies(functions, stubbed or judge.tree)
    return OriginalCheck(
        unreliable, timeout_for_broken_code(task, first.results), stubbed is not None, copies
    )


def prove(judge: Judge, found: OriginalCheck, stubs: Files) -> StubProof | RejectedStubs:
    """Runs on any machine."""
    task, change = _allowing(judge.task, found.unreliable), Change(judge.start, stubs)
    with temporary_folder() as evidence:
        strict = StrictJudge(judge.tree, evidence)
        examined = strict.examine(task, change, timeout=found.timeout)
        (seen,) = strict.collector.collect(examined.plan.deciding)
        if not examined.failed_checks:
            return RejectedStubs("no test needs it")
        if seen.was_killed:
            return RejectedStubs("the tests hang without it")
        if seen.is_blocked or not (found.installs_with_stubs or _installed(judge, stubs)):
            return RejectedStubs("`setup` or a service needs it")
        if problem := next(start_problems(task, seen), None):  # this tree is to be the task's start
            return RejectedStubs("the tests cannot run without it", problem)
        failing = {failure.id for failure in examined.failures}
        if not _was_called(seen, editor_of(change.paths[0]).stub_error):
            # Any body would mend a stub that only a compiler or a linter objects to.
            if not (failing := failing & seen.cases().keys()):
                return RejectedStubs("its stub does not build", examined.complaint)
            again = strict.examine(task, change, fresh=True, timeout=found.timeout)
            if not (failing := failing & {failure.id for failure in again.failures}):
                return RejectedStubs("no test needs it", "one failed, but only once")
    return StubProof(tuple(sorted(failing)))


def _allowing(task: Task, failures: tuple[str, ...]) -> Task:
    known = added_up(task.verification.known_failures, failures)
    return replace(task, verification=task.verification.model_copy(update={"known_failures": known}))


def _installed(judge: Judge, stubs: Files) -> PreparedTree | None:
    """As an agent would get it. None where `setup` fails."""
    try:
        return prepare(judge.task, without_history(judge.start, stubs), judge.sandbox)
    except InfraError as error:
        if error.cause != "setup":
            raise
        return None


def _was_called(seen: Observation, stub_error: str) -> bool:
    streams = (stream for result in seen.results for stream in (result.stdout, result.stderr))
    return any(stub_error in case.message for case in seen.cases().values()) or any(
        stub_error.encode() in stream.read_bytes() for stream in streams
    )
