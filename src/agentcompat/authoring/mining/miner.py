"""Work through a history: each change once, several at a time, until there are enough tasks."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

from agentcompat.authoring.fairness.check import Fairness
from agentcompat.authoring.mining.candidates import Candidate, screen, split
from agentcompat.authoring.mining.changelog import new_entries
from agentcompat.authoring.mining.folder import Mined, already_mined, write_task
from agentcompat.authoring.mining.history import Commit, History
from agentcompat.authoring.mining.linked import Lookup
from agentcompat.authoring.mining.prompt import Prompt, write_prompt
from agentcompat.authoring.mining.proof import Proof, prove
from agentcompat.authoring.mining.reasons import Dropped, Reason
from agentcompat.authoring.mining.statement import Sources
from agentcompat.authoring.mining.writer import PromptWriter
from agentcompat.common.errors import ConfigError
from agentcompat.config.task import Task
from agentcompat.git.start import Start
from agentcompat.runs.machines import Machines
from agentcompat.sandbox.command import Sandbox

# When this many commits cannot even be run and none can, the contract is at fault and not the history.
PATIENCE = 5
_NOT_RUN = (Reason.SETUP_FAILS, Reason.CANNOT_RUN)
_TOO_COMMON_TO_SHOW = (Reason.NOT_BOTH, Reason.OUTSIDE_PATH, Reason.NO_PARENT, Reason.DUPLICATE)


@dataclass
class MiningResult:
    commits: int
    """How many the dates allow."""
    mined: list[Mined] = field(default_factory=list)
    earlier: int = 0
    """How many of those were in the folder already."""
    dropped: list[tuple[Commit, Dropped]] = field(default_factory=list)
    rewritten: int = 0
    """How many prompts are the writer's."""
    writer_costs: Sequence[float | None] = ()
    """Of each time that the writer ran, where it is known."""

    @property
    def tasks(self) -> list[Mined]:
        return [mined for mined in self.mined if not mined.is_draft]

    @property
    def drafts(self) -> list[Mined]:
        return [mined for mined in self.mined if mined.is_draft]


