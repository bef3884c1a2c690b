"""What a run shows beyond its rates, as sentences and tables that every format can show."""

from collections.abc import Iterator

from agentcompat.analysis.result import Result
from agentcompat.common.text import counted, listed, shortened
from agentcompat.reports import activity
from agentcompat.reports.activity import Table

_MOST_ROWS = 30


def notes(result: Result) -> list[str]:
    return [*warnings(result), *activity.notes(result)]


def tables(result: Result) -> list[Table]:
    rows = [
        [each.task, f"{each.trials:,}", shortened(each.test, 200), shortened(each.assertion, 200)]
        for each in result.shared_failures[:_MOST_ROWS]
        if each.test
    ]
    headings = ["task", "trials", "hidden test", "failed at"]
    shared = Table("Failed by every agent", "does the prompt ask for this?", headings, rows)
    return [shared, *activity.tables(result)] if rows else activity.tables(result)


def warnings(result: Result) -> Iterator[str]:
    """Failures that may be the task's fault rather than the agent's."""
    if tasks := listed(each.task for each in result.shared_failures):
        yield f"Every agent failed on the same hidden assertion in {tasks}; check that the prompt asks for it."
    trials = result.run.trials
    if len(trials) > 1 and (
        tasks := listed(dict.fromkeys(each.task for each in trials if each.needs_review))
    ):
        count = counted(sum(trial.needs_review for trial in trials), "trial")
        yield f"Needs review: {count} of {tasks} failed only for changing what existing tests expect."
