"""Put a scenario's history on a forge, and take it away again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from agentcompat.common.errors import ScenarioError
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.scenario import Scenario
from agentcompat.forge.client import Forge, full_name
from agentcompat.forge.replies import ForgeRepository
from agentcompat.forge.transport import ForgeError
from agentcompat.git.history import BRANCH, build_history
from agentcompat.git.program import GitError, git
from agentcompat.git.sha_prediction import confirm_prediction

MANAGED_TOPIC = "agenteval-managed"
# Neutral, because an agent that works on the repository can read it.
_DESCRIPTION = "[agenteval] A generated repository. It may be deleted at any time."
_WORKFLOW_PERMISSION = (
    "the `workflow` scope or, if it is a fine-grained token, the permission Workflows: write"
)


@dataclass(frozen=True)
class Webhook:
    url: str
    secret: str = field(repr=False)


def free_name(forge: Forge, scenario: Scenario, org: str | None) -> str:
    """The repository that a seed would make. Only reads, and raises if the seed is sure to be refused."""
    repo = full_name(org or forge.user, scenario.name)
    try:
        taken = forge.repository(repo) is not None
    except ForgeError as error:
        if error.status != 301:  # a repository that was renamed has given its old name up
            raise
        taken = False
    if taken:
        raise _exists(repo)
    _require_repo_scope(forge)
    if _holds_workflows(scenario) and forge.lacks_scope("workflow"):
        raise ScenarioError(
            f"the scenario holds GitHub Actions workflows, so the token needs {_WORKFLOW_PERMISSION}"
        )
    return repo


def seed_forge(
    forge: Forge, scenario: Scenario, org: str | None, webhook: Webhook | None
) -> tuple[ForgeRepository, list[str]]:
    """Leaves a whole, marked repository or none at all."""
    repo = free_name(forge, scenario, org)
    with temporary_folder() as folder:
        git_dir = folder / "history.git"
        shas = confirm_prediction(scenario, build_history(scenario, git_dir))
        created = None
        try:
            created = forge.create_repository(scenario.name, _DESCRIPTION, org)
            _mark(forge, created.full_name)
            _push(forge, scenario, git_dir, _push_url(forge, created), shas[-1])
            if webhook:  # last, so that the seed's own push is not taken for an agent's
                forge.add_webhook(created.full_name, webhook.url, webhook.secret)
        except BaseException as error:  # Ctrl-C too
            if created is None and isinstance(error, ForgeError) and 0 < (error.status or 0) < 500:
                raise (_exists(repo) if _says_taken(error) else error) from None
            _undo(forge, repo, created, error)
            raise
    return created, shas


def delete_seeded(forge: Forge, repo: str, confirm: Callable[[str], bool]) -> bool:
    """False if there was nothing to delete."""
    found = _managed(forge, repo)
    if found is None:
        return False
    if not confirm(found.full_name):
        raise ScenarioError(f"{repo} was not deleted")
    again = _managed(forge, repo)  # the question may have waited for a long time
    if again and again.id != found.id:
        raise ScenarioError(f"{repo} was replaced meanwhile, and was not deleted; run the command again")
    if again:
        forge.delete_repository(repo)
    return True


def _managed(forge: Forge, repo: str) -> ForgeRepository | None:
    found = forge.repository(repo)
    if found is None:
        _require_repo_scope(forge)  # without it a private repository looks missing
    elif MANAGED_TOPIC not in (forge.topics(repo) if found.topics is None else found.topics):
        raise ScenarioError(
            f"{repo} lacks the topic {MANAGED_TOPIC}, so it was not seeded and will not be deleted; "
            "if you mean to, delete it in its settings"
        )
    return found


def _mark(forge: Forge, repo: str) -> None:
    forge.set_topics(repo, MANAGED_TOPIC)
    if MANAGED_TOPIC not in forge.topics(repo):
        raise ForgeError(f"{repo} did not keep the topic {MANAGED_TOPIC}; check GITHUB_API_URL")


def _push_url(forge: Forge, created: ForgeRepository) -> str:
    downgrade = forge.api_url.startswith("https:") and not created.clone_url.startswith("https:")
    return forge.git_url(created.full_name) if downgrade or not created.clone_url else created.clone_url


def _push(forge: Forge, scenario: Scenario, git_dir: Path, url: str, head: str) -> None:
    environment = forge.git_environment(url)
    try:
        git("push", "--quiet", "--", url, f"{BRANCH}:{BRANCH}", git_dir=git_dir, env=environment)
        listing = git("ls-remote", "--", url, BRANCH, git_dir=git_dir, env=environment)
    except GitError as error:
        said = forge.redacted(error.message)
        if "workflow" in said.replace(url, "") and _holds_workflows(scenario):
            advice = f"the token needs {_WORKFLOW_PERMISSION}"
        else:
            advice = "check that the token has the `repo` scope or the permission Contents: write"
        raise ForgeError(f"cannot push the history; {advice}\n{said}") from None
    remote_head = listing.decode().partition("\t")[0]
    if remote_head != head:
        raise ForgeError(f"after the push, main is at {remote_head or 'no commit'}, not {head}; seed again")


def _undo(forge: Forge, repo: str, created: ForgeRepository | None, cause: BaseException) -> None:
    """`created` is None where the answer to the creation was lost, so that it may or may not exist."""
    try:
        found = created or forge.repository(repo)
        if created or (found and found.description == _DESCRIPTION and not found.topics):
            forge.delete_repository(repo)
    except ForgeError as error:
        raise ForgeError(
            f"{str(cause) or 'the seed was interrupted'}\n{error}\n"
            f"An unfinished {repo} {'is' if created else 'may be'} left behind; delete it in its settings."
        ) from None


def _holds_workflows(scenario: Scenario) -> bool:
    return any(entry.path.startswith(".github/workflows/") for entry in scenario.files)


def _require_repo_scope(forge: Forge) -> None:
    if forge.lacks_scope("repo"):
        raise ScenarioError("GITHUB_TOKEN lacks the `repo` scope; use a token with `repo` and `delete_repo`")


def _says_taken(error: ForgeError) -> bool:
    return error.status in (409, 422) and "already exists" in str(error)


def _exists(repo: str) -> ScenarioError:
    return ScenarioError(
        f"{repo} already exists, and is never overwritten; "
        f"if it was seeded, delete it with `agentcompat reset {repo}`, or else rename the scenario"
    )
