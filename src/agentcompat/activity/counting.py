"""Turn a transcript into an `Activity`."""

from collections.abc import Sequence

from agentcompat.activity.transcript import read_steps
from agentcompat.records.activity import Activity
from agentcompat.records.attempt import Work
from agentcompat.records.trial import Trial


def count_activity(
    work: Work, test_commands: Sequence[str] = (), reports_tool_calls: bool = False
) -> Activity:
    if not work.transcript or not work.transcript.is_file():
        return Activity()
    calls = sum(step.kind == "tool_call" for step in read_steps(work.transcript))
    return Activity(tool_calls=calls if calls or reports_tool_calls else None)


def with_activity(trial: Trial) -> Trial:
    """Counts it for a trial that has none, such as one stored by an earlier release."""
    if trial.activity != Activity():
        return trial
    return trial.model_copy(update={"activity": count_activity(trial)})
