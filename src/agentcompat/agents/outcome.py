"""Decide how an attempt ended, from the CLI's own reports and from how its process did."""

from typing import Any

from agentcompat.agents.failures import Failure, classify
from agentcompat.agents.session import Session, tail
from agentcompat.common.text import listed
from agentcompat.sandbox.command import Finished

_CANNOT_EXECUTE = (126, 127)


def ending(session: Session, finished: Finished) -> dict[str, Any]:
    """The fields of an `Attempt` that say what went wrong. Empty when nothing did."""
    account = session.account
    failure = account.failure
    if failure is None and account.completed and finished.exit_code in (0, None) and not finished.timed_out:
        return {}
    failure = failure or account.setback  # an error that it never got past
    if finished.timed_out and not (failure and failure.cause):
        message = f"still running after {session.settings.timeout:g} seconds; `timeout` allows more"
        return {"failure": "TIMEOUT", "message": message + _circumstances(session, finished)}
    failure = failure or _unreported(session, finished)
    return {
        "failure": "INFRA_ERROR" if failure.cause else "AGENT_ERROR",
        "cause": failure.cause,
        "message": failure.message + _circumstances(session, finished) + _cure(failure, session),
        "quota_exhausted": failure.quota_exhausted,
    }


def _unreported(session: Session, finished: Finished) -> Failure:
    """The program ended badly, and printed no event to say why."""
    said = session.last_error_output()
    how = (
        f"exited with status {finished.exit_code}"
        if finished.exit_code
        else "ended without finishing its turn"
    )
    message = f"{how}: {said}" if said else how
    # Until the model has spoken no tool has run, so all that a known CLI printed is its own.
    if session.settings.command or session.account.model_spoke or finished.limit_hit:
        return Failure(message)
    if finished.exit_code in _CANNOT_EXECUTE:
        return Failure(message, "not_installed")
    meaning = classify(tail(session.stderr, 4000))
    return Failure(message, meaning.cause, meaning.quota_exhausted)


def _cure(failure: Failure, session: Session) -> str:
    if failure.cause == "auth":
        return (
            " (renew the login, or set a key)" if session.launch.subscription else " (check the agent's key)"
        )
    return " (list whatever else the program needs in `mounts`)" if failure.cause == "not_installed" else ""


def _circumstances(session: Session, finished: Finished) -> str:
    notes = []
    if finished.limit_hit:
        notes.append(f"it reached `limits.{finished.limit_hit}`")
    if finished.refused_hosts:
        notes.append(f"it was refused {listed(finished.refused_hosts)}; see `allow_hosts`")
    return session.secrets.mask("".join(f" ({note})" for note in notes))
