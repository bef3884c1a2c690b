"""Run a candidate to see that the judge fails it without its solution and passes it with, repeatably.

The whole suite runs twice, at the start commit and with the solution. All else is the hidden tests alone.
"""

import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agentcompat import __version__
from agentcompat.authoring.mining.narrowing import narrowed
from agentcompat.authoring.mining.reasons import Dropped, Reason
from agentcompat.authoring.rehearsal import Rehearsal, Take
from agentcompat.common.cache import read_sealed, write_sealed
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError, InfraError, PatchError
from agentcompat.common.files import Files
from agentcompat.common.text import listed
from agentcompat.config.rules import added_up
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.start import Start
from agentcompat.judge.dependencies.formats import is_dependency_file
from agentcompat.judge.observe import Observation, ending, succeeded
from agentcompat.judge.runners.results import Case
from agentcompat.records.verdict import FailedTest
from agentcompat.sandbox.command import Sandbox, ServiceError
from agentcompat.workspace.prepared import PreparedTree, prepare

# The hidden tests pass at least three times. Quick ones go on, since that finds rarer flakes at little cost.
FEWEST_PASSES, MOST_PASSES, REPEAT_SECONDS = 3, 8, 2.5
MOST_BROKEN = 25


@dataclass(frozen=True)
class Proof:
    commands: tuple[str, ...]
    known_failures: tuple[str, ...]
    also_editable: tuple[str, ...]
    """Files of the solution that the judge turned out to take for tests."""
    fail_before: tuple[str, ...]


def prove(task: Task, solution: Files, start: Start, sandbox: Sandbox) -> Proof | Dropped:
    """Runs on any machine."""
    try:
        shared = _dependencies(task, start) if task.setup else None
        tree = prepare(task, start, sandbox, share_setup=shared)
        # The tree's key covers the installed packages, so mending the environment has a commit tried again.
        memo = tree.cache / "dropped" / digest(tree.key, task, solution, __version__)
        if known := read_sealed(memo):
            return Dropped(Reason[known[0]], known[1])
        outcome = None
        if commands := narrowed(task.acceptance_commands, task.hidden_tests):
            narrow = prepare(replace(task, acceptance_commands=commands), start, sandbox, share_setup=shared)
            with suppress(ConfigError):  # if the whole command cannot start either, that will say so
                outcome = _attempt(narrow, Change(start, solution))
        outcome = outcome or _attempt(tree, Change(start, solution))
    except (ConfigError, PatchError, ServiceError) as error:
        return Dropped(Reason.CANNOT_RUN, str(error).removeprefix(f"task {task.name!r}: "))
    except InfraError as error:
        if error.cause != "setup":
            raise
        return Dropped(Reason.SETUP_FAILS, str(error))
    assert outcome is not None  # only a narrowed command can be at fault itself
    if isinstance(outcome, Dropped) and "timed out" not in outcome.detail:
        write_sealed(memo, (outcome.reason.name, outcome.detail))
    return outcome


def _dependencies(task: Task, start: Start) -> str:
    """A digest of the files that decide what `setup` installs."""
    named = {word.removeprefix("./") for line in task.setup for word in re.findall(r"[\w./-]+", line)}
    named |= {"Makefile"} if "make" in named else set()
    paths = [path for path in start.tree.paths() if path in named or is_dependency_file(path)]
    return digest(start.tree.entries(paths))


def _attempt(tree: PreparedTree, solution: Change) -> Proof | Dropped | None:
    with tempfile.TemporaryDirectory(prefix="agentcompat-") as evidence:
        return _Attempt(tree.task, solution, Rehearsal(tree, Path(evidence))).outcome()