@dataclass(kw_only=True)
class Miner:
    defaults: Task
    tip: Start
    history: History
    out: Path
    globs: Sequence[str]
    most: int | None
    other_repo: str | None
    """What tasks must name, where the contract's repository is another."""
    sandbox: Sandbox
    machines: Machines
    lookup: Lookup
    writer: PromptWriter | None
    notice: Callable[[str], None]

    def __post_init__(self) -> None:
        self._result = MiningResult(
            len(self.history.shas), writer_costs=self.writer.costs if self.writer else ()
        )
        self._in_folder = already_mined(self.out)
        self._under_way: dict[Future[Proof | Dropped], Candidate] = {}
        self._tried: set[tuple[str, str]] = set()
        self._copies: set[str] = set()  # commits whose change is in a task, under another commit
        self._outcomes: list[Proof | Dropped] = []

    def mine(self) -> MiningResult:
        candidates = self._candidates()
        waiting: list[Candidate] = []
        while True:
            while len(self._under_way) < self._room():
                ready = next((each for each in waiting if not self._must_wait(each, waiting)), None)
                if ready:
                    waiting.remove(ready)
                    self._begin(ready)
                elif len(waiting) < 50 * self.machines.slots and (following := next(candidates, None)):
                    waiting.append(following)
                else:
                    break
            if not self._under_way:
                self._refuse_if_nothing_ran(1)
                return self._result
            done = wait(self._under_way, return_when=FIRST_COMPLETED).done
            for future in [future for future in self._under_way if future in done]:
                self._finish(self._under_way.pop(future), future.result())
            self._refuse_if_nothing_ran(PATIENCE)

    def _room(self) -> int:
        """No more are tried at once than could be kept, so `--max` gives the newest and wastes nothing."""
        slots = self.machines.slots
        return slots if self.most is None else min(slots, self.most - len(self._result.tasks))

    def _candidates(self) -> Iterator[Candidate]:
        for commit in self.history.commits():
            outcome = self._candidate(commit)
            if isinstance(outcome, Dropped):
                self._drop(commit, outcome)
            else:
                yield outcome

    def _candidate(self, commit: Commit) -> Candidate | Dropped:
        if dropped := screen(commit, self.globs):
            return dropped
        if commit.brought_in is not None and self.history.repeats_others(commit):
            return Dropped(Reason.DUPLICATE)
        candidate = self._split(commit)
        if isinstance(candidate, Dropped):
            return candidate
        for revert in self.history.reverts_before(commit):
            undone = self._split(replace(revert, sha=revert.parent or "", parent=revert.sha))
            if isinstance(undone, Candidate) and undone.code_digest == candidate.code_digest:
                return Dropped(Reason.REVERT)
        return candidate

    def _split(self, commit: Commit) -> Candidate | Dropped:
        return split(commit, replace(self.tip, commit=commit.parent or ""), self.defaults)

    def _must_wait(self, candidate: Candidate, waiting: list[Candidate]) -> bool:
        """Whether its fate hangs on that of a twin, or of a commit that it merges."""
        ahead = [*self._under_way.values(), *waiting[: waiting.index(candidate)]]
        return any(
            other.code_digest == candidate.code_digest
            or other.commit.sha in (candidate.commit.brought_in or ())
            for other in ahead
        )

    def _begin(self, candidate: Candidate) -> None:
        commit, digests = candidate.commit, (candidate.code_digest, candidate.tests_digest)
        covered = {commit.sha, *(commit.brought_in or ())}
        if earlier := next((mined for mined in self._in_folder if mined.commit == commit.sha), None):
            self._result.mined.append(earlier)
            self._result.earlier += 1
        elif covered & self._copies or any(
            mined.code_digest == candidate.code_digest
            or not covered.isdisjoint([mined.commit, *mined.merged])
            for mined in self._in_folder
        ):
            self._copies.add(commit.sha)
            self._drop(commit, Dropped(Reason.DUPLICATE))
        elif digests in self._tried:
            self._drop(commit, Dropped(Reason.DUPLICATE))
        else:
            self._tried.add(digests)
            solution = candidate.solution
            future = self.machines.submit(
                prove, candidate.task, solution.files(), solution.start, self.sandbox
            )
            self._under_way[future] = candidate

    def _finish(self, candidate: Candidate, outcome: Proof | Dropped) -> None:
        self._outcomes.append(outcome)
        if isinstance(outcome, Dropped):
            self._drop(candidate.commit, outcome)
            return
        prompt = self._prompt(candidate, outcome)
        mined = write_task(self.out, candidate, outcome, prompt, self.other_repo)
        self._in_folder.append(mined)
        self._result.rewritten += bool(prompt.written_by)
        self._result.mined.append(mined)
        self._tell(candidate.commit, f"{'set aside as' if prompt.lacks else 'kept as'} {mined.folder.name}")

    def _prompt(self, candidate: Candidate, proof: Proof) -> Prompt:
        messages, sha = self.history.messages(candidate.commit), candidate.commit.sha
        issues, pull_requests = self.lookup(messages)
        sources = Sources(issues, new_entries(candidate.whole), [*messages, *pull_requests])
        fairness = Fairness(candidate.task, candidate.solution, sha)
        prompt = write_prompt(fairness, sources, sha, proof.fail_before)
        return (
            self.writer.rewritten(prompt, fairness, candidate.task, self.sandbox) if self.writer else prompt
        )

    def _drop(self, commit: Commit, dropped: Dropped) -> None:
        self._result.dropped.append((commit, dropped))
        if dropped.reason not in _TOO_COMMON_TO_SHOW:
            detail = f" ({' '.join(dropped.detail.split())[:300]})" if dropped.detail else ""
            self._tell(commit, f"dropped: {dropped.reason}{detail}")

    def _tell(self, commit: Commit, fate: str) -> None:
        result = self._result
        done = len(result.mined) + len(result.dropped)
        self.notice(f"[{done}/{result.commits}] {commit.sha[:10]} {commit.subject[:60]}: {fate}")

    def _refuse_if_nothing_ran(self, fewest: int) -> None:
        not_run = [each for each in self._outcomes if isinstance(each, Dropped) and each.reason in _NOT_RUN]
        if len(not_run) == len(self._outcomes) >= fewest and not self._result.mined:
            raise ConfigError(
                f"no commit could be tried; `agentcompat doctor` may help. The first: {not_run[0].detail}"
            )
