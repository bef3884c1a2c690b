"""`--resume`: which trials of a stored run are done, and which remain."""

from dataclasses import replace

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import listed
from agentcompat.config.contract import Contract
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.run import Plan
from agentcompat.records.trial import Slot, StoredAttempt, Trial
from agentcompat.runs.ledger import Ledger
from agentcompat.runs.matrix import Matrix, plan_matrix
from agentcompat.runs.shards import differences
from agentcompat.runs.store import ATTEMPT_FILE, BEHAVIOUR_FILE, TRIAL_FILE, RunWriter, read_if_sound
from agentcompat.runs.trial_queue import Job
from agentcompat.runs.trials import slots
from agentcompat.sandbox.command import Sandbox


def replan(
    plan: Plan, contract: Contract, sandbox: Sandbox, stop_when_decided: bool, shard: tuple[int, int] | None
) -> Matrix:
    """The stored plan, at its own start commits, provided that the contract still means the same."""
    if plan.kind != "run":
        raise ConfigError(
            f"{plan.run_id} is a {plan.kind}, which cannot be resumed; `regrade` judges it again"
        )
    if (shard and shard != plan.shard) or (stop_when_decided and not plan.stop_when_decided):
        raise ConfigError("--resume keeps the run's own --shard and --stop-when-decided; leave them out")
    commits = {name: task.commit for name, task in plan.planned.items()}
    matrix = plan_matrix(contract, sandbox, plan.selection, commits=commits)
    if changed := differences(plan.meaning, matrix.plan.meaning):
        raise ConfigError(
            f"cannot resume {plan.run_id}, because the contract's meaning has changed: {listed(changed)}. "
            "Undo that, start a new run, or judge the stored patches under it with `agentcompat regrade`"
        )
    return replace(matrix, plan=plan)


def load_progress(matrix: Matrix, writer: RunWriter) -> tuple[Ledger, list[Job]]:
    """The finished trials, and a job for each that is missing, NOT_RUN or an INFRA_ERROR."""
    ledger, jobs = Ledger(writer), []
    for slot in slots(matrix.plan):
        place = writer.place(*slot)
        trial = read_if_sound(Trial, place / TRIAL_FILE)
        if trial and trial.valid:
            ledger.hold(trial)
            if behaviour := read_if_sound(Behaviour, place / BEHAVIOUR_FILE):
                ledger.behaviour.append(behaviour)
        else:
            jobs.append(new_job(matrix, slot, read_if_sound(StoredAttempt, place / ATTEMPT_FILE)))
    return ledger, jobs


def new_job(matrix: Matrix, slot: Slot, stored: StoredAttempt | None = None) -> Job:
    return Job(slot, matrix.assignments[slot.task, slot.agent].digest, **dict(stored or {}))
