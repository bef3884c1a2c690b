"""Run a candidate to see that the judge fails it without its solution and passes it with, repeatably.

The whole suite runs twice, at the start commit and with the solution. All else is the hidden tests alone.
"""

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from agentcompat import __version__
from agentcompat.authoring.mining.reasons import Dropped, Reason
from agentcompat.authoring.mining.seen import (
    all_succeeded,
    first_line,
    last_error_line,
    not_passing,
    passing,
)
from agentcompat.authoring.strict_judge import StrictJudge, further_runs
from agentcompat.common.cache import read_sealed, write_sealed
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError, InfraError, PatchError
from agentcompat.common.files import Files
from agentcompat.common.logs import tail
from agentcompat.common.temporary import temporary_folder
from agentcompat.common.text import listed
from agentcompat.config.install import Install
from agentcompat.config.rules import added_up
from agentcompat.config.task import Task
from agentcompat.ecosystems import is_test_command
from agentcompat.ecosystems.narrowing import narrowed
from agentcompat.ecosystems.results import FAILING, SuiteRun
from agentcompat.git.change import Change
from agentcompat.git.start import Start
from agentcompat.judge.dependencies.formats import is_dependency_file
from agentcompat.judge.examiner import Examination
from agentcompat.judge.observations import Observation, collected_files
from agentcompat.judge.plan import hidden_start_request
from agentcompat.records.verdict import FailedTest
from agentcompat.sandbox.command import Sandbox, ServiceError
from agentcompat.workspace.prepared import PreparedTree, prepare

FEWEST_PASSES, FEWEST_FAILURES = 3, 2
REPEAT_SECONDS = 5
MOST_BROKEN = 25


@dataclass(frozen=True)
class Proof:
    commands: tuple[str, ...]
    known_failures: tuple[str, ...]
    also_editable: tuple[str, ...]
    """Files of the solution that the judge turned out to take for tests."""
    fail_before: Mapping[str, str]
    """The hidden tests that fail without the solution, each with its message."""
    install: tuple[Install, ...] = ()
    """With the versions that worked."""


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
        if commands := _hidden_commands(tree):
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
    return replace(outcome, install=tree.installed()) if isinstance(outcome, Proof) else outcome


def _hidden_commands(tree: PreparedTree) -> tuple[str, ...]:
    """Commands for the hidden tests alone. Where names do not tell which files those are, one whole run does."""
    task = tree.task
    if by_name := narrowed(task.acceptance_commands, task.hidden_tests):
        return by_name
    with temporary_folder() as evidence:
        seen = StrictJudge(tree, evidence).collector.collect(hidden_start_request(task))
    return narrowed(task.acceptance_commands, task.hidden_tests, collected_files(seen))


def _dependencies(task: Task, start: Start) -> str:
    """A digest of the files that decide what `setup` installs."""
    named = {word.removeprefix("./") for line in task.setup for word in re.findall(r"[\w./-]+", line)}
    named |= {"Makefile"} if "make" in named else set()
    paths = [path for path in start.tree.paths() if path in named or is_dependency_file(path)]
    return digest(start.tree.entries(paths))


def _attempt(tree: PreparedTree, solution: Change) -> Proof | Dropped | None:
    with temporary_folder() as evidence:
        judge, began = StrictJudge(tree, evidence), time.monotonic()
        # This comes first, since it may spare a run of the whole suite.
        (before,) = judge.collector.collect(hidden_start_request(tree.task))
        if before.cases() and all_succeeded(before):
            return Dropped(Reason.PASSES_BEFORE)
        return _Attempt(tree.task, solution, judge, began).outcome()


def _hidden_runs(examined: Examination) -> Observation:
    return Observation(suites={each.command: each.run for each in examined.decision.suites})


def _same_crash(after: Observation, before: Observation) -> SuiteRun | None:
    """The run of a test runner that died in the same way on both trees, before it reported anything."""
    for command, run in after.suites.items():
        earlier = before.suites.get(command)
        if earlier and is_test_command(command) and not (run.runners or run.result.succeeded):
            said = {tail(each.result.stderr, 500) for each in (run, earlier)}
            if len(said) == 1 and any(said):
                return run
    return None


