"""Judge the commit that an event brings, and tell the forge. Every step can be repeated after a crash."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentcompat.analysis.result import analyse
from agentcompat.common.cache import remove
from agentcompat.common.digest import digest
from agentcompat.common.errors import CancelledError, ConfigError, InfraError, PatchError
from agentcompat.common.text import listed
from agentcompat.config.contract import Contract
from agentcompat.config.task import Task
from agentcompat.forge.client import Forge, State
from agentcompat.forge.transport import ForgeError
from agentcompat.git.change import Change
from agentcompat.judge.judge import Judge
from agentcompat.records.event import ForgeEvent
from agentcompat.records.run import Run
from agentcompat.reports import markdown
from agentcompat.runs.external import external_agent_name, record_change
from agentcompat.runs.store import Store, read_run, trial_files
from agentcompat.runs.trials import new_run_id
from agentcompat.sandbox.command import Sandbox
from agentcompat.servers.webhook.inbox import Inbox
from agentcompat.servers.webhook.repositories import WatchedRepositories

MARKER = "<!-- agentcompat webhook -->"
STATUS_CONTEXT = "agentcompat"
_JUDGING = "Judging."
_MOST_KILLS = 3
# An error's message may quote a hidden test or a rubric, so this is posted instead.
_NO_VERDICT = "The commit could not be judged. The receiver's log says why."


class CommitJudge:
    """Judges commits and posts the results. Not thread-safe."""

    def __init__(self, contract: Contract, forge: Forge, inbox: Inbox, sandbox: Sandbox) -> None:
        self._contract, self._forge, self._inbox, self._sandbox = contract, forge, inbox, sandbox
        self._store = Store(contract.store)
        self.watched = WatchedRepositories(contract, forge)

    def answer(self, event: ForgeEvent) -> Run | str:
        """Judge the event's commit. Returns the run, or the reason to skip it. Safe to retry after an error."""
        repo, sha = event.repo or "", event.sha or ""
        if (task := self.watched.task_for(repo)) is None:
            return self._without_judging(event, "the contract does not watch this repository")
        try:
            if (change := self.watched.change(task, repo, sha)) is None:
                return self._without_judging(event, "the start commit already holds it")
            run = self._judged_once(event, task, change)
        except PatchError as error:
            self._tell(event, "error", _NO_VERDICT, markdown.error_comment(_NO_VERDICT))
            return f"not judged: {error}"
        except CancelledError:
            raise
        except Exception as error:
            if isinstance(error, ConfigError | InfraError) or self._is_pending(event):
                with suppress(ForgeError):
                    self._tell(event, "error", _NO_VERDICT, markdown.error_comment(_NO_VERDICT))
            raise
        self._tell(event, *_verdict(run))
        return run

    def _without_judging(self, event: ForgeEvent, reason: str) -> Run | str:
        """Skip a commit, and resolve any `pending` status that a killed receiver left on it."""
        if self._is_pending(event):
            if run := self._stored_run(self._inbox.recall(self._key("latest run", event))):
                self._tell(event, *_verdict(run))
                return run
            self._set_status(event, "error", f"Not judged: {reason}.")
        return f"not judged: {reason}"

    def _is_pending(self, event: ForgeEvent) -> bool:
        return self._inbox.recall(self._key("status", event)) == _JUDGING

    def _stored_run(self, run_id: str | None) -> Run | None:
        if run_id:
            folder = self._store.folder / "runs" / run_id
            if trial_files(folder):
                return read_run(folder)
            remove(folder)  # a judging that was cut short
        return None

    def _judged_once(self, event: ForgeEvent, task: Task, change: Change) -> Run:
        judge = Judge(task, change.start, self._sandbox)
        key = digest("run", (event.repo or "").lower(), event.sha, task.name, judge.policy)
        if run := self._stored_run(self._inbox.recall(key)):
            return run
        if self._inbox.recall(self._key("status", event)) is None:
            # Record it before posting, or a crash could leave a `pending` status that is never replaced.
            self._inbox.remember(self._key("status", event), _JUDGING)
            with suppress(ForgeError):  # the verdict is worth storing even if it cannot be posted
                self._post_status(event, "pending", _JUDGING)
        run_id = new_run_id()
        self._inbox.remember(key, run_id)
        self._inbox.remember(self._key("latest run", event), run_id)
        with self._counting_kills(event):
            judge.check_rubric()
            return record_change(
                self._store,
                judge,
                change,
                kind="webhook",
                agent=external_agent_name(event.actor or "", "webhook", self._contract),
                run_id=run_id,
                project=self._contract.project_name,
                notices=(f"Commit {event.sha} of {event.repo}.",),
            )

    @contextmanager
    def _counting_kills(self, event: ForgeEvent) -> Iterator[None]:
        """Give up on a commit that keeps killing the receiver, for example by exhausting memory."""
        key = self._key("deaths", event)
        kills = int(self._inbox.recall(key) or 0)
        if kills >= _MOST_KILLS:
            self._inbox.remember(key, "0")  # a later event for the commit gets a fresh chance
            raise PatchError(f"the receiver was killed {kills} times while it judged this commit")
        self._inbox.remember(key, str(kills + 1))
        try:
            yield
        finally:
            self._inbox.remember(key, "0")

    def _tell(self, event: ForgeEvent, state: State, description: str, comment: str) -> None:
        self._set_status(event, state, description)
        if event.repo and event.number and self._is_head(event.repo, event.number, event.sha):
            self._forge.keep_comment(event.repo, event.number, MARKER, comment)

    def _set_status(self, event: ForgeEvent, state: State, description: str) -> None:
        key = self._key("status", event)
        if self._inbox.recall(key) != description:
            self._post_status(event, state, description)
            self._inbox.remember(key, description)

    def _post_status(self, event: ForgeEvent, state: State, description: str) -> None:
        repo, sha = event.repo or "", event.sha or ""
        self._forge.set_status(repo, sha, state, context=STATUS_CONTEXT, description=description)

    def _key(self, note: str, event: ForgeEvent) -> str:
        return digest(note, (event.repo or "").lower(), event.repo_id, event.sha)

    def _is_head(self, repo: str, number: int, sha: str | None) -> bool:
        """Whether `sha` is still the pull request's head.

        Events come in any order, and a stale verdict must not win.
        """
        try:
            return self._forge.pull_request(repo, number).head.sha == sha
        except ForgeError as error:
            if error.status != 404:
                raise
            return True


def _verdict(run: Run) -> tuple[State, str, str]:
    trial = run.trials[0]
    if not trial.valid:
        return "error", _NO_VERDICT, markdown.error_comment(_NO_VERDICT)
    comment = markdown.comment(analyse(run))
    score = f" Rubric score {trial.rubric.score:.3g}." if trial.rubric else ""
    if trial.outcome == "PASS":
        return "success", f"Passed.{score}", comment
    return "failure", f"Failed: {listed(check.id for check in trial.failed_checks)}.{score}", comment
