"""Run what a verdict needs, and no more: the deciding run, the run as the patch leaves it, and flakes' repeats."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from agentcompat.common.files import Files
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.git.change import Change
from agentcompat.judge.counting import Tally, Terms, count_as_patched, count_deciding
from agentcompat.judge.observe import Observation, Observer, SuitePurpose
from agentcompat.judge.protection import names
from agentcompat.judge.protection.left_out import LeftOut, Protection
from agentcompat.judge.protection.scripts import is_one_runner
from agentcompat.judge.start import StartRuns
from agentcompat.records.verdict import CommandResult, FailedTest

_ALIKE = {"failed": {"failed", "error"}, "error": {"failed", "error"}}


@dataclass
class Counted:
    """One run of one command, beside the start commit's."""

    start: SuiteRun
    run: SuiteRun
    tally: Tally
    bad_status: CommandResult | None
    """The run whose exit status, or hang, no test accounts for."""


@dataclass
class Verified:
    """All that was observed of a patch's build and tests."""

    builds: tuple[CommandResult, ...] = ()
    deciding: list[Counted] = field(default_factory=list)
    as_patched: list[Counted] = field(default_factory=list)
    acceptance: list[Counted] = field(default_factory=list)
    left_out: Collection[str] = ()
    rewritten: Collection[str] = ()
    flaky: set[str] = field(default_factory=set)
    """Test ids, and commands whose only result is their exit status."""