class _Attempt:
    def __init__(self, task: Task, solution: Change, judge: StrictJudge, began: float) -> None:
        self._task = self._given = task
        self._solution = solution
        self._judge = judge
        self._plain, self._with_hidden = judge.examiner.start_runs(judge.collector)
        self._began = began
        self._narrow = task.acceptance_commands != task.verification.test_command

    def outcome(self) -> Proof | Dropped | None:
        """None where the narrowed command may be what is wrong, as under a coverage floor."""
        before = self._with_hidden
        if all_succeeded(before):
            return None if self._narrow and not before.cases() else Dropped(Reason.PASSES_BEFORE)
        examined = self._judge.examine_hidden(self._task, self._solution, fresh=False)
        if examined.decision.blocked:
            return Dropped(Reason.SETUP_FAILS, examined.complaint)
        after = _hidden_runs(self._allow_helpers(examined, hidden=True))
        if not all_succeeded(after):
            if self._narrow and not not_passing(after):
                return None
            if not passing(after) - passing(before):
                return self._nothing_fixed(after)
        whole = self._settled(after)
        if isinstance(whole, Dropped):
            return whole
        if whole.failed_checks:
            at_fault = self._narrow and [check.id for check in whole.failed_checks] == ["acceptance"]
            return None if at_fault else Dropped(Reason.FAILS_AFTER, whole.complaint)
        return self._passes_again() or self._fails_again(before)

    def _nothing_fixed(self, after: Observation) -> Dropped:
        if crashed := _same_crash(after, self._plain):
            return Dropped(Reason.ALREADY_BROKEN, last_error_line(crashed))
        failing = not_passing(after)
        loads = failing.keys().isdisjoint(self._task.hidden_tests)
        if failing and loads and failing.keys() <= not_passing(self._plain).keys():
            return Dropped(Reason.PASSES_BEFORE, f"{listed(failing, 3)} failed already")
        said = [f"{test}: {first_line(message)}" for test, message in failing.items()]
        said += [
            f"`{run.result.command}` {run.result.ending}: {last_error_line(run)}"
            for run in after.suites.values()
            if not run.result.succeeded
        ]
        return Dropped(Reason.FAILS_AFTER, said[0])

    def _settled(self, after: Observation) -> Examination | Dropped:
        """Judge the solution, and allow for what fails through no fault of an agent's."""
        examined = self._allow_helpers(self._judge.examine(self._task, self._solution), hidden=False)
        runs = [
            *after.suites.values(),
            *(each.run for each in examined.decision.suites if each.role != "merged"),
        ]
        with_solution = [case for run in runs for case in run.cases.values()]
        passed = {case.id for case in with_solution if case.passed}
        failed = {case.id for case in with_solution if case.failed}
        if flaky := passed & failed:
            if not self._allow_flakes(flaky):
                return Dropped(Reason.FLAKY, f"with the change: {listed(sorted(flaky), 3)}")
            examined = self._judge.examine(self._task, self._solution)
        if not examined.failures:
            return examined
        if own := self._own_fault(examined.failures, {case.id: case.function for case in with_solution}):
            return Dropped(Reason.FAILS_AFTER, own)
        self._allow(failure.id for failure in examined.failures)
        return self._judge.examine(self._task, self._solution)

    def _allow_helpers(self, examined: Examination, *, hidden: bool) -> Examination:
        """If the solution fails and the judge takes some of its files for tests, make those editable and judge again.

        Dependency files stay protected.
        """
        edited = {*examined.plan.put_back, *(each.file for each in examined.plan.source.weakened)}
        helpers = tuple(path for path in sorted(edited) if not is_dependency_file(path))
        if not examined.failed_checks or not helpers:
            return examined
        self._task = replace(self._task, editable_tests=added_up(self._task.editable_tests, helpers))
        again = self._judge.examine_hidden if hidden else self._judge.examine
        return again(self._task, self._solution, fresh=False)

    def _own_fault(self, failures: list[FailedTest], functions: dict[str, str]) -> str | None:
        cases = self._plain.cases()
        already = {cases[test].function if test in cases else test for test in not_passing(self._plain)}
        new = [
            failure
            for failure in failures
            if failure.status in FAILING and functions.get(failure.id, failure.id) not in already
        ]
        if hidden := [failure for failure in new if failure.hidden]:
            return f"{hidden[0].id}: {first_line(hidden[0].message)}"
        broken = [failure.id for failure in new if failure.file not in self._task.editable_tests]
        return f"it breaks {listed(broken, 3)}" if len(broken) > MOST_BROKEN else None

    def _allow_flakes(self, tests: set[str]) -> bool:
        """Only old tests may be set aside: a flaky one of the change's own could never be trusted."""
        old, failing = self._plain.cases(), not_passing(self._with_hidden)
        if not (tests and tests <= old.keys()):
            return False
        # A function's other cases are as likely to flake.
        needed = {case.function for case in self._with_hidden.cases().values() if case.id in failing}
        self._allow(test if old[test].function in needed else old[test].function for test in tests)
        return True

    def _passes_again(self) -> Dropped | None:
        done = 3 if self._narrow else 1  # alone, then within the whole suite, then alone after it
        for _ in further_runs(done, FEWEST_PASSES, self._began + REPEAT_SECONDS):
            examined = self._judge.examine_hidden(self._task, self._solution)
            if examined.failed_checks and not self._allow_flakes(
                {failure.id for failure in examined.failures}
            ):
                return Dropped(Reason.FLAKY, f"with the change: {examined.complaint}")
        return None

    def _fails_again(self, before: Observation) -> Proof | Dropped:
        """Comes last, so that it sees whether `known_failures` now excuses all that failed."""
        unreliable = passing(before)
        failing: dict[str, str] = {}
        for _ in further_runs(1, FEWEST_FAILURES, self._began + 1.5 * REPEAT_SECONDS):
            examined = self._judge.examine_hidden(self._task, Change(self._solution.start, {}))
            seen = _hidden_runs(examined)
            unreliable |= passing(seen)
            failing = {each.id: each.message for each in examined.failures if each.id not in unreliable}
            if not failing and not any(each.kind == "status" for each in examined.decision.counted):
                agrees = passing(seen) == passing(before) and not all_succeeded(seen)
                return (
                    Dropped(Reason.PASSES_BEFORE) if agrees else Dropped(Reason.FLAKY, "without the change")
                )
        known, editable = self._task.verification.known_failures, self._task.editable_tests
        return Proof(
            commands=self._task.acceptance_commands,
            known_failures=known[len(self._given.verification.known_failures) :],
            also_editable=editable[len(self._given.editable_tests) :],
            fail_before=failing,
        )

    def _allow(self, tests: Iterable[str]) -> None:
        verification = self._task.verification
        known = (*verification.known_failures, *sorted(set(tests)))
        self._task = replace(
            self._task, verification=verification.model_copy(update={"known_failures": known})
        )
