"""Whether the start commit's runs show a set-up that would spoil every verdict."""

import re
from collections.abc import Iterator

from agentcompat.config.task import Task
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.git.tree import Tree
from agentcompat.judge.counting import misses_hidden_tests
from agentcompat.judge.observe import Observation
from agentcompat.judge.protection import names
from agentcompat.judge.protection.scripts import is_one_runner

_NOT_EXECUTABLE = (126, 127)
_CURE = "Install it with `setup`, activate the project's environment, or correct the command."
_MISSING = re.compile(
    r"""(?:can't open file '|cannot open |Can't open )(?P<script>[^':]+)|No module named (?P<module>\w+)$"""
    r"|(?P<program>\S+): (?:(?:command )?not found|Permission denied|No such file or directory)$"
)
_TOOL = re.compile(
    r"python[\d.]*|node|npm|npx|jest|vitest|go|cargo|mvnw?|gradlew?|make|.*(node_modules|venv|vendor)/.*"
)


def problems(task: Task, start: Tree, seen: Observation, *, hidden: bool) -> Iterator[str]:
    """`hidden`: whether the hidden tests were laid over the start commit."""
    for build in () if hidden else seen.builds:
        if build.exit_code in _NOT_EXECUTABLE:
            said = build.stderr.read_text(errors="replace").strip()[-300:]
            yield f"the build command `{build.command}` cannot start: {said}. {_CURE}"
    runs = list(seen.suites.values())
    for run in runs:
        # A command that may need the hidden tests is tried again with them.
        if run.could_not_start and (hidden or not task.hidden_tests) and not _awaits_patch(task, run, hidden):
            reason = run.could_not_start.rstrip(". ")
            yield f"the test command `{run.result.command}` cannot start: {reason}. {_CURE}"
    if not task.acceptance_commands:
        yield from _idle(task, runs)
        yield from _skipping(runs)
    elif hidden and _leaves_hidden_tests_out(task, start, runs):
        yield "no command runs the hidden tests; name them in `acceptance.command`"


def _awaits_patch(task: Task, run: SuiteRun, hidden: bool) -> bool:
    """Whether what is missing is product that a patch is to write, as opposed to a tool or a test."""
    command, found = run.result.command, _MISSING.search(run.could_not_start or "")
    if not found:
        return False
    missing = found["script"] or found["module"] or found["program"]
    if _TOOL.fullmatch(missing) or names.words(names.stem(missing)) & {*names.TEST_WORDS, "check"}:
        return False
    from_path = found["program"] and "/" not in missing
    if not hidden or command not in task.acceptance_commands:
        prompt = task.prompt.replace(f"`{command}`", "")  # as `show_rules` quotes it
        return not from_path and bool(re.search(rf"\b{re.escape(names.stem(missing))}\b", prompt))
    runs_a_hidden_test = any(path in command for path in filter(names.language, task.hidden_tests))
    return missing not in command.split() or not (from_path or runs_a_hidden_test)


def _idle(task: Task, runs: list[SuiteRun]) -> Iterator[str]:
    for run in runs:
        expects_results = run.runners or (task.verification.junit and len(runs) == 1)
        if expects_results and not (run.cases or run.load_errors or run.result.timed_out):
            yield (
                f"the test command `{run.result.command}` runs no tests, so it would pass any patch. Correct the "
                f"command or `junit`, or give the task hidden tests. Its output is in {run.result.stdout.parent}"
            )


def _skipping(runs: list[SuiteRun]) -> Iterator[str]:
    """Most of all the tests, or all of one command's."""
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


def _leaves_hidden_tests_out(task: Task, start: Tree, runs: list[SuiteRun]) -> bool:
    shared = set(task.verification.test_command) <= set(task.acceptance_commands)
    cases = [case for run in runs for case in run.cases.values()]
    return shared and all(map(_ran_to_its_end, runs)) and misses_hidden_tests(cases, task, start)


def _ran_to_its_end(run: SuiteRun) -> bool:
    # Of several steps, one that failed may have kept the others from running.
    is_whole = run.result.succeeded or is_one_runner(run.result.command)
    return bool(is_whole and run.cases and not (run.load_errors or run.stopped_early))
