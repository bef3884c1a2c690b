"""The queue of trials that wait for an attempt or a verdict."""

import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from agentcompat.records.attempt import Attempt
from agentcompat.records.trial import Slot, Stop
from agentcompat.runs.budget import Budget
from agentcompat.runs.throttle import Throttle


@dataclass(slots=True)
class Job:
    """A trial that has not finished."""

    slot: Slot
    agent_digest: str | None
    attempt: Attempt | None = None
    """The latest try, which may have ended in an INFRA_ERROR."""
    retries: int = 0
    reused_from: str | None = None
    tries: int = 0
    """The tries that this process has made, not counting those before a --resume."""

    @property
    def paid(self) -> bool:
        """Whether only the judging is left."""
        return self.attempt is not None and self.attempt.failure != "INFRA_ERROR"


@dataclass
class TrialQueue:
    """Paid attempts go first. The rest keep their planned order, passing only agents that are held back."""

    budget: Budget | None = None
    working: Counter[str | None] = field(default_factory=Counter)
    throttles: dict[str | None, Throttle] = field(default_factory=lambda: defaultdict(Throttle))
    halted: dict[str | None, tuple[Stop, str]] = field(default_factory=dict)
    _paid: deque[Job] = field(default_factory=deque)
    _unpaid: dict[str | None, deque[tuple[int, Job]]] = field(default_factory=lambda: defaultdict(deque))
    _added: int = 0

    def __bool__(self) -> bool:
        return bool(self._paid) or self.unpaid

    @property
    def unpaid(self) -> bool:
        return any(self._unpaid.values())

    def add(self, job: Job) -> None:
        self._added += 1
        if job.paid:
            self._paid.append(job)
        elif job.tries:
            self._unpaid[job.slot.agent].appendleft((0, job))
        else:
            self._unpaid[job.slot.agent].append((self._added, job))

    def take(self, may_spend: bool) -> Job | None:
        if self._paid:
            return self._paid.popleft()
        ready = [
            queue
            for agent, queue in self._unpaid.items()
            if queue and may_spend and self.throttles[agent].admits(self.working[agent])
        ]
        if not ready:
            return None
        queue = min(ready, key=lambda queue: queue[0][0])
        agent = queue[0][1].slot.agent
        if self.budget and not self.budget.admits(agent, self.working):
            return None
        self.working[agent] += 1
        return queue.popleft()[1]

    def drop_halted(self) -> list[Job]:
        """Take out what halted agents had not begun."""
        return [job for agent in self.halted for _, job in self._unpaid.pop(agent, ())]

    def drop_paid(self) -> list[Job]:
        dropped, self._paid = self._paid, deque()
        return list(dropped)

    def seconds_to_wait(self) -> float:
        """How long to wait before calling `take` again: a back-off may end, or a cluster may gain workers."""
        pauses = (throttle.not_before - time.monotonic() for throttle in self.throttles.values())
        return min([1.0, *(pause for pause in pauses if pause > 0)])
