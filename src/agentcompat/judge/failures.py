"""Compare one run of a command with the start commit's, and list everything that was not seen to pass. Pure."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from posixpath import basename, dirname
from typing import Literal

from agentcompat.config.globs import matches
from agentcompat.ecosystems import names
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.judge.blame import COUNTED, Reason
from agentcompat.judge.identity import CaseOutcome, KnownFailures, is_in, successors
from agentcompat.judge.observations import Request
from agentcompat.judge.plan import JudgingPlan
from agentcompat.judge.protection import exempt_globs

Role = Literal["tests", "acceptance", "merged"]
Kind = Literal["test", "load", "status", "idle"]
"""What failed: a test, the loading of a file or package, a command's exit status, or a command that passed no
test.
"""

PASSED, MISSING = CaseOutcome("passed"), CaseOutcome("missing")
_FILE_AND_LINE = re.compile(r"([^\s/:]+):\d+:\d+:")


@dataclass(frozen=True, kw_only=True, eq=False)
class Suite:
    """One command with the patch, and at the start commit."""

    role: Role
    request: Request
    run: SuiteRun
    start_request: Request
    start: SuiteRun

    @property
    def command(self) -> str:
        return self.run.result.command

    @cached_property
    def successors(self) -> dict[str, Case]:
        return successors(self.start.cases, self.run.cases)

    @cached_property
    def passing_functions(self) -> set[str]:
        failing = {case.function for case in self.run.failed_cases}
        return {case.function for case in self.run.cases.values()} - failing


@dataclass(frozen=True, kw_only=True, eq=False)
class SuiteFailure:
    """Something that did not pass with the patch. Its `reason` says whether it counts against the patch."""

    suite: Suite
    kind: Kind
    id: str
    first: CaseOutcome
    before: CaseOutcome | None = None
    file: str | None = None
    case: Case | None = None
    """The test as it ran with the patch, if it did. `earlier` is the same test at the start commit."""
    earlier: Case | None = None
    hidden: bool = False
    to_fix: bool = False
    weakens: bool = False
    """The test is gone or skipped. If that counts against the patch, the reason is `weakened`."""
    reason: Reason | None = None
    """None until it has been run again."""

    @property
    def counts(self) -> bool:
        return self.reason in COUNTED

    @property
    def is_for_acceptance(self) -> bool:
        return self.hidden or self.suite.role == "acceptance"


@dataclass(frozen=True)
class Expectations:
    """What a task asks of its tests."""

    plan: JudgingPlan
    at_start: Mapping[str, Case]
    """The test commands' cases, without the hidden tests."""
    unloaded_at_start: Collection[str]
    with_hidden: Mapping[str, Case]
    fix_all: bool
    """Nothing else says what the task is, so it is to fix all that fails."""

    def _known(self, suite: Suite) -> KnownFailures:
        return KnownFailures(self.plan.task.verification.known_failures, (suite.start, suite.run))

    def failures(self, suite: Suite) -> Iterator[SuiteFailure]:
        """The suite's failed tests and files. Those with no `reason` yet have to be rerun."""
        found = [each for each in (*self._tests(suite), *self._loads(suite)) if not self._is_expected(each)]
        known = self._known(suite)
        return (replace(each, reason=self._plain_reason(each, known)) for each in found)

    def status(self, suite: Suite) -> SuiteFailure | None:
        if (first := status_of(suite.run)).passed or _is_as_empty_as_before(suite):
            return None
        before, task = status_of(suite.start), self.plan.task
        # Hidden tests may be a plain script, whose only result is its exit status.
        hidden = suite.role == "acceptance" and not (suite.run.cases and before.passed)
        is_asked = suite.command in task.acceptance_commands and not suite.start.cases
        return SuiteFailure(
            suite=suite,
            kind="status",
            id=suite.command,
            first=first,
            before=before,
            hidden=hidden,
            to_fix=not before.passed and (hidden or is_asked or self.fix_all),
            reason="known_failure" if self._known(suite).lists_command(suite.command) else None,
        )

    def _tests(self, suite: Suite) -> Iterator[SuiteFailure]:
        start, run, hidden = suite.start.cases, suite.run.cases, self.plan.task.hidden_tests
        if suite.role == "tests" and self.plan.replaced:  # a hidden file's tests are not the old file's
            start = {test: case for test, case in start.items() if test in run or not is_in(case, hidden)}
        became = successors(start, run, self.plan.source.families if suite.role == "merged" else None)
        earlier = {case.id: start[test] for test, case in became.items() if not case.passed}
        for case in run.values():
            if not case.passed:
                yield self._test(suite, case, earlier.get(case.id))
        for test, case in start.items():
            if test not in became and case.status != "skipped":
                yield self._test(suite, None, case)

    def _test(self, suite: Suite, case: Case | None, earlier: Case | None) -> SuiteFailure:
        either, files = case or earlier, self.plan.task.hidden_tests
        assert either is not None
        plain, with_hidden = self.at_start.get(either.id), self.with_hidden.get(either.id)
        is_new = suite.role == "acceptance" and plain is None
        hidden = suite.role != "merged" and (
            is_in(either, files) or bool(files and either.file is None and (is_new or earlier is None))
        )
        if hidden:  # a test that passed at the start is not one to fix, even in a hidden file
            to_fix = not (_passed(plain) and _passed(with_hidden))
        elif earlier is None:
            to_fix = is_new or (self.fix_all and suite.role != "merged")
        else:
            to_fix = not earlier.passed and (self.fix_all or is_new or _passed(plain))
        is_gone = case is None or case.status == "skipped"
        is_inline = either.in_source and either.file in self.plan.changed
        return SuiteFailure(
            suite=suite,
            kind="test",
            id=either.id,
            first=outcome_of(case),
            before=outcome_of(earlier) if earlier else None,
            file=either.file,
            case=case,
            earlier=earlier,
            hidden=hidden,
            to_fix=to_fix,
            weakens=is_gone
            and not hidden
            and (suite.role == "merged" or is_inline or (case is None and _has_fewer_cases(either, suite))),
        )

    def _loads(self, suite: Suite) -> Iterator[SuiteFailure]:
        start, run = suite.start, suite.run
        loaded = {*run.test_files, *(case.file for case in run.cases.values())} if start.load_errors else ()
        unseen = [key for key in start.load_errors if names.named_like_a_test(key) and key not in loaded]
        for key in dict.fromkeys([*run.load_errors, *(() if suite.role == "merged" else unseen)]):
            hidden = suite.role != "merged" and bool(self._hidden_at(key))
            is_new = suite.role == "acceptance" and key not in self.unloaded_at_start
            yield SuiteFailure(
                suite=suite,
                kind="load",
                id=key,
                first=loading_of(key, run) if key in run.load_errors else MISSING,
                before=loading_of(key, start),
                file=key if names.language(key) else None,
                hidden=hidden,
                to_fix=hidden or (key in start.load_errors and (self.fix_all or is_new)),
            )

    def _hidden_at(self, key: str) -> list[str]:
        """The hidden files behind a load error, which names a file, a folder or a package."""
        return [
            path
            for path in self.plan.task.hidden_tests
            if key in (path, dirname(path) or ".", *self.plan.hidden_packages.get(path, ()))
        ]

    def _replaced_behind(self, failure: SuiteFailure) -> bool:
        """Whether the failure comes from an old test that a hidden file replaces."""
        if failure.kind != "load":
            return failure.file in self.plan.replaced
        folders = {dirname(path) for path in self._hidden_at(failure.id) if path in self.plan.replaced}
        # A package fails as a whole, so only the compiler's message shows that the patch's own test is to blame.
        named = set(_FILE_AND_LINE.findall(failure.first.message))
        return bool(folders) and not any(
            dirname(path) in folders and basename(path) in named and path not in self.plan.replaced
            for path in self.plan.put_back
        )

    def _is_expected(self, failure: SuiteFailure) -> bool:
        """Whether the test is allowed to be missing or skipped."""
        plan, case, earlier = self.plan, failure.case, failure.earlier
        either = case or earlier
        is_edited = is_in(either, plan.edited) if either else failure.file in plan.edited
        if failure.first.status == "missing":
            is_editable = bool(plan.edited) or matches(failure.file or "", exempt_globs(plan.task))
            is_replaced = failure.suite.role != "acceptance" and failure.file in plan.replaced
            has_shrunk = is_editable and earlier is not None and _has_fewer_cases(earlier, failure.suite)
            return is_replaced or (not failure.hidden and (is_edited or has_shrunk))
        if case is None or case.status != "skipped":
            return False
        plain = self.at_start.get(case.id)
        if failure.hidden:
            return plain is not None and plain.status == "skipped"
        if earlier is not None:
            is_as_before = earlier.status == "skipped" and len(case.also) <= len(earlier.also)
            return is_as_before or (is_edited and earlier.passed)
        # A test with no result at the start commit may skip itself, but the product may not skip it.
        return failure.suite.role == "merged" or self._skips_itself(case)

    def _skips_itself(self, case: Case) -> bool:
        raiser = case.skipped_by
        return raiser in (None, case.file, *self.plan.task.hidden_tests) or self.plan.is_protected(
            raiser or ""
        )

    def _is_skipped_anyway(self, failure: SuiteFailure) -> bool:
        """Whether a hidden test is for another platform: it skips itself, no solution says otherwise, and other
        hidden tests show the fix.
        """
        case, hidden = failure.case, self.plan.task.hidden_tests
        if self.plan.solution or not (case and case.status == "skipped" and self._skips_itself(case)):
            return False
        earlier = self.with_hidden.get(case.id)
        return (earlier is None or earlier.status == "skipped") and any(
            each.passed and is_in(each, hidden) and not _passed(self.with_hidden.get(each.id))
            for each in failure.suite.run.cases.values()
        )

    def _plain_reason(self, failure: SuiteFailure, known: KnownFailures) -> Reason | None:
        """The reasons that need no further run."""
        if any(known.lists(each.id, failure.file) for each in (failure, failure.earlier) if each):
            return "known_failure"
        if failure.suite.role == "merged" and failure.before and self._replaced_behind(failure):
            return "superseded"
        if failure.hidden and self.plan.reruns and self._is_skipped_anyway(failure):
            return "already_failing"
        if failure.kind == "load" and failure.first is MISSING:
            return "not_fixed"
        return None