class Verification:
    def __init__(
        self, task: Task, change: Change, starts: StartRuns, observer: Observer, protection: Protection
    ) -> None:
        self._task = task
        self._change = change
        self._starts = starts
        self._observer = observer
        self._protection = protection
        self._patch = change.files()
        self._verified = Verified()

    def verify(self) -> Verified:
        verified, task = self._verified, self._task
        if not task.verification.test_command and not task.acceptance_commands:
            return Verified(builds=self._without_hidden({}).builds)
        left_out, deciding = self._deciding_run()
        verified.left_out = sorted(left_out.everything)
        verified.builds = deciding.builds
        # Some commands format or touch the tests themselves.
        if not (self._starts.plain().rewritten or self._starts.with_hidden_tests().rewritten):
            verified.rewritten = deciding.rewritten
        if left_out.everything or not all(result.succeeded for result in deciding.builds):
            verified.builds = self._without_hidden({}).builds
        for command in dict.fromkeys(task.verification.test_command):
            verified.deciding.append(self._decide(command, deciding, left_out))
            if left_out.everything and not self._needs_hidden(command):
                verified.as_patched.append(self._count_without_hidden(command, {}))
        for command in dict.fromkeys(task.acceptance_commands):
            verified.acceptance.append(self._accept(command, deciding))
        return verified

    def _deciding_run(self) -> tuple[LeftOut, Observation]:
        # Names tell most new tests. The runner tells the rest, so sort again once it has seen the patch.
        left_out = self._protection.left_out(self._change)
        first = self._without_hidden({}) if left_out.everything else self._with_hidden({})
        if new := first.collected() - self._protection.collected - self._task.hidden_tests.keys():
            left_out = self._protection.left_out(self._change, new)
        return left_out, self._with_hidden(left_out.everything)

    def _with_hidden(self, put_back: Files) -> Observation:
        task = self._task
        commands: dict[str, SuitePurpose] = dict.fromkeys(task.verification.test_command, "tests")
        commands |= {command: "acceptance" for command in task.acceptance_commands if command not in commands}
        return self._observe(put_back, task.hidden_tests, commands)

    def _without_hidden(self, put_back: Files) -> Observation:
        return self._observe(
            put_back, {}, dict.fromkeys(self._task.verification.test_command, "tests_as_patched")
        )

    def _observe(self, put_back: Files, hidden: Files, commands: Mapping[str, SuitePurpose]) -> Observation:
        files = {
            path: file
            for path, file in {**self._patch, **put_back}.items()
            if path not in put_back or file != self._change.before.get(path)
        }
        watched = {path for path in self._protection.test_files if path not in files} | set(
            filter(names.language, hidden)
        )
        return self._observer.observe(files, hidden, commands, watched)

    @cached_property
    def _terms(self) -> Terms:
        task, runs = self._task, self._starts.plain().suites.values()
        return Terms(
            start=self._change.before,
            known_failures=task.verification.known_failures,
            edited={path for path in self._change.paths if matches(path, task.editable_tests)},
            hidden=task.hidden_tests.keys(),
            skipped_at_start={
                case.id for run in runs for case in run.cases.values() if case.status == "skipped"
            },
            has_task=bool(task.prompt),
        )

    def _decide(self, command: str, deciding: Observation, left_out: LeftOut) -> Counted:
        start, run = self._starts.plain().suites[command], self._undisturbed(command, deciding, left_out)
        if left_out.everything and self._terms.edited and not self._needs_hidden(command):
            editable = set(self._terms.edited) - self._task.hidden_tests.keys()
            run = _with_results_of(editable, self._without_hidden({}).suites[command], run)
        counted = self._counted(start, run, count_deciding(start, run, self._terms, start_had_hidden=False))
        if counted.bad_status and not self._needs_hidden(command):
            # The status may be owed to the hidden tests, or to a coverage floor that the patch's new tests meet.
            put_back = left_out.beyond_new_tests if run.cases else left_out.everything
            merged = self._count_without_hidden(command, put_back)
            counted.bad_status = merged.run.result if merged.bad_status or merged.tally.charged else None
        if counted.bad_status and not run.cases and self._status_flakes(command):
            self._verified.flaky.add(command)
        return counted

    def _undisturbed(self, command: str, deciding: Observation, left_out: LeftOut) -> SuiteRun:
        """Hidden tests that pass under a command of their own need not suit this one, which also met them."""
        task, run = self._task, deciding.suites[command]
        own = [deciding.suites[line] for line in task.acceptance_commands]
        if command in task.acceptance_commands or not all(each.result.succeeded for each in own):
            return run
        theirs = {case.file for each in own for case in each.cases.values()}
        theirs.update(path for path in task.hidden_tests if path in " ".join(task.acceptance_commands))
        theirs = {path for path in task.hidden_tests if path in theirs and path not in self._change.before}
        failing = {case.file for case in run.cases.values() if case.status != "passed"}
        disturbed = run.stopped_early or failing & theirs or (run.load_errors and theirs)
        if not theirs or not disturbed or run.result.timed_out or self._needs_hidden(command):
            return run
        rest = {path: file for path, file in task.hidden_tests.items() if path not in theirs}
        commands: dict[str, SuitePurpose] = dict.fromkeys(task.verification.test_command, "tests")
        return self._observe(left_out.everything, rest, commands).suites[command]

    def _needs_hidden(self, command: str) -> bool:
        """Whether a run without the hidden tests tells nothing: it lacks them, or has those that they replace."""
        start = self._starts.plain().suites[command]
        return any(
            start.could_not_start or (not start.runners and (path in command or path in self._change.before))
            for path in self._task.hidden_tests
        )

    def _count_without_hidden(self, command: str, put_back: Files) -> Counted:
        start, run = self._starts.plain().suites[command], self._without_hidden(put_back).suites[command]
        return self._counted(start, run, count_as_patched(start, run, self._terms))

    def _accept(self, command: str, deciding: Observation) -> Counted:
        start, run = self._starts.with_hidden_tests().suites[command], deciding.suites[command]
        tally = count_deciding(start, run, self._terms, start_had_hidden=True)
        counted = self._counted(start, run, tally, hidden=True)
        shared = next((other for other in self._verified.deciding if other.run.result is run.result), None)
        if shared and self._task.hidden_tests and run.cases:
            # The same run serves both checks, and `tests` answers for all that is not hidden.
            tally.charged = [failure for failure in tally.charged if failure.hidden]
            seen = {case.file for case in run.cases.values()}
            tests = set(filter(names.named_like_a_test, self._task.hidden_tests))
            if (
                tests
                and tests <= seen
                and not run.result.timed_out
                and (shared.bad_status or self._verified.left_out)
            ):
                counted.bad_status = None
        if not shared and counted.bad_status and _misses_only_the_coverage_floor(run):
            counted.bad_status = None
        return counted

    def _counted(self, start: SuiteRun, run: SuiteRun, tally: Tally, hidden: bool = False) -> Counted:
        self._set_flakes_aside(run.result.command, tally, hidden)
        # Runners exit with an error when they find no tests, which is as it was where hidden ones decide.
        empty = run.runners and not (hidden or start.cases or start.load_errors or run.cases)
        as_empty_as_before = empty and run.result.exit_code == start.result.exit_code
        explained = (tally.explains_status or as_empty_as_before) and not run.result.timed_out
        return Counted(start, run, tally, None if run.result.succeeded or explained else run.result)

    def _set_flakes_aside(self, command: str, tally: Tally, hidden: bool) -> None:
        """Only the start commit is ever run again: a patch gets one chance."""
        plain = {case for run in self._starts.plain().suites.values() for case in run.cases}
        groups: dict[bool, list[FailedTest]] = {False: [], True: []}
        for failure in tally.charged:
            if failure.id in plain:
                groups[False].append(failure)
            elif hidden and not failure.hidden:
                groups[True].append(failure)
        for with_hidden, suspects in groups.items():
            flaky = self._flaky_among(suspects, command, with_hidden) if suspects else set()
            self._verified.flaky |= flaky
            tally.set_aside += [failure for failure in tally.charged if failure.id in flaky]
            tally.charged = [failure for failure in tally.charged if failure.id not in flaky]

    def _flaky_among(self, suspects: list[FailedTest], command: str, hidden: bool) -> set[str]:
        """Those that, at the start commit, both pass and end as they did with the patch."""
        statuses: dict[str, set[str]] = {failure.id: set() for failure in suspects}
        flaky: set[str] = set()
        for repeat in self._starts.repeats(hidden=hidden):
            if repeat.was_killed:
                continue
            runs = [repeat.suites[command]] if command in repeat.suites else repeat.suites.values()
            cases = {case.id: case for run in runs for case in run.cases.values()}
            for failure in suspects:
                case, seen = cases.get(failure.id), statuses[failure.id]
                seen.update(
                    ("passed", "failed") if case and case.flaky else [case.status if case else "missing"]
                )
                if "passed" in seen and seen & _ALIKE.get(failure.status, {failure.status}):
                    flaky.add(failure.id)
            if flaky == statuses.keys():
                break
        return flaky

    def _status_flakes(self, command: str) -> bool:
        endings = set()
        for repeat in self._starts.repeats(hidden=False):
            endings.add(repeat.suites[command].result.succeeded)
            if len(endings) > 1:
                return True
        return False


def _misses_only_the_coverage_floor(run: SuiteRun) -> bool:
    """The project's settings hold the whole suite to a floor, which a few hidden tests cannot meet alone."""
    result = run.result
    is_inherited = is_one_runner(result.command) and "--cov" not in result.command
    is_whole = result.exit_code == 1 and run.cases and not run.stopped_early
    return bool(is_inherited and is_whole) and b"FAIL Required test coverage" in result.stdout.read_bytes()


def _with_results_of(editable: set[str], as_patched: SuiteRun, run: SuiteRun) -> SuiteRun:
    """A test that the patch may rewrite may also use the fixtures and data that it adds, and that were left out."""
    failing = {case.file for case in run.cases.values() if case.status in ("failed", "error")}
    files = editable & (failing | run.load_errors.keys()) - as_patched.load_errors.keys()
    cases = {test: case for test, case in as_patched.cases.items() if case.file in files}
    load_errors = {key: text for key, text in run.load_errors.items() if key not in files}
    return run.model_copy(update={"cases": run.cases | cases, "load_errors": load_errors})
