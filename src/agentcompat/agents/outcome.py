"""Decide how an attempt ended, from the CLI's error reports and its exit status."""

from dataclasses import replace
from typing import Any

from agentcompat.agents.failures import Failure, classify
from agentcompat.agents.session import Session
from agentcompat.common.logs import tail
from agentcompat.common.text import listed
from agentcompat.sandbox.command import Finished

_CANNOT_EXECUTE = (126, 127)


def failure_fields(session: Session, finished: Finished) -> dict[str, Any]:
    """The fields of an `Attempt` that say what went wrong. Empty when nothing did."""
    account = session.account
    failure, spoke = account.failure, account.model_spoke or bool(account.usage.output_tokens)
    if failure is None and account.completed and finished.exit_code in (0, None) and not finished.timed_out:
        if spoke or account.usage.input_tokens != 0 or not session.launch.reports_progress:
            return {}
        failure = Failure("it finished without asking the model; a hook may have blocked the prompt", "setup")
    failure = failure or account.retried_error  # an error that it never got past
    if failure and not spoke:
        failure = failure.before_the_model_spoke("provider")
    elif finished.timed_out and not spoke and session.launch.reports_progress:
        failure = Failure(
            f"the model had not answered after {session.settings.timeout:g} seconds", "provider"
        )
    if finished.timed_out and not (failure and failure.cause):
        message = f"still running after {session.settings.timeout:g} seconds; `timeout` allows more"
        return {"failure": "TIMEOUT", "message": message + _circumstances(session, finished)}
    failure = failure or _unreported(session, finished, spoke=spoke)
    return {
        "failure": "INFRA_ERROR" if failure.cause else "AGENT_ERROR",
        "cause": failure.cause,
        "message": failure.message + _circumstances(session, finished) + _advice(failure, session),
        "quota_exhausted": failure.quota_exhausted,
    }


def _unreported(session: Session, finished: Finished, *, spoke: bool) -> Failure:
    """The program ended badly, and printed no event to say why."""
    said = session.last_error_output()
    how = (
        f"exited with status {finished.exit_code}"
        if finished.exit_code
        else "ended without finishing its turn"
    )
    message = f"{how}: {said}" if said else how
    if spoke:
        return Failure(message)
    if finished.exit_code in _CANNOT_EXECUTE:
        return Failure(message, "not_installed")
    # No tool has run yet, so all that was printed is the program's own.
    failure = replace(classify(tail(session.stderr, 4000)), message=message)
    return failure.before_the_model_spoke("setup") if session.launch.reports_progress else failure


def _advice(failure: Failure, session: Session) -> str:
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
