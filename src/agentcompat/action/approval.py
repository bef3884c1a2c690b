"""A maintainer's label allows edits to existing tests: in the commit that it was put on, and no later one.

Only the event of labelling says which commit that was. So it is recorded as a status of that commit, for
later events to find.
"""

from agentcompat.action import runner
from agentcompat.action.inputs import Pull, WorkflowEvent
from agentcompat.forge.client import Forge
from agentcompat.forge.transport import ForgeError


def approval(
    event: WorkflowEvent, pull: Pull, label: str | None, forge: Forge | None, repo: str
) -> tuple[bool, str | None]:
    """Whether the head commit may edit tests, and what to tell the reader of the label."""
    if all(each.name != label for each in pull.labels):
        return False, None
    context, commit = f"agentcompat/test-edits/{pull.number}", pull.head.sha[:10]
    allowed = f"The label `{label}` allows commit {commit}'s edits to existing tests."
    if event.action == "labeled" and event.label and event.label.name == label and event.sender:
        if not _is_maintainer(event.sender.login, pull, forge, repo):
            return False, f"The label `{label}` counts only from someone who may write to the repository."
        if forge and not pull.from_fork:  # a fork's token can only read
            _record(forge, repo, pull, context, event.sender.login)
        return True, allowed
    if forge and _is_recorded(forge, repo, pull, context):
        return True, allowed
    return False, (
        f"The label `{label}` is not known to be for commit {commit}. "
        "To allow its edits to tests, a maintainer removes the label and adds it again."
    )


def _is_maintainer(login: str, pull: Pull, forge: Forge | None, repo: str) -> bool:
    if login.endswith("[bot]"):
        return False
    try:
        if forge:
            return forge.may_write(repo, login)
    except ForgeError as error:
        if error.status != 403:
            raise
    # Without a token that can read permissions, rely on the forge, which lets only members add labels.
    return login != pull.user.login


def _record(forge: Forge, repo: str, pull: Pull, context: str, login: str) -> None:
    try:
        description = f"{login} allowed this commit's edits to existing tests"
        forge.set_status(repo, pull.head.sha, "success", context=context, description=description)
    except ForgeError as error:
        runner.say("warning", f"The label will count for this job alone: {error}")


def _is_recorded(forge: Forge, repo: str, pull: Pull, context: str) -> bool:
    try:
        return context in forge.successful_statuses(repo, pull.head.sha)
    except ForgeError as error:
        runner.say("warning", str(error))
        return False