class _Attempt:
    def __init__(self, task: Task, solution: Change, rehearsal: Rehearsal) -> None:
        self._task = self._given = task
        self._solution = solution
        self._rehearsal = rehearsal
        self._observer = rehearsal.observer(solution)
        self._narrow = task.acceptance_commands != task.verification.test_command

    def outcome(self) -> Proof | Dropped | None:
        """None where the narrowed command may be what is wrong, as under a coverage floor."""
        before = self._rehearsal.starts.with_hidden_tests()
        if _all_succeeded(before):
            return None if self._narrow and not _cases(before) else Dropped(Reason.PASSES_BEFORE)
        commands = self._task.acceptance_commands
        after = self._observer.observe(
            self._solution.files(), self._task.hidden_tests, dict.fromkeys(commands, "acceptance")
        )
        if not _all_succeeded(after):
            if self._narrow and not _not_passing(after):
                return None
            if not _passing(after) - _passing(before):
                return self._nothing_fixed(after)
        take = self._settled()
        if isinstance(take, Dropped):
            return take
        if take.failed_checks:
            at_fault = self._narrow and [check.id for check in take.failed_checks] == ["acceptance"]
            return None if at_fault else Dropped(Reason.FAILS_AFTER, take.complaint)
        return self._repeated(before, take)

    def _nothing_fixed(self, after: Observation) -> Dropped:
        failing = _not_passing(after)
        loads = failing.keys().isdisjoint(self._task.hidden_tests)
        if failing and loads and failing.keys() <= _not_passing(self._rehearsal.starts.plain()).keys():
            return Dropped(Reason.PASSES_BEFORE, f"{listed(failing, 3)} failed already")
        said = [f"{test}: {_last_line(message)}" for test, message in failing.items()]
        said += [
            f"`{run.result.command}` {ending(run.result)}: {_last_line(run.result.stderr.read_text(errors='replace'))}"
            for run in after.suites.values()
            if not succeeded(run.result)
        ]
        return Dropped(Reason.FAILS_AFTER, said[0])

    def _settled(self) -> Take | Dropped:
        """Judge the solution, and allow for what fails through no fault of an agent's."""
        take = self._rehearsal.take(self._task, self._solution, self._observer)
        if take.failed_checks and (files := tuple(take.verified.left_out)):
            # Such as a helper that only the runner showed to be one. Dependency files hold the runner's settings.
            editable = added_up(
                self._task.editable_tests, tuple(f for f in files if not is_dependency_file(f))
            )
            self._task = replace(self._task, editable_tests=editable)
            take = self._rehearsal.take(self._task, self._solution, self._observer)
        if not take.failures:
            return take
        plain = self._rehearsal.starts.plain()
        already = {
            _cases(plain)[test].function if test in _cases(plain) else test for test in _not_passing(plain)
        }
        functions = {
            case.id: case.function for suite in take.verified.deciding for case in suite.run.cases.values()
        }
        new = [
            failure
            for failure in take.failures
            if failure.status in ("failed", "error") and functions.get(failure.id, failure.id) not in already
        ]
        if own := [failure for failure in new if failure.hidden]:
            return Dropped(Reason.FAILS_AFTER, f"{own[0].id}: {_last_line(own[0].message)}")
        if (
            len(broken := [failure.id for failure in new if failure.file not in self._task.editable_tests])
            > MOST_BROKEN
        ):
            return Dropped(Reason.FAILS_AFTER, f"it breaks {listed(broken, 3)}")
        self._allow(take.failures)
        return self._rehearsal.take(self._task, self._solution, self._observer)

    def _repeated(self, before: Observation, take: Take) -> Proof | Dropped:
        passes = 3 if self._narrow else 1  # alone, then within the whole suite, then alone after it
        spent = take.seconds * passes
        old = _passing(self._rehearsal.starts.plain()) & _passing(before)
        while passes < FEWEST_PASSES or (passes < MOST_PASSES and spent + take.seconds < REPEAT_SECONDS):
            take = self._rehearsal.hidden_take(self._task, self._solution)
            if take.failed_checks and not (take.failures and {each.id for each in take.failures} <= old):
                return Dropped(Reason.FLAKY, f"with the change: {take.complaint}")
            self._allow(take.failures)
            passes, spent = passes + 1, spent + take.seconds
        untouched = self._rehearsal.hidden_take(self._task, Change(self._solution.start, {}))
        passed = _passing(before)
        failing = tuple(failure.id for failure in untouched.failures if failure.id not in passed)
        if not failing and not any(suite.bad_status for suite in untouched.verified.acceptance):
            again = Observation(
                suites={each.run.result.command: each.run for each in untouched.verified.acceptance}
            )
            agrees = _passing(again) == passed and not _all_succeeded(again)
            return Dropped(Reason.PASSES_BEFORE) if agrees else Dropped(Reason.FLAKY, "without the change")
        return Proof(
            commands=self._task.acceptance_commands,
            known_failures=self._task.verification.known_failures[
                len(self._given.verification.known_failures) :
            ],
            also_editable=self._task.editable_tests[len(self._given.editable_tests) :],
            fail_before=failing,
        )

    def _allow(self, failures: Iterable[FailedTest]) -> None:
        verification = self._task.verification
        known = (*verification.known_failures, *sorted(failure.id for failure in failures))
        self._task = replace(
            self._task, verification=verification.model_copy(update={"known_failures": known})
        )


def _all_succeeded(seen: Observation) -> bool:
    return all(succeeded(run.result) for run in seen.suites.values())


def _cases(seen: Observation) -> dict[str, Case]:
    return {case.id: case for run in seen.suites.values() for case in run.cases.values()}


def _passing(seen: Observation) -> set[str]:
    return {test for test, case in _cases(seen).items() if case.status == "passed"}


def _not_passing(seen: Observation) -> dict[str, str]:
    """What each test that failed, and each file that did not load, said."""
    unloaded = {key: message for run in seen.suites.values() for key, message in run.load_errors.items()}
    return unloaded | {
        test: case.message for test, case in _cases(seen).items() if case.status in ("failed", "error")
    }


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:200]
