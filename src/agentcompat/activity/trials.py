"""Complete a trial's activity once its verdict is known."""

from agentcompat.records.activity import Activity
from agentcompat.records.trial import Trial


def with_activity(trial: Trial) -> Trial:
    from agentcompat.activity.claims import success_claim

    activity = trial.activity
    if activity.tool_calls is None and activity.stray_files is None and trial.transcript:
        activity = _counted(trial)
    # An agent that crashed or was stopped never came to its last words.
    message = trial.final_message if trial.has_verdict else None
    claim = success_claim(message) if message else None
    said = {
        "claim": claim,
        "claimed_success": bool(claim) if message else None,
        "claimed_success_but_failed": bool(claim) and trial.outcome != "PASS" if message else None,
    }
    return trial.model_copy(update={"activity": activity.model_copy(update=said)})


def upgraded(stored: Trial) -> Trial:
    """Earlier releases stored a transcript, but no activity."""
    return stored if "activity" in stored.model_fields_set else with_activity(stored)


def _counted(trial: Trial) -> Activity:
    from agentcompat.activity.counting import count_activity

    return count_activity(trial, [result.command for result in trial.commands if result.purpose == "tests"])
