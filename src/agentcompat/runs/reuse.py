"""Attempts that an earlier run paid for, judged in a new one: `regrade` and `--reuse-baseline`."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import counted, listed
from agentcompat.config.contract import Contract
from agentcompat.config.task import Task
from agentcompat.records.attempt import Attempt
from agentcompat.records.run import Run
from agentcompat.records.trial import Slot, StoredAttempt, Trial
from agentcompat.runs.ledger import Ledger
from agentcompat.runs.matrix import Matrix, make_judges, planned_tasks, task_tags
from agentcompat.runs.pricing import priced
from agentcompat.runs.store import ATTEMPT_FILE, RunWriter, read_if_sound
from agentcompat.runs.trial_queue import Job
from agentcompat.runs.trials import attempt_of, infra_error, new_plan, not_run
from agentcompat.sandbox.command import Sandbox


def plan_regrade(source: Run, contract: Contract, sandbox: Sandbox) -> Matrix:
    earlier = source.plan
    commits = {trial.task: trial.commit for trial in source.trials}
    if mixed := {trial.task for trial in source.trials if trial.commit != commits[trial.task]}:
        raise ConfigError(
            f"the trials of {listed(mixed)} start from several commits; regrade their runs apart"
        )
    judges = make_judges(_tasks(source, contract), sandbox, commits)
    kept = ("project", "baseline", "candidates", "trials", "stop_when_decided", "selection")
    plan = new_plan(
        "regrade",
        **{name: getattr(earlier, name) for name in kept},
        gate=contract.settings.gate,
        max_increase=contract.settings.max_increase.by_metric(),
        tasks=tuple(judges),
        tags=task_tags(judges),
        notices=(f"The patches are those of run {earlier.run_id}. No agent was run.",),
        sandbox=sandbox.name,
        planned=planned_tasks(judges),
        regrade_of=earlier.run_id,
    )
    return Matrix(contract, plan, judges, {})


def regrade_jobs(matrix: Matrix, source: Run, ledger: Ledger) -> list[Job]:
    """A job for each stored patch. Trials that left nothing to judge go straight into the ledger."""
    jobs = []
    for trial in source.trials:
        job = Job(trial.slot, trial.agent_digest)
        if attempt := _paid_attempt(source, trial):
            _adopt(job, priced(attempt, matrix.contract.settings.prices), trial, source, ledger)
            jobs.append(job)
        elif trial.outcome == "INFRA_ERROR":
            ledger.add(infra_error(matrix.plan, trial.slot, trial.cause, trial.message, None))
        else:
            reason = trial.message or "No patch was stored."
            ledger.add(not_run(matrix.plan, trial.slot, trial.stopped or "cancelled", reason))
    return jobs


def reusable_baseline(matrix: Matrix, source: Run, jobs: Iterable[Job]) -> dict[Slot, Trial]:
    """The earlier trials to reuse. Each keeps its number, so none is picked for its outcome."""
    baseline, name = matrix.plan.baseline, source.plan.run_id
    if baseline is None:
        raise ConfigError("--reuse-baseline needs a baseline; give --baseline, or `baseline` in the contract")
    earlier = [
        trial
        for trial in source.trials
        if trial.agent == baseline and trial.task in matrix.judges and trial.valid
    ]
    if not earlier:
        raise ConfigError(f"--reuse-baseline: run {name} has no valid trial by {baseline} of these tasks")
    unchanged = {trial.slot: trial for trial in earlier if not _changed(matrix, trial)}
    if not unchanged:
        raise ConfigError(
            f"--reuse-baseline: {_changed(matrix, earlier[0])} has changed since run {name}, "
            "so its trials are not this baseline's; leave the option out"
        )
    return {job.slot: unchanged[job.slot] for job in jobs if job.slot in unchanged and not job.paid}


def reuse_baseline(reusable: Mapping[Slot, Trial], source: Run, jobs: Iterable[Job], ledger: Ledger) -> None:
    """Adopt the earlier attempts. Their patches are judged again, so that one policy holds for the whole run."""
    for job in jobs:
        if trial := reusable.get(job.slot):
            ledger.clear(job.slot)
            _adopt(job, attempt_of(trial), trial, source, ledger)
            ledger.add_attempt(job)


def reuse_notice(reusable: Mapping[Slot, Trial], source: Run) -> str:
    return f"Reused {counted(len(reusable), 'attempt')} by the baseline from run {source.plan.run_id}."


def _changed(matrix: Matrix, trial: Trial) -> str | None:
    if trial.commit != matrix.plan.planned[trial.task].commit:
        return f"the start commit of {trial.task}"
    if trial.agent_digest != matrix.assignments[trial.task, trial.agent].digest:
        return f"{trial.agent}'s configuration or the prompt"
    program = matrix.assignments[trial.task, trial.agent].program_digest
    if program and program != trial.program_digest:
        return f"{trial.agent}'s program"
    return None


def _tasks(source: Run, contract: Contract) -> list[Task]:
    available = {task.name: task for task in (contract.defaults, *contract.tasks)}
    names = dict.fromkeys((*source.plan.tasks, *(trial.task for trial in source.trials)))
    if missing := [name for name in names if name not in available]:
        raise ConfigError(
            f"run {source.plan.run_id} has trials of {listed(missing)}, and the contract has no task of that "
            "name; list it under `tasks`, or name the right contract with --contract"
        )
    return [available[name] for name in names]


def _paid_attempt(source: Run, trial: Trial) -> Attempt | None:
    if trial.outcome in ("AGENT_ERROR", "TIMEOUT"):
        return attempt_of(trial)
    if trial.patch and (trial.valid or not trial.environment.launched):
        return attempt_of(trial)
    place = trial.patch.parent if trial.patch else RunWriter(source.folder, source.plan).place(*trial.slot)
    stored = read_if_sound(StoredAttempt, place / ATTEMPT_FILE)
    return stored.attempt if stored and stored.attempt.failure != "INFRA_ERROR" else None


def _adopt(job: Job, attempt: Attempt, trial: Trial, source: Run, ledger: Ledger) -> None:
    """Copy the attempt's evidence, so that the new run stands alone."""
    folder = ledger.writer.evidence(*job.slot)

    def copied(file: Path | None) -> Path | None:
        if file and file.is_file():
            shutil.copyfile(file, folder / file.name)
        return file and folder / file.name

    execution = attempt.execution and attempt.execution.model_copy(
        update={"stdout": copied(attempt.execution.stdout), "stderr": copied(attempt.execution.stderr)}
    )
    files = {"patch": copied(attempt.patch), "transcript": copied(attempt.transcript), "execution": execution}
    job.attempt = attempt.model_copy(update=files)
    job.retries, job.reused_from = trial.retries, trial.reused_from or source.plan.run_id
