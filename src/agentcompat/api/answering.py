"""Judge the commit that an event brings, and tell the forge. Every step can be repeated after a crash."""

from contextlib import suppress

from agentcompat.analysis.result import analyse
from agentcompat.api.watched import Watched
from agentcompat.common.cache import remove
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError, InfraError, PatchError
from agentcompat.common.text import listed
from agentcompat.config.contract import Contract
from agentcompat.config.task import Task
from agentcompat.forge.client import Forge, State
from agentcompat.forge.transport import ForgeError
from agentcompat.git.change import Change
from agentcompat.judge.judge import Judge
from agentcompat.records.event import Event
from agentcompat.records.run import Run
from agentcompat.reports import markdown
from agentcompat.runs.external import outsider_name, record_change
from agentcompat.runs.inbox import Inbox
from agentcompat.runs.store import Store, read_run, trial_files
from agentcompat.runs.trials import new_run_id
from agentcompat.sandbox.command import Sandbox

MARKER = "<!-- agentcompat webhook -->"
STATUS_CONTEXT = "agentcompat"
# A fault's own words may quote a hidden test or a rubric.
_NO_VERDICT = "The commit could not be judged. The receiver's log says why."


class Answerer:
    """For one thread."""

    def __init__(self, contract: Contract, forge: Forge, inbox: Inbox, sandbox: Sandbox) -> None:
        self._contract, self._forge, self._inbox, self._sandbox = contract, forge, inbox, sandbox
        self._store = Store(contract.store)
        self.watched = Watched(contract, forge)

    def answer(self, event: Event) -> Run | str:
        """The run, or why there will be none. After a fault it is worth calling again."""
        repo, sha = event.repo or "", event.sha or ""
        if (task := self.watched.task_for(repo)) is None:
            return "not judged: the contract does not watch this repository"
        try:
            if (change := self.watched.change(task, repo, sha)) is None:
                return "not judged: the start commit already holds it"
            run = self._judged_once(event, task, change)
        except PatchError as error:
            self._tell(event, "error", _NO_VERDICT, markdown.fault(_NO_VERDICT))
            return f"not judged: {error}"
        except (ConfigError, InfraError):
            with suppress(ForgeError):
                self._tell(event, "error", _NO_VERDICT, markdown.fault(_NO_VERDICT))
            raise
        self._tell(event, *_verdict(run))
        return run

    def _judged_once(self, event: Event, task: Task, change: Change) -> Run:
        judge = Judge(task, change.start, self._sandbox)
        key = digest("run", (event.repo or "").lower(), event.sha, task.name, judge.policy)
        if earlier := self._inbox.recall(key):
            folder = self._store.folder / "runs" / earlier
            if trial_files(folder):
                return read_run(folder)
            remove(folder)  # a judging that was cut short
        if self._inbox.recall(self._status_key(event)) is None:
            with suppress(ForgeError):  # the verdict is worth storing even if it cannot be posted
                self._set_status(event, "pending", "Judging.")
        judge.preflight()
        run_id, project = new_run_id(), self._contract.settings.project
        self._inbox.remember(key, run_id)
        return record_change(
            self._store,
            judge,
            change,
            kind="webhook",
            agent=outsider_name(event.actor or "", "webhook", self._contract),
            run_id=run_id,
            project=project.name if project else None,
            notices=(f"Commit {event.sha} of {event.repo}.",),
        )

    def _tell(self, event: Event, state: State, description: str, comment: str) -> None:
        self._set_status(event, state, description)
        if event.repo and event.number and self._is_head(event.repo, event.number, event.sha):
            self._forge.keep_comment(event.repo, event.number, MARKER, comment)

    def _set_status(self, event: Event, state: State, description: str) -> None:
        key = self._status_key(event)
        if self._inbox.recall(key) != description:
            self._forge.set_status(
                event.repo or "", event.sha or "", state, context=STATUS_CONTEXT, description=description
            )
            self._inbox.remember(key, description)

    def _status_key(self, event: Event) -> str:
        return digest("status", (event.repo or "").lower(), event.repo_id, event.sha)

    def _is_head(self, repo: str, number: int, sha: str | None) -> bool:
        """Deliveries come in any order, and an older commit's verdict must not replace a newer one's."""
        try:
            return self._forge.pull_request(repo, number).head.sha == sha
        except ForgeError as error:
            if error.status != 404:
                raise
            return True


def _verdict(run: Run) -> tuple[State, str, str]:
    trial = run.trials[0]
    if not trial.valid:
        return "error", _NO_VERDICT, markdown.fault(_NO_VERDICT)
    comment = markdown.comment(analyse(run))
    score = f" Rubric score {trial.rubric.score:.3g}." if trial.rubric else ""
    if trial.outcome == "PASS":
        return "success", f"Passed.{score}", comment
    return "failure", f"Failed: {listed(check.id for check in trial.failed_checks)}.{score}", comment
