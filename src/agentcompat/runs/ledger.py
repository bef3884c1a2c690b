"""A run's trials as they end, in memory and in the store."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from agentcompat.common.cache import remove
from agentcompat.records.attempt import Environment
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.run import Run
from agentcompat.records.trial import Slot, StoredAttempt, Trial
from agentcompat.runs.store import ATTEMPT_FILE, RunWriter
from agentcompat.runs.trial_queue import Job
from agentcompat.runs.trials import assemble


@dataclass
class Ledger:
    """Records that cannot be written, as on a full disk, stay in memory and are tried again."""

    writer: RunWriter
    trials: dict[Slot, Trial] = field(default_factory=dict)
    behaviour: list[Behaviour] = field(default_factory=list)
    write_error: OSError | None = None
    """Why something is still unsaved."""
    _unsaved: dict[Slot, Trial | StoredAttempt] = field(default_factory=dict)
    _environments: dict[tuple[str, str | None], Environment] = field(default_factory=dict)

    def hold(self, trial: Trial) -> None:
        """Keep a trial in memory only. Equal environments are shared, since each may list thousands of packages."""
        shared = self._environments.get((trial.task, trial.agent))
        if shared != trial.environment:
            shared = self._environments[trial.task, trial.agent] = trial.environment
        self.trials[trial.slot] = trial.model_copy(update={"environment": shared})

    def add(self, trial: Trial) -> None:
        self.hold(trial)
        if trial.valid or trial.slot not in self._unsaved:  # never drop an unsaved paid attempt
            self._unsaved[trial.slot] = trial
        self.flush()

    def add_attempt(self, job: Job) -> None:
        if job.attempt is not None:
            stored = StoredAttempt(attempt=job.attempt, retries=job.retries, reused_from=job.reused_from)
            self._unsaved[job.slot] = stored
            self.flush()

    def add_behaviour(self, behaviour: Behaviour) -> OSError | None:
        try:
            self.writer.save_behaviour(behaviour)
        except OSError as error:
            return error
        self.behaviour.append(behaviour)
        return None

    def clear(self, slot: Slot) -> None:
        """Remove a trial's evidence before a new try, but keep the record of what earlier tries cost."""
        with suppress(OSError):
            for path in self.writer.place(*slot).iterdir():
                if path.name != ATTEMPT_FILE:
                    remove(path)

    def note_launch(self, slot: Slot, stored: StoredAttempt) -> None:
        """Record that an attempt is starting.

        A failed write is not retried, since it could overwrite the finished attempt.
        """
        with suppress(OSError):  # the attempt itself finds that there is no room, and spends nothing
            self.writer.save_attempt(slot, stored)

    def flush(self) -> None:
        self.write_error = None
        while self._unsaved and not self.write_error:
            slot = next(iter(self._unsaved))
            record = self._unsaved.pop(slot)
            try:
                if isinstance(record, Trial):
                    self.writer.save(record)
                else:
                    self.writer.save_attempt(slot, record)
            except OSError as error:
                self.write_error = error
                self._unsaved[slot] = record  # now last, so that it holds up no other

    def run(self, notices: Iterable[str] = ()) -> Run:
        """The run so far.

        A verdict that could not be stored becomes an INFRA_ERROR, since a resumed run would judge it again.
        """
        self.flush()
        plan = self.writer.plan.model_copy(update={"notices": (*self.writer.plan.notices, *notices)})
        lost = {
            "outcome": "INFRA_ERROR",
            "cause": "sandbox",
            "message": f"could not be stored: {self.write_error}",
        }
        trials = (
            trial.model_copy(update=lost) if trial.valid and slot in self._unsaved else trial
            for slot, trial in self.trials.items()
        )
        return assemble(self.writer.folder, plan, trials, self.behaviour)
