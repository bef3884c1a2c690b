"""`--stop-when-decided`: which agents need no more trials."""

from collections.abc import Iterable

from agentcompat.records.run import Plan
from agentcompat.records.trial import Trial
from agentcompat.stats.sequential import conclusion_so_far, trial_order

Passes = dict[tuple[str, int], bool | None]


class EarlyStopping:
    def __init__(self, plan: Plan, finished: Iterable[Trial]) -> None:
        self._plan = plan
        self._order = trial_order(plan.tasks, plan.trials) if plan.stop_when_decided else []
        # For each agent, whether each trial passed, in the worst and the best case. The two differ for a patch
        # with no verdict.
        self._worst: dict[str | None, Passes] = {name: {} for name in plan.agents}
        self._best: dict[str | None, Passes] = {name: {} for name in plan.agents}
        self._conclusions: dict[str, str] = {}
        for trial in finished:
            self._note(trial)
        self._look()

    def add(self, trial: Trial) -> None:
        self._note(trial)
        if trial.outcome != "NOT_RUN":
            self._look()

    def finished_agents(self) -> list[tuple[str | None, str]]:
        """Each decided candidate with the reason, and the baseline once all are."""
        baseline = self._plan.baseline
        finished: list[tuple[str | None, str]] = [
            (name, f"Stopped early: {name} is {conclusion} than {baseline}.")
            for name, conclusion in self._conclusions.items()
        ]
        if finished and len(finished) == len(self._plan.candidates):
            finished.append((baseline, finished[-1][1]))
        return finished

    def _note(self, trial: Trial) -> None:
        if self._order and trial.outcome != "NOT_RUN":
            slot, passed = (trial.task, trial.attempt), trial.outcome == "PASS" if trial.rated else None
            self._worst[trial.agent][slot] = passed
            self._best[trial.agent][slot] = trial.unjudged or passed

    def _look(self) -> None:
        baseline, candidates = self._plan.baseline, self._plan.candidates if self._order else ()
        for name in (name for name in candidates if name not in self._conclusions):
            for claim, theirs, ours in (
                ("better", self._best, self._worst),
                ("worse", self._worst, self._best),
            ):
                if conclusion_so_far(self._order, theirs[baseline], ours[name], len(candidates)) == claim:
                    self._conclusions[name] = claim