def outcome_of(case: Case | None) -> CaseOutcome:
    return CaseOutcome(case.status, case.message, case.failed_at, case.also) if case else MISSING


def loading_of(key: str, run: SuiteRun) -> CaseOutcome:
    return CaseOutcome("error", run.load_errors[key]) if key in run.load_errors else PASSED


def status_of(run: SuiteRun) -> CaseOutcome:
    """The outcome of a command apart from its tests.

    Stopping early is a failure, since the remaining tests are unknown.
    """
    if run.other_steps_failed:
        return CaseOutcome("failed", "timed out" if run.result.timed_out else run.result.ending)
    return CaseOutcome("failed", "ended before its tests did") if run.stopped_early else PASSED


def _passed(case: Case | None) -> bool:
    return case is not None and case.passed


def _has_fewer_cases(case: Case, suite: Suite) -> bool:
    """Whether this is one case of a parametrised test, none of whose remaining cases fails."""
    return case.id != case.function and case.function in suite.passing_functions


def _is_as_empty_as_before(suite: Suite) -> bool:
    """Whether the runner still finds no tests.

    It then exits with an error, which is normal if the task has only hidden ones.
    """
    start, run = suite.start, suite.run
    is_empty = run.runners and not (start.cases or start.load_errors or run.cases)
    return bool(is_empty and suite.role != "acceptance" and run.result.exit_code == start.result.exit_code)
