"""Whether the start commit can say which tests must pass. Where it cannot, no agent is paid."""

import re
from collections.abc import Collection, Iterator

from agentcompat.common.logs import tail
from agentcompat.common.text import listed
from agentcompat.config.task import Task
from agentcompat.ecosystems import ecosystem_of, names
from agentcompat.ecosystems.embedded import can_hold_tests
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.ecosystems.startup import missing_product
from agentcompat.judge.failures import status_of
from agentcompat.judge.identity import KnownFailures, own_name
from agentcompat.judge.observations import Observation

_NOT_EXECUTABLE = (126, 127)
_FIX = "Install it with `setup`, activate the project's environment, or correct the command."


def is_to_fix_all(task: Task, with_hidden: Observation, *, has_solution: bool) -> bool:
    """Whether a task has neither a solution nor hidden tests to say what it is. Hidden data alone says nothing."""
    has_own_command = not set(task.acceptance_commands) <= set(task.verification.test_command)
    has_tests = any(map(names.named_like_a_test, task.hidden_tests)) or any(
        case.file in task.hidden_tests for case in with_hidden.cases().values()
    )
    return bool(task.prompt) and not (has_solution or has_own_command or has_tests)


def misses_hidden_tests(cases: Collection[Case], task: Task) -> bool:
    """Whether a runner for their language named the files that it ran, and no hidden test file is among them."""
    if any(_misses_inline_tests(cases, task, path) for path in task.inline_tests):
        return True
    files = {case.file for case in cases if case.file and not case.in_source}
    languages = set(map(names.language, files))
    expected = (path for path in task.hidden_tests if names.language(path) in languages)
    return any(map(names.named_like_a_test, expected)) and files.isdisjoint(task.hidden_tests)


def _misses_inline_tests(cases: Collection[Case], task: Task, path: str) -> bool:
    """Whether none of the file's hidden inline tests ran, as when a patch drops the file from the build."""
    source = task.hidden_tests[path].content.decode(errors="replace") if path in task.hidden_tests else ""
    expected = {test.name for test in ecosystem_of(path).inline_tests(source)}
    return bool(expected) and expected.isdisjoint(own_name(case) for case in cases if case.file == path)


def start_problems(task: Task, seen: Observation) -> Iterator[str]:
    """Problems with the build and test commands at the start commit, without the hidden tests."""
    for build in seen.builds:
        if build.exit_code in _NOT_EXECUTABLE:
            said = tail(build.stderr)[-300:] if build.stderr.exists() else ""
            yield f"the build command `{build.command}` cannot start: {said}. {_FIX}"
    runs = list(seen.suites.values())
    for run in runs:
        if not task.hidden_tests:  # a command that may need them is tried again with them
            yield from _unstarted(task, run, hidden=False)
        if run.result.timed_out:
            yield (
                f"the test command `{run.result.command}` {run.result.ending}, so nothing says which tests must "
                "pass; raise verification.timeout, or leave the slow tests out of the command. Its output is in "
                f"{run.result.stdout.parent}"
            )
    if not task.acceptance_commands:
        yield from _runs_no_tests(task, runs)
        yield from _skips_too_many(runs)


def hidden_start_problems(task: Task, seen: Observation, *, runs_a_script: bool) -> Iterator[str]:
    if odd := [path for path in task.inline_tests if not can_hold_tests(path)]:
        yield f"tests cannot be put inside {listed(odd)}; take it out of `acceptance.inline`"
    runs = list(seen.suites.values())
    for run in runs:
        yield from _unstarted(task, run, hidden=True)
        is_due = (
            task.hidden_tests
            and run.runners
            and not (runs_a_script or seen.was_killed or run.could_not_start)
        )
        if is_due and not (run.cases or run.load_errors) and all(build.succeeded for build in seen.builds):
            yield (
                f"`{run.result.command}` {run.result.ending} and reports no test, even with the hidden ones. "
                f"Correct the command; its output is in {run.result.stdout.parent}"
            )
    is_shared = set(task.verification.test_command) <= set(task.acceptance_commands)
    is_whole = all(run.cases and not (run.load_errors or run.stopped_early) for run in runs)
    if is_shared and is_whole and not runs_a_script and misses_hidden_tests(seen.cases().values(), task):
        yield "no command runs the hidden tests; name them in `acceptance.command`"


