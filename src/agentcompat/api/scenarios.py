"""Scenarios: describe them, build them in a folder or on a forge, and delete them from there."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.common.errors import AgentcompatError, ScenarioError
from agentcompat.common.temporary import temporary_folder
from agentcompat.config import scenario as scenario_files
from agentcompat.config.scenario import Scenario
from agentcompat.config.starter import starter_files
from agentcompat.git.history import build_checkout, build_history, check_unused
from agentcompat.git.sha_prediction import confirm_prediction, predict_history

if TYPE_CHECKING:
    from agentcompat.forge.client import Forge
    from agentcompat.forge.seeding import Webhook

_NO_TOKEN = "GITHUB_TOKEN is not set; set it to a token with the scopes `repo` and `delete_repo`"


@dataclass(frozen=True)
class Seeded:
    shas: tuple[str, ...]
    """Oldest first."""
    destination: str
    """A folder, or a repository's address. In a dry run, the repository's name."""
    notes: tuple[str, ...] = ()
    """What the user should know; in a dry run, what would stop a real seed."""


def load_scenario(path: Path | str) -> Scenario:
    """From a file, or `builtin:NAME`. Raises ScenarioError with all its mistakes."""
    if isinstance(path, str) and path.startswith("builtin:"):
        known = starter_files()
        if (found := known.get(path.removeprefix("builtin:"))) is None:
            raise ScenarioError(f"{path} is not in the starter suite; it has {', '.join(known)}")
        path = found
    return scenario_files.load_scenario(path)


def describe_scenario(scenario: Scenario) -> list[str]:
    """A table of the commits, with their predicted SHAs."""
    lines = [f"{'commit':10}  {'date':20}  changed  total  subject"]
    present: set[str] = set()
    for commit, sha in zip(scenario.commits, predict_history(scenario), strict=True):
        for edit in commit.files:
            (present.remove if edit.delete else present.add)(edit.path)
        date = f"{commit.author_date:%Y-%m-%dT%H:%M:%SZ}"
        lines.append(f"{sha[:10]}  {date}  {len(commit.files):7}  {len(present):5}  {commit.subject}")
    return lines


def verify_deterministic(scenario: Scenario | Path | str) -> list[str]:
    """The SHAs, once git's own build and the independent prediction agree. Else raises ScenarioError."""
    scenario = _loaded(scenario)
    with temporary_folder() as folder:
        return confirm_prediction(scenario, build_history(scenario, folder / "history.git"))


def seed(
    scenario: Scenario | Path | str,
    *,
    to: Path | str | None = None,
    dry_run: bool = False,
    org: str | None = None,
    webhook: str | None = None,
) -> Seeded:
    """Build the history in the folder `to`, or else on the forge that the environment names."""
    scenario = _loaded(scenario)
    if to is not None:
        if org or webhook:
            raise ScenarioError("--org and --webhook are for seeding on a forge; remove them, or remove --to")
        return _seed_folder(scenario, Path(to), dry_run)
    if dry_run:
        return _dry_run_on_forge(scenario, org, webhook)
    from agentcompat.forge.seeding import seed_forge

    hook = _webhook(webhook)
    with _forge(f"{_NO_TOKEN}, or seed into a folder with --to DIR") as forge:
        repository, shas = seed_forge(forge, scenario, org, hook)
        return Seeded(tuple(shas), repository.html_url or repository.full_name, _scope_notes(forge))


def reset(name: str, *, org: str | None = None, confirm: Callable[[str], bool] = lambda _: True) -> bool:
    """Delete the seeded repository NAME or OWNER/NAME if `confirm` agrees. False if there was none."""
    from agentcompat.forge.client import full_name
    from agentcompat.forge.seeding import delete_seeded

    if name.endswith((".yaml", ".yml")) and Path(name).is_file():
        raise ScenarioError(f"{name} is a file; give the repository's name, which is the scenario's `name`")
    owner, slash, short = name.rpartition("/")
    if slash and org and org.lower() != owner.lower():
        raise ScenarioError(f"{name} is not in the organisation {org}; name the owner once")
    with _forge(_NO_TOKEN) as forge:
        return delete_seeded(forge, full_name(owner if slash else org or forge.user, short), confirm)


def _loaded(scenario: Scenario | Path | str) -> Scenario:
    return scenario if isinstance(scenario, Scenario) else load_scenario(scenario)


def _seed_folder(scenario: Scenario, folder: Path, dry_run: bool) -> Seeded:
    if not dry_run:
        return Seeded(tuple(confirm_prediction(scenario, build_checkout(scenario, folder))), str(folder))
    notes = []
    try:
        check_unused(folder)
    except ScenarioError as error:
        notes.append(str(error))
    return Seeded(tuple(predict_history(scenario)), str(folder), tuple(notes))


def _dry_run_on_forge(scenario: Scenario, org: str | None, webhook: str | None) -> Seeded:
    from agentcompat.forge.seeding import free_name

    destination = f"{org}/{scenario.name}" if org else scenario.name
    notes: list[str] = []
    try:
        _webhook(webhook)
    except ScenarioError as error:
        notes.append(str(error))
    try:
        with _forge(_NO_TOKEN) as forge:
            destination = free_name(forge, scenario, org)
            notes += _scope_notes(forge)
    except AgentcompatError as error:
        notes.append(str(error))
    return Seeded(tuple(predict_history(scenario)), destination, tuple(notes))


def _forge(without_token: str) -> "Forge":
    from agentcompat.forge.client import Forge

    if (forge := Forge.from_environment()) is None:
        raise ScenarioError(without_token)
    return forge


def _scope_notes(forge: "Forge") -> tuple[str, ...]:
    note = "the token lacks the `delete_repo` scope, which `reset` and the undoing of a failed seed need"
    return (note,) if forge.lacks_scope("delete_repo") else ()


def _webhook(url: str | None) -> "Webhook | None":
    from agentcompat.forge.seeding import Webhook
    from agentcompat.forge.transport import is_web_address

    if url is None:
        return None
    if not is_web_address(url):
        raise ScenarioError("--webhook is not a web address; write it like https://ci.example/webhook")
    if not (secret := os.environ.get("AGENTCOMPAT_WEBHOOK_SECRET")):
        raise ScenarioError("--webhook needs AGENTCOMPAT_WEBHOOK_SECRET; set it to the receiver's secret")
    return Webhook(url, secret)
