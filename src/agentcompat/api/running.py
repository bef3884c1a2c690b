"""Run agents on tasks, resume a run, foresee what one would take, and judge stored patches again."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from agentcompat.common.text import listed
from agentcompat.config.contract import STORE_FOLDER, Contract
from agentcompat.config.load import contract_path
from agentcompat.records.run import Run, Selection
from agentcompat.records.trial import Slot, Trial
from agentcompat.runs import reuse, selection, steps
from agentcompat.runs.budget import Budget, open_budget
from agentcompat.runs.dispatch import Dispatcher
from agentcompat.runs.forecast import Forecast, estimate
from agentcompat.runs.ledger import Ledger
from agentcompat.runs.machines import DEFAULT_JOBS, Machines, map_in_order, open_machines
from agentcompat.runs.matrix import Matrix, plan_matrix, sensitivity
from agentcompat.runs.progress import Progress
from agentcompat.runs.resume import load_progress, new_job, replan
from agentcompat.runs.shards import parse_shard
from agentcompat.runs.signals import interruptible
from agentcompat.runs.store import RunWriter, Store, read_plan, require_writable
from agentcompat.runs.trial_queue import Job
from agentcompat.runs.trials import slots
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.sandbox.command import Sandbox


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Each is the `run` option of the same name."""

    sandbox: str = "auto"
    jobs: int | None = None
    scheduler: str | None = None
    resume: str | Path | None = None
    max_cost: float | None = None
    stop_when_decided: bool = False
    reuse_baseline: str | Path | None = None
    shard: str | None = None
    selection: Selection = field(default_factory=Selection)
    """How the contract was narrowed, for a later `--resume` to do the same."""


def load_for_run(path: Path | None, options: RunOptions) -> Contract:
    """The contract narrowed by `options.selection`; for a resumed run, also as it was at first."""
    file = contract_path(path)
    if options.resume is None:
        return selection.load_selected(file, options.selection)
    plan = read_plan(_store_beside(file).find(options.resume, "run"))
    return selection.load_to_resume(file, options.selection, plan)


def load_for_regrade(path: Path | None, stored: str | Path, repo: str | None = None) -> Contract:
    file = contract_path(path)
    return selection.load_to_regrade(file, Selection(repo=repo), read_plan(_store_beside(file).find(stored)))


def run(contract: Contract, options: RunOptions | None = None, progress: Progress | None = None) -> Run:
    """Run the contract's matrix and store it.

    Whatever would stop every trial is raised before anything is spent. After that a run is always
    returned, also on Ctrl-C or SIGTERM, with the trials that it did not reach as NOT_RUN.
    """
    options, progress = options or RunOptions(), progress or Progress()
    with interruptible(), ExitStack() as stack:
        sandbox = choose_sandbox(options.sandbox)
        if options.resume is None:
            require_writable(contract.store)  # now, since a setup can take minutes
        work = _work(contract, options, sandbox, stack)
        for notice in work.notices:
            progress.notice(notice)
        machines = stack.enter_context(open_machines(sandbox, options.jobs, options.scheduler))
        _preflight(work.matrix, work.jobs, work.unpaid, machines, progress)
        ledger = work.ledger or Ledger(Store(contract.store).create(work.matrix.plan))
        if work.ledger is None:
            stack.enter_context(ledger.writer.locked())
        if work.baseline_run:
            reuse.reuse_baseline(work.reusable, work.baseline_run, work.jobs, ledger)
        return Dispatcher(work.matrix, machines, ledger, progress, work.budget).run(work.jobs)


def forecast(contract: Contract, options: RunOptions | None = None) -> Forecast:
    """What `run` would launch. No agent, sandbox or setup is started, and nothing is stored."""
    options = options or RunOptions()
    with interruptible(), ExitStack() as stack:
        work = _work(contract, options, choose_sandbox(options.sandbox), stack)
        estimates = estimate(Store(contract.store), work.unpaid)
    return Forecast(work.matrix.plan, estimates, options.jobs or DEFAULT_JOBS, tuple(work.notices))


