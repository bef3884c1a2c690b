"""Which repositories the webhook receiver judges, and what it judges a pushed commit against."""

import logging
from collections import defaultdict
from pathlib import Path

from agentcompat.common.errors import AgentcompatError, ConfigError
from agentcompat.common.text import listed
from agentcompat.config.contract import Contract
from agentcompat.config.load_task import commands_lacking
from agentcompat.config.scenario import load_scenario
from agentcompat.config.task import Task
from agentcompat.forge.client import Forge
from agentcompat.forge.fetching import CachedClone
from agentcompat.forge.seeding import MANAGED_TOPIC
from agentcompat.forge.transport import ForgeError
from agentcompat.git.change import Change, change_from_commit
from agentcompat.git.mirror import without_credentials
from agentcompat.git.program import scratch_repository
from agentcompat.git.repository import Repository
from agentcompat.git.start import Start
from agentcompat.git.task_start import start_of

_log = logging.getLogger("agentcompat")


class CommitGoneError(AgentcompatError):
    """The forge answered, and does not have the commit."""


class WatchedRepositories:
    def __init__(self, contract: Contract, forge: Forge) -> None:
        self._forge = forge
        self._starts: dict[tuple[str, str], Start] = {}
        # Scenarios are keyed by bare name, since `seed --org` may have chosen any owner.
        self.tasks = self._implied(contract) | listed_repositories(contract)

    def task_for(self, repo: str) -> Task | None:
        if task := self.tasks.get(repo.lower()):
            return task
        task = self.tasks.get(repo.lower().partition("/")[2])
        return task if task and self._is_seeded(repo) else None

    def start_of(self, task: Task, repo: str, object_format: str = "sha1") -> Start:
        """The start to judge against.

        A task's start is cached, so that a push to the default branch cannot move it.
        """
        if task.prompt and (start := self._starts.get((task.name, repo.lower()))):
            return start
        if task.prompt and self._name_on_forge(task.repo) != repo.lower():
            start = start_of(task)
        elif task.start_patch is not None:
            raise ConfigError(
                f"task {task.name!r} has a `start_patch`, so no branch of {repo} starts from it"
            )
        else:
            copy = CachedClone(self._forge, repo, object_format)
            if (commit := copy.fetch_start(task.commit)) is None:
                raise ConfigError(f"{repo} has no commit, branch or tag {task.commit!r}; check the task")
            start = Start(commit, self._forge.git_url(repo), copy.repository)
        self._starts[task.name, repo.lower()] = start
        return start

    def change(self, task: Task, repo: str, sha: str) -> Change | None:
        """The change that `sha` brings, or None if it is the start commit or one of its ancestors."""
        object_format = "sha1" if len(sha) == 40 else "sha256"
        start, copy = self.start_of(task, repo, object_format), CachedClone(self._forge, repo, object_format)
        if not copy.fetch_commit(sha):
            raise CommitGoneError(f"{repo} no longer has commit {sha[:10]}")
        with scratch_repository(object_format, [copy.repository.objects, start.repository.objects]) as folder:
            both = Repository(folder / ".git", folder / ".git", object_format)
            fork = both.git("merge-base", start.commit, sha, statuses=(0, 1, 128)).decode().strip()
            if fork == sha:
                return None
            # A pinned start is the task itself, so a rewritten history is still judged against it.
            pinned = task.commit or (task.prompt and Path(task.repo).is_file())
            if fork and not pinned:
                start = Start(fork, start.source, start.repository)
            return Change(start, change_from_commit(Start(start.commit, repo, both), sha).files())

    def _implied(self, contract: Contract) -> dict[str, Task]:
        found = defaultdict(list)
        for task in contract.tasks:
            if Path(task.repo).is_file():
                found[load_scenario(task.repo).name.lower()].append(task)
            elif name := self._name_on_forge(task.repo):
                found[name].append(task)
        if not contract.tasks and (name := self._name_on_forge(contract.defaults.repo)):
            found[name].append(contract.defaults)
        implied = {}
        for name, tasks in found.items():
            own = [task for task in tasks if task.file == Path(task.repo)] or tasks
            if len(own) == 1:
                implied[name] = own[0]
            else:
                names = listed(task.name for task in own)
                _log.warning(
                    "note: %s has several tasks (%s); to judge it, name one under `watch`", name, names
                )
        return implied

    def _name_on_forge(self, url: str) -> str | None:
        plain = without_credentials(url).lower().rstrip("/").removesuffix(".git")
        name = plain.removeprefix(f"{self._forge.web_url.lower()}/")
        return name if name != plain and name.count("/") == 1 else None

    def _is_seeded(self, repo: str) -> bool:
        try:
            if repo.lower().startswith(f"{self._forge.user.lower()}/"):
                return True
        except ForgeError as error:
            if error.status not in (403, 404):  # an app's token has no user
                raise
        return self._forge.repository(repo) is not None and MANAGED_TOPIC in self._forge.topics(repo)


def listed_repositories(contract: Contract) -> dict[str, Task]:
    """The task for each repository under `watch`, by its lower-case full name."""
    tasks = {task.name: task for task in contract.tasks}
    chosen = {}
    for entry in contract.settings.watch:
        where = f"{contract.file}: `watch` lists {entry.repo}"
        if entry.repo.lower() in chosen:
            raise ConfigError(f"{where} twice; keep one")
        if entry.task is None:
            for location, message in commands_lacking(contract.defaults):
                raise ConfigError(f"{where} with no task, but {'.'.join(location)} {message}")
        elif entry.task not in tasks:
            raise ConfigError(
                f"{where} with the unknown task {entry.task!r}; `tasks` has {listed(tasks) or 'none'}"
            )
        chosen[entry.repo.lower()] = tasks[entry.task] if entry.task else contract.defaults
    return chosen
