"""Tasks that every agent failed on the same hidden assertion, which may demand more than the prompt asks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentcompat.ecosystems.results import FAILING
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import FailedTest


@dataclass(frozen=True, kw_only=True)
class SharedFailure:
    task: str
    trials: int
    """How many trials changed something and ran the hidden tests. All of them failed on this assertion."""
    test: str
    assertion: str
    """The line at which the test failed, or else the first line of its message."""


def find_shared_failures(trials: Iterable[Trial]) -> tuple[SharedFailure, ...]:
    """Find the hidden assertions that every agent failed on, at most one per task."""
    by_task = defaultdict(list)
    for trial in trials:
        if trial.rated:
            by_task[trial.task].append(trial)
    return tuple(filter(None, map(_shared_failure, by_task.values())))


def _shared_failure(trials: Sequence[Trial]) -> SharedFailure | None:
    tested = [trial for trial in trials if _ran_hidden_tests(trial)]
    agents = {trial.agent for trial in trials}
    if len(agents) < 2 or agents != {trial.agent for trial in tested}:
        return None
    if not (common := set.intersection(*map(_failed_assertions, tested))):
        return None
    test, assertion = min(common)
    return SharedFailure(task=trials[0].task, trials=len(tested), test=test, assertion=assertion)


def _ran_hidden_tests(trial: Trial) -> bool:
    """An empty patch fails them whatever they demand, so it tells nothing."""
    ran = any(check.id == "acceptance" and check.status != "not_run" for check in trial.checks)
    return ran and bool(trial.changed_files)


def _failed_assertions(trial: Trial) -> set[tuple[str, str]]:
    failures = trial.tests.failures if trial.tests else ()
    return {(test.id, _assertion(test)) for test in failures if test.hidden and test.status in FAILING}


def _assertion(test: FailedTest) -> str:
    # A message holds the wrong value, which differs from agent to agent, so the line is preferred.
    return test.failed_at.strip() or test.message.strip().partition("\n")[0]
