"""What keeps the build and tests of an unchanged commit from judging a patch."""

from collections import Counter
from collections.abc import Iterator

from agentcompat.common.logs import last_lines, tail
from agentcompat.common.text import counted, listed, without_colours
from agentcompat.config.task import Task
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.judge.observations import Observation
from agentcompat.judge.start_problems import start_problems
from agentcompat.records.verdict import CommandResult

# More failures than these are a sign of a wrong environment, and are not to be written off as known.
_FEW_FAILURES = 3
_FEW_FAILURES_SHARE = 0.05
_MOST_FAILURES = 25


def cases_with(seen: Observation, *statuses: str) -> list[Case]:
    return [case for case in seen.cases().values() if case.status in statuses]


def suite_troubles(task: Task, seen: Observation) -> Iterator[str]:
    """Each problem with the output that shows it, the most telling first."""
    if seen.service_error:
        yield seen.service_error
    yield from (_ended_badly(result) for result in seen.builds if not result.succeeded)
    yield from (trouble for run in seen.suites.values() for trouble in _troubles_of(run))
    yield from start_problems(task, seen)
    total, failing = len(seen.cases()), cases_with(seen, "failed", "error")
    few = min(
        max(_FEW_FAILURES, total * _FEW_FAILURES_SHARE), _MOST_FAILURES, len(cases_with(seen, "passed"))
    )
    if len(failing) > few:
        yield f"{len(failing):,} of {counted(total, 'test')} fail. {_usual_message(failing)}"


def _troubles_of(run: SuiteRun) -> Iterator[str]:
    command = run.result.command
    if run.load_errors:
        said = _excerpt(next(iter(run.load_errors.values())))
        yield f"`{command}` cannot load {listed(run.load_errors, 3)}:\n{said}"
    if run.other_steps_failed or run.stopped_early:
        yield _ended_badly(run.result)
    if run.canary == "passed":
        yield f"`{command}` reports a test that fails as passed."


def _ended_badly(result: CommandResult) -> str:
    outputs = (tail(path, 3000) for path in (result.stdout, result.stderr))
    ending = "ended before its tests did" if result.succeeded else result.ending
    return "\n".join(filter(None, [f"`{result.command}` {ending}:", *map(_excerpt, outputs)]))


def _usual_message(cases: list[Case]) -> str:
    """An example of the most common failure message."""
    endings = Counter(_excerpt(case.message, 1) for case in cases)
    case = max(cases, key=lambda case: endings[_excerpt(case.message, 1)])
    return f"For example, {case.id}:\n{_excerpt(case.message)}"


def _excerpt(text: str, lines: int = 8) -> str:
    return "\n".join(line[:200] for line in last_lines(without_colours(text), lines).splitlines())
