"""The coordinator: launches each trial's two steps, and decides what follows from their results.

All decisions and all records are made on one thread. Only the steps run elsewhere.
"""

import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from agentcompat.common.errors import AgentcompatError, cause_of
from agentcompat.records.attempt import Attempt, Environment
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.run import Run
from agentcompat.records.trial import Stop, Trial
from agentcompat.records.verdict import Verdict
from agentcompat.runs import programs, steps
from agentcompat.runs.budget import Budget
from agentcompat.runs.early_stopping import EarlyStopping
from agentcompat.runs.ledger import Ledger
from agentcompat.runs.machines import Machines, Threads
from agentcompat.runs.matrix import Matrix
from agentcompat.runs.pricing import TrialCost
from agentcompat.runs.progress import Progress
from agentcompat.runs.signals import on_interrupt
from agentcompat.runs.throttle import LOST_TRIALS
from agentcompat.runs.trial_queue import Job, TrialQueue
from agentcompat.runs.trials import attempt_of, fault_of, infra_error, judged_trial, not_run
from agentcompat.sandbox.health import EXPLANATIONS

INTERRUPTED = "The run was interrupted."


class Dispatcher:
    def __init__(
        self, matrix: Matrix, machines: Machines, ledger: Ledger, progress: Progress, budget: Budget | None
    ) -> None:
        self.matrix, self.plan = matrix, matrix.plan
        self.machines, self.ledger, self.progress, self.budget = machines, ledger, progress, budget
        self.queue = TrialQueue(budget)
        self.early_stopping = EarlyStopping(self.plan, ledger.trials.values())
        self.notices: list[str] = []
        self.running: dict[Future[Any], Callable[[Future[Any]], None]] = {}
        self.ended: SimpleQueue[Future[Any] | None] = SimpleQueue()  # safe to use from a signal handler
        self.interrupts = 0
        self.stopped = False
        self.first_attempts: dict[str | None, Attempt] = {}
        """Each agent's first attempt. Its later ones must come from the same program."""

    def run(self, jobs: Sequence[Job]) -> Run:
        self.progress.begin(self.plan, [job.slot for job in jobs])
        for trial in self.ledger.trials.values():
            self._count_earlier(trial.agent, attempt_of(trial), trial.reused_from)
        for job in jobs:
            self._count_earlier(job.slot.agent, job.attempt, job.reused_from)
            self.queue.add(job)
        with on_interrupt(self._interrupt):
            while self.queue or self.running:
                self._launch_trials()
                self._await_one()
            for baseline, candidate in self._uncompared():
                while len(self.running) >= self.machines.slots:
                    self._await_one()
                self._compare(baseline, candidate)
            while self.running:
                self._await_one()
        return self.ledger.run(self.notices)

    def _count_earlier(self, agent: str | None, attempt: Attempt | None, reused_from: str | None) -> None:
        """What was done before the run was resumed counts too."""
        if attempt and attempt.failure != "INFRA_ERROR":
            self.first_attempts.setdefault(agent, attempt)
        if self.budget and attempt and not reused_from:
            self.budget.charge(agent, attempt)

    def _interrupt(self) -> None:
        self.interrupts += 1
        if self.interrupts > 2:  # two may be one Ctrl-C, passed on by a wrapper such as make
            raise KeyboardInterrupt
        self.ended.put(None)

    def _submit(
        self, then: Callable[[Future[Any]], None], step: Callable[..., object], *args: object
    ) -> None:
        future = self.machines.submit(step, *args, folder=self.ledger.writer.folder)
        self.running[future] = then
        future.add_done_callback(self.ended.put)

    def _await_one(self) -> None:
        future = None
        if self.queue or self.running:
            with suppress(Empty):
                future = self.ended.get(timeout=self.queue.seconds_to_wait())
        if self.interrupts and not self.stopped:
            self.stopped = True
            self.machines.stop()
            self._halt(self.plan.agents, "cancelled", INTERRUPTED)
        if future in self.running:
            self.running.pop(future)(future)

    def _launch_trials(self) -> None:
        self._halt_finished_agents()
        for job in self.queue.drop_halted():
            self._finish(job, not_run(self.plan, job.slot, *self.queue.halted[job.slot.agent], job.attempt))
        for job in self.queue.drop_paid() if self.stopped else ():
            self._finish(job, not_run(self.plan, job.slot, "cancelled", INTERRUPTED, job.attempt))
        while len(self.running) < self.machines.slots and not self.interrupts:
            if (next_job := self.queue.take(may_spend=not self.ledger.write_error)) is None:
                return
            self._launch(next_job)

    def _halt_finished_agents(self) -> None:
        for agent, reason in self.early_stopping.finished_agents():
            self._halt([agent], "decided", reason)
        if self.budget and self.budget.exhausted and self.queue.unpaid:
            spent = f"${self.budget.spent:.2f} was spent, and --max-cost is ${self.budget.limit:.2f}."
            self._halt(self.plan.agents, "budget", spent)
        self.ledger.flush()
        if self.ledger.write_error and not self.running:
            self._halt(self.plan.agents, "cancelled", f"Trials cannot be stored: {self.ledger.write_error}.")

    def _halt(self, agents: Iterable[str | None], stop: Stop, reason: str) -> None:
        """Launch no more attempts by these agents. Those under way go on, since they are paid for."""
        if fresh := [agent for agent in agents if agent not in self.queue.halted]:
            self.queue.halted.update(dict.fromkeys(fresh, (stop, reason)))
            if stop != "decided" and self.plan.kind == "run":
                reason += f" To go on: agentcompat run --resume {self.plan.run_id}"
            self._say(reason)

    def _say(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)
            self.progress.notice(notice)

    def _launch(self, job: Job) -> None:
        task, agent, _ = job.slot
        judge, attempt = self.matrix.judges[task], job.attempt
        self.progress.stage(job.slot, "judging" if job.paid else "working")
        if attempt is None or not job.paid:
            self._launch_attempt(job)
            return
        then, work = partial(self._judged, job, attempt), (judge, attempt.patch, attempt.ignored_files)
        if attempt.failure:
            self._submit(then, steps.describe_attempt, *work)
        else:
            # Rubrics tell an agent's empty final message from a patch that came without any.
            message = (attempt.final_message or "") if attempt.environment.launched else attempt.final_message
            self._submit(then, steps.judge_attempt, *work, message, agent is not None, attempt.transcript)

    def _launch_attempt(self, job: Job) -> None:
        task, agent, _ = job.slot
        assignment, evidence = self.matrix.assignments[task, agent], self.ledger.writer.place(*job.slot)
        prices, earlier = self.matrix.contract.settings.prices, job.attempt.usage if job.attempt else None
        cost = TrialCost(prices, assignment.agent.settings.model, earlier, job.retries)
        # Should we be killed, this tells a resumed run that money may have gone.
        self.ledger.note_launch(job.slot, cost.record(self._lost_attempt("The attempt did not finish.")))
        self.ledger.clear(job.slot)
        # A cluster's machines may have one release in different builds, so only their reports are compared.
        first = self.first_attempts.get(agent) if isinstance(self.machines, Threads) else None
        then = partial(self._attempted, job, cost)
        self._submit(then, steps.make_attempt, assignment, evidence, cost, first and first.program_digest)

    def _lost_attempt(self, message: str) -> Attempt:
        return Attempt(environment=Environment(sandbox=self.plan.sandbox)).lost(message)

    def _result_of(self, agent: str | None, future: Future[Attempt]) -> Attempt:
        if error := future.exception():
            return self._lost_attempt(_explained(error)).model_copy(update={"cause": cause_of(error)})
        attempt = future.result()
        if attempt.failure == "INFRA_ERROR":
            return attempt
        if self.interrupts and attempt.failure == "AGENT_ERROR":  # the interrupt may be what it died of
            return attempt.lost(INTERRUPTED)
        if not programs.is_same_program(self.first_attempts.setdefault(agent, attempt), attempt):
            return attempt.lost(programs.CHANGED).model_copy(update={"cause": "not_installed"})
        return attempt

    def _attempted(self, job: Job, cost: TrialCost, future: Future[Attempt]) -> None:
        agent = job.slot.agent
        self.queue.working[agent] -= 1
        this_try = self._result_of(agent, future)
        self._count_cost(agent, cost.priced(this_try))
        stored = cost.record(this_try)
        attempt = job.attempt = stored.attempt
        job.retries = stored.retries
        job.tries += 1
        self.ledger.add_attempt(job)
        if job.paid:
            self.queue.throttles[agent].recover()
            self.queue.add(job)
        elif self.interrupts:
            self._finish(job, not_run(self.plan, job.slot, "cancelled", INTERRUPTED, attempt))
        else:
            self._give_up_or_retry(job, attempt)

    def _give_up_or_retry(self, job: Job, attempt: Attempt) -> None:
        if not self._retried(job, attempt):
            self._finish(job, infra_error(self.plan, job.slot, attempt.cause, attempt.message, attempt))

    def _count_cost(self, agent: str | None, attempt: Attempt) -> None:
        if self.budget and not self.budget.charge(agent, attempt):
            model = attempt.model or "its model"
            self._halt([agent], "budget", f"--max-cost cannot price {agent}; add {model} to `prices`.")

    def _retried(self, job: Job, attempt: Attempt) -> bool:
        """Queue the trial again if waiting may help, and halt agents whose other trials would fail alike."""
        agent, why = job.slot.agent, (attempt.message or "").strip().rstrip(".")
        if attempt.quota_exhausted:
            self._halt(self.plan.agents, "agent_unavailable", f"{agent}'s quota is exhausted: {why}.")
        elif attempt.machine_fault == "full_disk":
            self._halt([agent], "cancelled", f"{agent} is not tried again: {why}.")
        elif attempt.cause in ("auth", "not_installed"):
            self._halt([agent], "agent_unavailable", f"{agent} is not tried again: {why}.")
        elif attempt.cause in ("rate_limit", "provider") and agent not in self.queue.halted:
            throttle = self.queue.throttles[agent]
            delay = throttle.back_off(self.queue.working[agent] + 1, job.tries)
            if delay is not None:
                at_once = int(throttle.limit)
                self.progress.notice(f"{agent}: {why}. Retrying in {delay:.0f} s, {at_once} at a time.")
                self.progress.stage(job.slot, "waiting")
                self.queue.add(job)
                return True
            if throttle.lost_in_a_row >= LOST_TRIALS:
                self._halt([agent], "agent_unavailable", f"{agent}'s provider keeps failing: {why}.")
        return False

    def _judged(self, job: Job, attempt: Attempt, future: Future[Verdict]) -> None:
        error = future.exception()
        # An interrupt can make tests fail, and judging again is free.
        if error or (self.interrupts and not future.result().passed):
            self._failed(job, error)
        elif attempt.machine_fault and not future.result().passed:
            # The agent carried on, but what it left may be the machine's doing. A resumed run tries anew.
            lost = job.attempt = attempt.lost(EXPLANATIONS[attempt.machine_fault])
            self.ledger.add_attempt(job)
            self._give_up_or_retry(job, lost)
        else:
            self._finish(job, judged_trial(self.plan, job.slot, attempt, future.result()))

    def _failed(self, job: Job, error: BaseException | None) -> None:
        """Whatever went wrong with one trial, the others go on."""
        if self.interrupts or error is None:
            self._finish(job, not_run(self.plan, job.slot, "cancelled", INTERRUPTED, job.attempt))
        else:
            trial = infra_error(self.plan, job.slot, cause_of(error), _explained(error), job.attempt)
            self._finish(job, trial.model_copy(update={"fault": fault_of(error)}))

    def _finish(self, job: Job, trial: Trial) -> None:
        origin = {"retries": job.retries, "reused_from": job.reused_from, "agent_digest": job.agent_digest}
        trial = trial.model_copy(update=origin)
        self.ledger.add(trial)
        self.early_stopping.add(trial)
        self.progress.finished(trial)

    def _uncompared(self) -> list[tuple[Trial, Trial]]:
        judged = {slot: trial for slot, trial in self.ledger.trials.items() if trial.checks}
        compared = {(pair.task, pair.candidate, pair.attempt) for pair in self.ledger.behaviour}
        return [
            (baseline, trial)
            for slot, trial in judged.items()
            if self.plan.baseline and trial.role == "candidate" and slot not in compared
            if (baseline := judged.get(slot._replace(agent=self.plan.baseline)))
        ]

    def _compare(self, baseline: Trial, candidate: Trial) -> None:
        if not self.interrupts:
            evidence = self.ledger.writer.place(*candidate.slot) / "behaviour"
            judge = self.matrix.judges[candidate.task]
            self._submit(self._compared, steps.compare, judge, baseline, candidate, evidence)

    def _compared(self, future: Future[Behaviour]) -> None:
        if self.interrupts:
            return
        if error := future.exception() or self.ledger.add_behaviour(future.result()):
            self._say(f"Behaviour was not compared for some trials: {_explained(error)}")


def _explained(error: BaseException) -> str:
    if isinstance(error, AgentcompatError | OSError):
        return str(error)
    return "a bug in agentcompat; please report it\n" + "".join(traceback.format_exception(error, limit=-3))
