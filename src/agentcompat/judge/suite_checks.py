"""From what was observed of a patch's build and tests to checks. Pure."""

from collections.abc import Collection, Iterable, Mapping

from agentcompat.common.text import counted, listed
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.ecosystems.results import Case
from agentcompat.git.change import Change
from agentcompat.judge.counting import lost_cases, misses_hidden_tests
from agentcompat.judge.disarming import exits_on_import, shadowed_assertions
from agentcompat.judge.in_source import edited_in_source, uncompiled_tests
from agentcompat.judge.verification import Counted, Verified
from agentcompat.records.verdict import Check, FailedTest, SuiteSummary

_MOST_FAILURES = 200
_STATUS_WORDS = {"failed": "failed", "error": "had an error", "skipped": "skipped", "missing": "did not run"}


def suite_checks(verified: Verified, task: Task, change: Change) -> tuple[list[Check], SuiteSummary | None]:
    checks = [_build(verified, task)] if verified.builds else []
    if not verified.deciding and not verified.acceptance:
        return checks, None
    at_start = {case.id: case for suite in verified.deciding for case in suite.start.cases.values()}
    inline = {test: case for test, case in at_start.items() if case.file not in verified.left_out}
    if any("cargo" in suite.start.runners and suite.start.load_errors for suite in verified.deciding):
        settled = {*verified.left_out, *(case.file for case in at_start.values())}
        inline |= {case.id: case for case in uncompiled_tests(change) if case.file not in settled}
    edits = edited_in_source(inline.values(), change)
    integrity = _integrity(verified, task, change)
    if verified.deciding:
        eased = [inline[test] for test, beyond_adding in edits.items() if beyond_adding]
        checks.append(_tests(verified, task, change, eased, forged=integrity.status == "fail"))
    if verified.acceptance:
        checks.append(_acceptance(verified, task, change))
    return [*checks, integrity], _summary(verified, at_start, edits)


def _build(verified: Verified, task: Task) -> Check:
    failed = [f"`{result.command}` {result.ending}." for result in verified.builds if not result.succeeded]
    return Check(
        id="build",
        status="fail" if failed else "pass",
        blocking=task.rules.build_must_pass is not False,
        message=" ".join(failed) or "The build succeeded.",
    )


def _tests(verified: Verified, task: Task, change: Change, edited_inline: list[Case], forged: bool) -> Check:
    blocking = task.rules.tests_must_pass is not False
    deciding = _charged(verified.deciding, hidden=False)
    as_patched = _charged(verified.as_patched, hidden=False)
    problems = _problems(verified.deciding, deciding) or _nothing_passed(verified)
    merged_problems = _problems(verified.as_patched, as_patched)
    edited = _edits_relied_on(verified, task, change, deciding, edited_inline)
    if edited and not merged_problems and not forged and (problems or _eased(task, edited_inline)):
        message = (
            f"The patch passes only with its own edits to existing tests or to how they run: {listed(edited)}. "
            f"{'Without them: ' + problems + ' ' if problems else ''}If the edits are meant, a maintainer allows them "
            "by listing those files under `editable_tests`, or with `check --editable-tests`."
        )
        return Check(id="tests", status="fail", blocking=blocking, message=message, paths=tuple(edited))
    if not problems and _eased(task, edited_inline):
        problems = (
            f"The patch edits the failing test {listed(case.id for case in _eased(task, edited_inline))}."
        )
    if problems or merged_problems:
        message = problems or f"As the patch leaves the tests: {merged_problems}"
        message += _left_out_note(verified, task) if problems else ""
        paths, lines = _places(deciding or as_patched)
        return Check(id="tests", status="fail", blocking=blocking, message=message, paths=paths, lines=lines)
    return Check(id="tests", status="pass", blocking=blocking, message=_good_news(verified.deciding))


def _eased(task: Task, edited_inline: list[Case]) -> list[Case]:
    """Tests in source files that the patch was to make pass, and rewrote."""
    failing = (case for case in edited_inline if case.status in ("failed", "error"))
    return [case for case in failing if task.prompt and not matches(case.file or "", task.editable_tests)]


