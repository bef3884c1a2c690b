"""The fairness check's findings, as checks of an audit. They rest on reading, not on runs, so they fail nothing."""

from agentcompat.authoring.fairness.check import Fairness
from agentcompat.common.errors import PatchError
from agentcompat.common.text import listed
from agentcompat.config.task import Task
from agentcompat.git.change import change_from_patch
from agentcompat.git.start import Start
from agentcompat.records.verdict import Check

_MOST_SHOWN = 8


def fairness_checks(task: Task, start: Start) -> list[Check]:
    """Empty without a solution, which is needed to tell the names that a task introduces from a library's."""
    try:
        solution = change_from_patch(start, task.solution) if task.solution else None
    except PatchError:  # which the audit's own check reports
        solution = None
    if solution is None:
        return []
    source = task.metadata.get("mined_from")
    found = Fairness(task, solution, source if isinstance(source, str) else None).check(task.prompt)
    places = dict(each.asked_at for each in reversed(found.unmet))
    unmet = listed((each.evidence for each in found.unmet), _MOST_SHOWN)
    return [
        Check(
            id="fairness",
            status="fail" if unmet else "pass",
            blocking=False,
            message=f"Unfair: neither the prompt nor the start commit gives this: {unmet}."
            if unmet
            else "The prompt gives the names and wording that the hidden tests need.",
            paths=tuple(sorted(places)),
            lines=places,
        ),
        Check(
            id="leaks",
            status="fail" if found.leaks else "pass",
            blocking=False,
            message=f"The prompt gives the fix away. {'. '.join(found.leaks[:_MOST_SHOWN])}."
            if found.leaks
            else "Nothing of the solution was found in the prompt.",
        ),
    ]
