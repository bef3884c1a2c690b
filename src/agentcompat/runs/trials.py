"""Put trials together from attempts and verdicts, and runs from trials."""

import secrets
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agentcompat import __version__
from agentcompat.activity.trials import with_activity
from agentcompat.common.errors import Cause, ConfigError, NoVerdictError
from agentcompat.common.text import listed
from agentcompat.records.attempt import Attempt, Environment, Work
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.run import Kind, Plan, Run
from agentcompat.records.trial import Slot, Stop, Trial
from agentcompat.records.verdict import Fault, Verdict
from agentcompat.stats.sequential import trial_order

_MASKED = "An agent wrote a secret into its patch, which was stored and judged with [masked] in its place:"


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def new_plan(kind: Kind, run_id: str | None = None, **fields: Any) -> Plan:
    now = datetime.now(UTC)
    run_id = run_id or new_run_id()
    return Plan(run_id=run_id, kind=kind, started_at=now, agentcompat_version=__version__, **fields)


def slots(plan: Plan) -> Iterator[Slot]:
    """The planned trials in starting order: round by round, with the agents taking turns to go first."""
    agents = plan.agents
    part, parts = plan.shard or (1, 1)
    positions = {task: position for position, task in enumerate(plan.planned)}
    for cell, (task, attempt) in enumerate(trial_order(plan.planned, plan.trials)):
        for turn in range(len(agents)):
            # A baseline's trial shares a shard, and so a machine, with those that it is compared with.
            unit = cell if plan.baseline else cell * len(agents) + turn
            if unit % parts == part - 1:
                yield Slot(task, agents[(attempt - 1 + positions[task] + turn) % len(agents)], attempt)


def judged_trial(plan: Plan, slot: Slot, attempt: Attempt, verdict: Verdict) -> Trial:
    outcome = attempt.failure or ("PASS" if verdict.passed else "CONTRACT_FAIL")
    return _trial(plan, slot, attempt, **dict(verdict), outcome=outcome)


def not_run(plan: Plan, slot: Slot, stopped: Stop, message: str, attempt: Attempt | None = None) -> Trial:
    return _unjudged(plan, slot, attempt, outcome="NOT_RUN", stopped=stopped, cause=None, message=message)


def infra_error(
    plan: Plan, slot: Slot, cause: Cause | None, message: str | None, attempt: Attempt | None
) -> Trial:
    return _unjudged(plan, slot, attempt, outcome="INFRA_ERROR", cause=cause, message=message)


def fault_of(error: BaseException) -> Fault:
    """Whose fault it is that a patch could not be judged."""
    if isinstance(error, NoVerdictError):
        return error.fault
    return "task" if isinstance(error, ConfigError) else "machine"


def assemble(folder: Path, plan: Plan, trials: Iterable[Trial], behaviour: Iterable[Behaviour]) -> Run:
    """A run with exactly one trial in each planned slot, by task, agent and attempt."""
    by_slot = {trial.slot: trial for trial in trials}
    for slot in slots(plan):
        if slot not in by_slot:
            by_slot[slot] = not_run(plan, slot, "cancelled", "The run has not reached this trial.")
    tasks = {task: position for position, task in enumerate(plan.tasks)}
    agents: dict[str | None, int] = {agent: position for position, agent in enumerate(plan.agents)}

    def order(task: str, agent: str | None, attempt: int) -> tuple[int, str, int, str, int]:
        return tasks.get(task, 0), task, agents.get(agent, 0), agent or "", attempt

    return Run(
        folder,
        _with_masking_notice(plan, by_slot.values()),
        tuple(sorted(by_slot.values(), key=lambda trial: order(*trial.slot))),
        tuple(sorted(behaviour, key=lambda pair: order(pair.task, pair.candidate, pair.attempt))),
    )


def _with_masking_notice(plan: Plan, trials: Iterable[Trial]) -> Plan:
    # An earlier masking notice may cover only one shard.
    others = [notice for notice in plan.notices if not notice.startswith(_MASKED)]
    masked = sorted({f"{path} ({trial.agent})" for trial in trials for path in trial.masked_files})
    return plan.model_copy(update={"notices": (*others, f"{_MASKED} {listed(masked)}.")}) if masked else plan


def attempt_of(trial: Trial) -> Attempt:
    """The attempt that a trial was made from."""
    crashed = trial.outcome in ("AGENT_ERROR", "TIMEOUT")
    ending = {"failure": trial.outcome} if crashed else {"cause": None, "message": None}
    return Attempt(**_work(trial) | ending, ignored_files=trial.ignored_files)


def _unjudged(plan: Plan, slot: Slot, attempt: Attempt | None, **fields: Any) -> Trial:
    """A trial with no verdict. It keeps the attempt, so that its cost is still recorded."""
    attempt = attempt or Attempt(environment=Environment(sandbox=plan.sandbox))
    known = dict(plan.planned[slot.task]) | {"ignored_files": attempt.ignored_files}
    return _trial(plan, slot, attempt, **known | fields)


def _work(record: Work) -> dict[str, Any]:
    return {name: getattr(record, name) for name in Work.model_fields}


def _trial(plan: Plan, slot: Slot, work: Work, **fields: Any) -> Trial:
    place = slot._asdict() | {"role": plan.role(slot.agent), "finished_at": datetime.now(UTC)}
    return with_activity(Trial(**_work(work) | place | fields))