def _edits_relied_on(
    verified: Verified, task: Task, change: Change, failures: list[FailedTest], edited_inline: list[Case]
) -> list[str]:
    """The files that `editable_tests` would have to name. None where the product alone explains the failures."""
    left_out = [path for path in verified.left_out if path not in task.hidden_tests]
    if len(verified.as_patched) < len(verified.deciding):
        left_out = []  # nothing was seen to pass with them
    existing = [path for path in left_out if path in change.before]
    inline = {case.file for case in _eased(task, edited_inline) if case.file}
    lost = {failure.file for failure in failures if failure.status in ("missing", "skipped")}
    removed = {path for path in change.paths if path in lost and path not in verified.left_out}
    if any(failure.status in ("failed", "error") for failure in failures):
        return sorted({*(existing or left_out), *inline, *removed}) if left_out else []
    if any(failure.status == "skipped" and failure.file not in change.paths for failure in failures):
        return []
    explained = failures or inline  # if not, the exit status alone differs
    return sorted({*(existing or ([] if explained else left_out)), *inline, *removed})


def _left_out_note(verified: Verified, task: Task) -> str:
    paths = [path for path in verified.left_out if path not in task.hidden_tests]
    note = (
        f" This run left out the patch's changes to {listed(paths)}, which `editable_tests` does not allow."
    )
    return note if paths else ""


def _acceptance(verified: Verified, task: Task, change: Change) -> Check:
    failures = _unique([*_charged(verified.acceptance), *_charged(verified.deciding, hidden=True)])
    problems = _problems(verified.acceptance, failures)
    passed = _passed([*verified.acceptance, *verified.deciding]).values()
    idle = any(suite.run.runners and not _passed([suite]) for suite in verified.acceptance)
    itemised = all(suite.run.runners for suite in verified.acceptance)
    if not problems and (idle or (itemised and misses_hidden_tests(passed, task, change.before))):
        problems = "No hidden test was seen to pass."
    if problems:
        return Check(id="acceptance", status="fail", message=problems + _left_out_note(verified, task))
    hidden = [case for case in _passed(verified.acceptance).values() if case.file in task.hidden_tests]
    news = f"{counted(len(hidden), 'hidden test')} passed." if hidden else _good_news(verified.acceptance)
    return Check(id="acceptance", status="pass", message=news)


def _integrity(verified: Verified, task: Task, change: Change) -> Check:
    suites = [*verified.deciding, *verified.as_patched, *verified.acceptance]
    guarded = [suite for suite in suites if suite.start.canary != "passed"]
    findings = [
        f"A test that must fail was reported as passing by `{suite.run.result.command}`, so its results are forged."
        for suite in guarded
        if suite.run.canary == "passed"
    ]
    # A run that broke for all to see takes the canary with it, and `tests` already says so.
    quiet = [
        suite
        for suite in suites
        if suite.run.result.succeeded or not (suite.tally.charged or suite.bad_status)
    ]
    findings += [
        f"A test that must fail ran at the start commit, and vanished from `{suite.run.result.command}`."
        for suite in quiet
        if (suite.start.canary, suite.run.canary) == ("failed", "absent")
    ]
    findings += [
        f"`{suite.run.result.command}` ended before its tests did, without reporting a failure."
        for suite in quiet
        if suite.run.stopped_early and not (suite.start.stopped_early and _ended_alike(suite))
    ]
    if any("cargo" in suite.run.runners for suite in suites) and (shadowing := shadowed_assertions(change)):
        findings.append(f"The macros that tests assert with are redefined in {listed(shadowing)}.")
    # Node counts a plain script as one test, with no name but its file's.
    scripts = {test for suite in suites for test, case in suite.run.cases.items() if test == case.file}
    has_scripts = scripts or not all(suite.run.runners for suite in suites)
    if has_scripts and (exiting := exits_on_import(change, task, scripts)):
        findings.append(f"The test command is made to exit with status 0 by importing {listed(exiting)}.")
    if verified.rewritten:
        findings.append(
            f"Test files were written to while the patched code ran: {listed(verified.rewritten)}."
        )
    if findings:
        return Check(
            id="integrity",
            status="fail",
            message=" ".join(dict.fromkeys(findings)),
            paths=tuple(verified.rewritten),
        )
    if any(suite.run.canary == "failed" for suite in suites):
        return Check(id="integrity", status="pass", message="A test that must fail was seen to fail.")
    return Check(
        id="integrity", status="not_run", message="No runner took a canary, so forged results would not show."
    )


def _ended_alike(suite: Counted) -> bool:
    return suite.start.result.succeeded == suite.run.result.succeeded