def regrade(
    contract: Contract,
    stored: str | Path = "latest",
    *,
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Run:
    """Judge a stored run's patches under this contract, each at its own start commit, as a new run."""
    store, confinement = Store(contract.store), choose_sandbox(sandbox)
    with interruptible(), open_machines(confinement, jobs, scheduler) as machines:
        source = store.open(stored)
        matrix = reuse.plan_regrade(source, contract, confinement)
        list(map_in_order(machines, steps.check_judge, ((judge, False) for judge in matrix.judges.values())))
        ledger = Ledger(store.create(matrix.plan))
        to_do = reuse.regrade_jobs(matrix, source, ledger)
        return Dispatcher(matrix, machines, ledger, progress or Progress(), None).run(to_do)


@dataclass
class _Work:
    """What a run has to do, worked out without spending or storing anything."""

    matrix: Matrix
    jobs: list[Job]
    ledger: Ledger | None = None
    """Set only for a resumed run."""
    notices: list[str] = field(default_factory=list)
    baseline_run: Run | None = None
    reusable: dict[Slot, Trial] = field(default_factory=dict)
    budget: Budget | None = None

    @property
    def unpaid(self) -> list[Job]:
        return [job for job in self.jobs if not job.paid and job.slot not in self.reusable]


def _work(contract: Contract, options: RunOptions, sandbox: Sandbox, stack: ExitStack) -> _Work:
    store, shard = Store(contract.store), parse_shard(options.shard) if options.shard is not None else None
    if options.resume is None:
        chosen = selection.remembered(options.selection, contract)
        matrix = plan_matrix(
            contract, sandbox, chosen, stop_when_decided=options.stop_when_decided, shard=shard
        )
        work = _Work(
            matrix, [new_job(matrix, slot) for slot in slots(matrix.plan)], None, [*matrix.plan.notices]
        )
    else:
        folder = store.find(options.resume, "run")
        writer = RunWriter(folder, read_plan(folder))
        stack.enter_context(writer.locked())
        matrix = replan(writer.plan, contract, sandbox, options.stop_when_decided, shard)
        ledger, jobs = load_progress(matrix, writer)
        work = _Work(
            matrix, jobs, ledger, [f"Resuming {writer.plan.run_id}, with {len(ledger.trials):,} done."]
        )
    if options.reuse_baseline is not None:
        work.baseline_run = store.open(options.reuse_baseline)
        work.reusable = reuse.reusable_baseline(matrix, work.baseline_run, work.jobs)
        work.notices.append(reuse.reuse_notice(work.reusable, work.baseline_run))
        notices = (*matrix.plan.notices, work.notices[-1])
        work.matrix = replace(matrix, plan=matrix.plan.model_copy(update={"notices": notices}))
    if options.max_cost is not None:
        agents = [contract.agents[name] for name in {job.slot.agent or "" for job in work.unpaid}]
        work.budget = open_budget(options.max_cost, agents, contract.settings.prices)
    work.notices += filter(None, [sensitivity(matrix.plan)])
    return work


def _preflight(
    matrix: Matrix, jobs: Sequence[Job], unpaid: Sequence[Job], machines: Machines, progress: Progress
) -> None:
    """Check the agents, then the tasks: a missing key shows at once, while a setup can take minutes."""
    cells = dict.fromkeys((job.slot.task, job.slot.agent) for job in unpaid)
    machines.on_each(steps.check_agents, [matrix.assignments[cell] for cell in cells])
    tasks = dict.fromkeys(job.slot.task for job in jobs)
    found = map_in_order(machines, steps.check_judge, ((matrix.judges[task], True) for task in tasks))
    for task, to_fix in zip(tasks, found, strict=True):
        if to_fix:
            progress.notice(
                f"Task {task} has no hidden tests and no solution, so it is to fix all that fails now: "
                f"{listed(to_fix, 10)}. List any that it need not fix under `known_failures`."
            )


def _store_beside(file: Path | None) -> Store:
    return Store((file.parent if file else Path.cwd()) / STORE_FOLDER)
