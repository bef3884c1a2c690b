"""What a run shows beyond its rates, as sentences and tables that every format can show."""

from agentcompat.analysis.result import Result
from agentcompat.common.text import listed
from agentcompat.reports import activity
from agentcompat.reports.activity import Table
from agentcompat.reports.wording import shortened

_MOST_ROWS = 30


def notes(result: Result) -> list[str]:
    return [*suspect_tasks(result), *activity.notes(result)]


def tables(result: Result) -> list[Table]:
    rows = [
        [each.task, f"{each.trials:,}", shortened(each.test, 200), shortened(each.assertion, 200)]
        for each in result.shared_failures[:_MOST_ROWS]
        if each.test
    ]
    headings = ["task", "trials", "hidden test", "failed at"]
    shared = Table("Failed by every agent", "does the prompt ask for this?", headings, rows)
    return [shared, *activity.tables(result)] if rows else activity.tables(result)


def suspect_tasks(result: Result) -> list[str]:
    """One sentence, if there are any."""
    if not (tasks := listed(each.task for each in result.shared_failures)):
        return []
    return [f"Every agent failed on the same hidden assertion in {tasks}; check that the prompt asks for it."]
