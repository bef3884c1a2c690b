"""Plan a run: its tasks at their start commits, its agents, and what the two mean together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from agentcompat.agents.instructions import variant_files
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError
from agentcompat.common.text import counted
from agentcompat.config.contract import DEFAULT_CONTRACT, Contract
from agentcompat.config.task import Task
from agentcompat.git.start import Start, capture
from agentcompat.git.task_start import start_of
from agentcompat.judge.judge import Judge
from agentcompat.records.run import Plan, PlannedTask, Selection
from agentcompat.runs.shards import ci_run
from agentcompat.runs.steps import Assignment
from agentcompat.runs.trials import new_plan
from agentcompat.sandbox.command import Sandbox
from agentcompat.stats.power import can_conclude, smallest_detectable_drop, trials_needed


@dataclass(frozen=True)
class Matrix:
    contract: Contract
    plan: Plan
    judges: Mapping[str, Judge]
    assignments: Mapping[tuple[str, str | None], Assignment]
    """By task and agent. A regrade has none."""


def plan_matrix(
    contract: Contract,
    sandbox: Sandbox,
    selection: Selection,
    *,
    commits: Mapping[str, str] | None = None,
    stop_when_decided: bool = False,
    shard: tuple[int, int] | None = None,
) -> Matrix:
    """`commits` pins tasks to their earlier start commits, whatever HEAD is now."""
    _refuse_pointless(contract, stop_when_decided, shard)
    judges = make_judges(contract.tasks, sandbox, commits or {})
    agents = [contract.agents[name] for name in (contract.baseline, *contract.candidates) if name]
    assignments: dict[tuple[str, str | None], Assignment] = {
        (task, agent.name): Assignment(judge, agent, variant_files(agent, judge.task, judge.start))
        for task, judge in judges.items()
        for agent in agents
    }
    plan = new_plan(
        "run",
        project=contract.project_name,
        gate=contract.settings.gate,
        max_increase=contract.settings.max_increase.by_metric(),
        baseline=contract.baseline,
        candidates=contract.candidates,
        tasks=tuple(judges),
        tags=task_tags(judges),
        trials=contract.settings.trials,
        stop_when_decided=stop_when_decided,
        notices=tuple(dict.fromkeys(notice for judge in judges.values() for notice in judge.start.notices)),
        sandbox=sandbox.name,
        selection=selection,
        planned=planned_tasks(judges),
        meaning=_meaning(contract, judges, assignments),
        shard=shard,
        ci_run=ci_run() if shard else None,
    )
    return Matrix(contract, plan, judges, assignments)


def make_judges(tasks: Sequence[Task], sandbox: Sandbox, commits: Mapping[str, str]) -> dict[str, Judge]:
    capture_once = cache(capture)  # tasks that follow the same ref must not see it move between them

    def start(task: Task) -> Start:
        if task.start_patch is None:
            return capture_once(task.repo, commits.get(task.name, task.commit))
        made = start_of(task, capture_once(task.repo, task.commit))
        if commits.get(task.name, made.commit) != made.commit:
            raise ConfigError(
                f"task {task.name!r} no longer starts where it did in that run; "
                "put its `commit` and `start_patch` back, or start a new run"
            )
        return made

    return {task.name: Judge(task, start(task), sandbox) for task in tasks}


def planned_tasks(judges: Mapping[str, Judge]) -> dict[str, PlannedTask]:
    return {
        name: PlannedTask(commit=judge.start.commit, policy=judge.policy) for name, judge in judges.items()
    }


def task_tags(judges: Mapping[str, Judge]) -> dict[str, tuple[str, ...]]:
    return {name: judge.task.tags for name, judge in judges.items() if judge.task.tags}


def sensitivity(plan: Plan) -> str | None:
    """A notice of the smallest drop in pass rate that the matrix can detect."""
    if not (plan.baseline and plan.candidates):
        return None
    size = (len(plan.tasks), plan.trials, len(plan.candidates))
    drop = smallest_detectable_drop(*size, sequential=plan.stop_when_decided)
    if drop is None:
        return "This matrix is too small to detect any drop in pass rate, however large."
    return f"The smallest drop in pass rate that this matrix can detect is about {drop * 100:.0f} points."


def _refuse_pointless(contract: Contract, stop_when_decided: bool, shard: tuple[int, int] | None) -> None:
    where = contract.file.name if contract.file else f"an {DEFAULT_CONTRACT} (`agentcompat init` writes one)"
    if not contract.candidates:
        raise ConfigError(f"there is no candidate to run; give --candidate, or list `candidates` in {where}")
    if not contract.tasks:
        raise ConfigError(f"there is no task to run; list `tasks` in {where}, or give --task builtin:NAME")
    if stop_when_decided and shard:
        raise ConfigError("--stop-when-decided needs to see every trial, which a --shard does not; drop one")
    if contract.settings.gate == "regression":
        _refuse_hopeless(contract, "`gate: regression`", stop_when_decided)
    elif stop_when_decided:
        _refuse_hopeless(contract, "--stop-when-decided", stop_when_decided)


def _refuse_hopeless(contract: Contract, asker: str, sequential: bool) -> None:
    if contract.baseline is None:
        raise ConfigError(
            f"{asker} compares with a baseline, and there is none; give --baseline or `baseline`"
        )
    tasks, trials, candidates = len(contract.tasks), contract.settings.trials, len(contract.candidates)
    if not can_conclude(tasks, trials, candidates, sequential=sequential):
        least, useful = (trials_needed(tasks, drop, candidates, sequential=sequential) for drop in (1.0, 0.3))
        raise ConfigError(
            f"{asker} could never reach a conclusion from {counted(trials, 'trial')} of "
            f"{counted(tasks, 'task')}, even if a candidate failed every time; add tasks, or set "
            f"`trials` to at least {least} ({useful} would detect a drop of 30 points)"
        )


def _meaning(
    contract: Contract, judges: Mapping[str, Judge], assignments: Mapping[tuple[str, str | None], Assignment]
) -> dict[str, str]:
    gate, limits = contract.settings.gate, contract.settings.max_increase.by_metric()
    things: dict[str, object] = {
        "the baseline": contract.baseline,
        "the candidates": sorted(contract.candidates),
        "the list of tasks": sorted(judges),
        "the number of trials": contract.settings.trials,
        "the gate": (gate, limits) if limits else gate,
    }
    for name, judge in judges.items():
        parts: dict[str, object] = {**judge.policy_parts, "prompt": judge.task.prompt}
        parts["`commit` setting"] = judge.task.commit
        things |= {f"task {name}'s {part}": value for part, value in parts.items()}
    for agent in {each.agent.name: each.agent for each in assignments.values()}.values():
        variants = {task: assignments[task, agent.name].files for task in judges}
        things[f"agent {agent.name}'s settings"] = (agent.adapter, agent.settings, variants)
    return {name: digest(value)[:16] for name, value in things.items()}