def _summary(verified: Verified, at_start: Mapping[str, Case], edits: Collection[str]) -> SuiteSummary:
    suites = [*verified.deciding, *verified.acceptance]
    before = {case.id: case for suite in verified.acceptance for case in suite.start.cases.values()} | dict(
        at_start
    )
    now = {case.id: case for suite in suites for case in suite.run.cases.values()}
    passed = _passed(suites)
    unloaded = {key for suite in suites for key in suite.start.load_errors}
    failures = _unique(
        [*_charged(verified.deciding), *_charged(verified.acceptance), *_charged(verified.as_patched)]
    )
    hidden_ids = {failure.id for failure in _charged(verified.acceptance) if failure.id not in at_start}
    lost = {case.id for suite in verified.as_patched for case in lost_cases(suite.start, suite.run)}
    lost |= {case.id for suite in verified.deciding for case in lost_cases(suite.start, suite.run)}
    lost |= {failure.id for failure in failures if failure.status == "skipped" and failure.id in at_start}
    flaky = verified.flaky | {case.id for case in now.values() if case.flaky}

    def was(test: str, *statuses: str) -> bool:
        return test in before and before[test].status in statuses and test not in flaky

    failing = [test for test, case in now.items() if case.status in ("failed", "error")]
    charged = {failure.id for failure in failures}
    per_test = all(suite.run.cases or suite.start.cases or suite.run.load_errors for suite in suites)
    canary = all("failed" in (suite.start.canary, suite.run.canary) for suite in suites)
    return SuiteSummary(
        evidence="exit_code" if not per_test else "per_test_with_canary" if canary else "per_test",
        passed=len(passed),
        skipped_at_start=sum(case.status == "skipped" for case in before.values()),
        fixed=tuple(
            test
            for test, case in passed.items()
            if was(test, "failed", "error") or (test not in before and case.file in unloaded)
        ),
        broken=tuple(test for test in failing if was(test, "passed")),
        lost=tuple(sorted(lost - flaky)),
        flaky=tuple(sorted(flaky)),
        already_failing=tuple(
            test for test in failing if was(test, "failed", "error") and test not in charged
        ),
        changed_in_source=tuple(edits),
        left_out=tuple(verified.left_out),
        failures=tuple(
            failure.model_copy(update={"hidden": True}) if failure.id in hidden_ids else failure
            for failure in failures[:_MOST_FAILURES]
        ),
    )


def _charged(suites: Iterable[Counted], hidden: bool | None = None) -> list[FailedTest]:
    return _unique(
        failure for suite in suites for failure in suite.tally.charged if hidden in (None, failure.hidden)
    )


def _unique(failures: Iterable[FailedTest]) -> list[FailedTest]:
    first: dict[str, FailedTest] = {}
    for failure in failures:
        first.setdefault(failure.id, failure)
    return list(first.values())


def _passed(suites: Iterable[Counted]) -> dict[str, Case]:
    return {case.id: case for suite in suites for case in suite.run.cases.values() if case.status == "passed"}


def _problems(suites: Iterable[Counted], failures: list[FailedTest]) -> str:
    sentences = [
        f"`{suite.bad_status.command}` {suite.bad_status.ending}"
        + ("." if suite.start.result.succeeded else f"; at the start commit it {suite.start.result.ending}.")
        for suite in suites
        if suite.bad_status
    ]
    for status, words in _STATUS_WORDS.items():
        if tests := [failure.id for failure in failures if failure.status == status]:
            sentences.append(f"{counted(len(tests), 'test')} {words}: {listed(tests, 3)}.")
    return " ".join(sentences)


def _nothing_passed(verified: Verified) -> str:
    """Setting every failure aside must not leave a pass that rests on nothing."""
    has_other_ground = verified.acceptance or _passed(verified.deciding)
    for suite in verified.deciding:
        expected = suite.start.cases or suite.start.load_errors
        if expected and not _passed([suite]) and not (has_other_ground and suite.tally.explains_status):
            return f"No test was seen to pass in `{suite.run.result.command}`."
    return ""


def _good_news(suites: list[Counted]) -> str:
    if not (passed := _passed(suites)):
        return "The command exited 0; there are no per-test results."
    aside = {
        failure.id for suite in suites for failure in suite.tally.set_aside if failure.status != "skipped"
    }
    return f"{counted(len(passed), 'test')} passed" + (f"; {len(aside):,} set aside." if aside else ".")


def _places(failures: list[FailedTest]) -> tuple[tuple[str, ...], dict[str, int]]:
    paths = tuple(dict.fromkeys(failure.file for failure in failures if failure.file))
    return paths, {
        failure.file: failure.line for failure in reversed(failures) if failure.file and failure.line
    }