def masking_failures(task: Task, seen: Observation, known: KnownFailures) -> tuple[dict[str, str], list[str]]:
    """Failures that would hide others: files that do not load, or else commands that fail with no failed test."""
    errors = {key: text for run in seen.suites.values() for key, text in run.load_errors.items()}
    if errors:
        listed_or_hidden = {key for key in errors if known.lists(key, key) or key in task.hidden_tests}
        return {key: text for key, text in errors.items() if key not in listed_or_hidden}, []
    return {}, [
        command
        for command, run in seen.suites.items()
        if not (status_of(run).passed or run.could_not_start or known.lists_command(command))
        if run.cases or not (run.runners or command in task.acceptance_commands)
        if not run.failed_cases  # a step may fail only because a test does, as a coverage floor will
    ]


def no_evidence(unloaded: Collection[str], unfinished: Collection[SuiteRun], said: str) -> str:
    """The message for a failure that occurs with and without the patch, and hides the tests behind it."""
    sentences = [f"{listed(unloaded)} cannot be loaded ({said.strip()[-300:]})."] if unloaded else []
    for run in unfinished:
        ending = run.result.ending if run.other_steps_failed else "ended before its tests did"
        sentences.append(
            f"`{run.result.command}` {ending}, and no failed test explains it (see {run.result.stdout.parent})."
        )
    return (
        f"{' '.join(sentences)} That hides whatever else is wrong. Mend it, or list the "
        f"{'file' if unloaded else 'whole command'} under `verification.known_failures`."
    )


def _unstarted(task: Task, run: SuiteRun, *, hidden: bool) -> Iterator[str]:
    if run.could_not_start and not _awaits_patch(task, run, hidden):
        yield f"the test command `{run.result.command}` cannot start: {run.could_not_start.rstrip('. ')}. {_FIX}"


def _awaits_patch(task: Task, run: SuiteRun, hidden: bool) -> bool:
    """Whether what is missing is product that a patch is to write, as opposed to a tool or a test."""
    command = run.result.command
    if not (found := missing_product(run.could_not_start or "")):
        return False
    missing, is_on_path = found
    if not hidden or command not in task.acceptance_commands:
        prompt = task.prompt.replace(f"`{command}`", "")  # as `show_rules` quotes it
        return not is_on_path and bool(re.search(rf"\b{re.escape(names.stem(missing))}\b", prompt))
    runs_a_hidden_test = any(path in command for path in filter(names.language, task.hidden_tests))
    return missing not in command.split() or not (is_on_path or runs_a_hidden_test)


def _runs_no_tests(task: Task, runs: list[SuiteRun]) -> Iterator[str]:
    for run in runs:
        expects_results = run.runners or (task.verification.junit and len(runs) == 1)
        if expects_results and not (run.cases or run.load_errors):
            yield (
                f"the test command `{run.result.command}` runs no tests, so it would pass any patch. Correct the "
                f"command or `junit`, or give the task hidden tests. Its output is in {run.result.stdout.parent}"
            )


def _skips_too_many(runs: list[SuiteRun]) -> Iterator[str]:
    """A problem if most of all the tests are skipped, or all of one command's."""
    if any(run.load_errors for run in runs):
        return  # the tests that could not load are uncounted
    everything = [case for run in runs for case in run.cases.values()]
    for cases in (everything, *(list(run.cases.values()) for run in runs)):
        skipped = [case for case in cases if case.status == "skipped"]
        if skipped and (len(skipped) * 2 > len(cases) if cases is everything else skipped == cases):
            yield (
                f"{len(skipped):,} of {len(cases):,} tests are skipped ({skipped[0].id}: {skipped[0].message[:200]}), "
                "so they would pass a broken patch. Give them what they need with `services` and "
                "`verification.env`, deselect them in the command, or give the task hidden tests."
            )
