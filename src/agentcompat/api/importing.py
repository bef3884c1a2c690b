"""Bring in SWE-bench instances as tasks, and its predictions as a run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from agentcompat.authoring.exchange.instances import Converted, Importer
from agentcompat.authoring.exchange.predictions import by_slot, import_jobs, plan_import
from agentcompat.authoring.exchange.swe_bench import Instance, Prediction, Row, Rows, read_rows
from agentcompat.common.errors import ConfigError
from agentcompat.common.text import listed
from agentcompat.config.load import load_contract
from agentcompat.records.run import Run, Selection
from agentcompat.runs import steps
from agentcompat.runs.dispatch import Dispatcher
from agentcompat.runs.ledger import Ledger
from agentcompat.runs.machines import map_in_order, open_machines
from agentcompat.runs.progress import Progress
from agentcompat.runs.selection import remembered
from agentcompat.runs.signals import interruptible
from agentcompat.runs.store import Store
from agentcompat.sandbox.choose import choose_sandbox

__all__ = ["import_instances", "import_predictions", "read_rows"]

Chosen = TypeVar("Chosen", bound=Row)


def import_instances(
    rows: Rows,
    out: Path,
    contract: Path | str | None = None,
    *,
    repo: str | None = None,
    only: Sequence[str] = (),
    verify: bool = True,
    sandbox: str = "auto",
    jobs: int | None = None,
) -> Iterator[Converted]:
    """Write each instance as `out/<instance_id>/task.yaml`, and yield what became of it.

    Existing folders are kept.
    """
    instances = _chosen(rows.validated(Instance), only)
    if twice := [
        name for name, count in Counter(each.instance_id for each in instances).items() if count > 1
    ]:
        raise ConfigError(f"{rows.file} has more than one instance named {listed(twice)}; keep one of each")
    defaults, confinement = (
        load_contract(contract, repo=repo, with_tasks=False).defaults,
        choose_sandbox(sandbox),
    )
    importer = Importer(
        defaults=defaults, repo=repo and defaults.repo, out=out, sandbox=confinement, verify=verify
    )
    with interruptible(), open_machines(confinement, jobs) as machines:
        yield from map_in_order(machines, importer.convert, ((instance,) for instance in instances))


def import_predictions(
    rows: Rows,
    contract: Path | str | None = None,
    *,
    repo: str | None = None,
    only: Sequence[str] = (),
    tasks: Sequence[str] = (),
    baseline: str | None = None,
    sandbox: str = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Judge each prediction by the task named after its instance, and store them as one run with an agent for
    each model.
    """
    predictions = by_slot(_chosen(rows.validated(Prediction), only))
    loaded, confinement = load_contract(contract, repo=repo, tasks=tasks), choose_sandbox(sandbox)
    selection = remembered(Selection(repo=repo, tasks=tuple(tasks)), loaded)
    with interruptible(), open_machines(confinement, jobs) as machines:
        matrix = plan_import(list(predictions), loaded, confinement, baseline, selection)
        list(map_in_order(machines, steps.check_judge, ((judge, False) for judge in matrix.judges.values())))
        ledger = Ledger(Store(loaded.store).create(matrix.plan))
        to_do = import_jobs(matrix, predictions, ledger)
        return Dispatcher(matrix, machines, ledger, progress or Progress(), None).run(to_do)


def _chosen(rows: list[Chosen], only: Sequence[str]) -> list[Chosen]:
    if absent := sorted(set(only) - {row.instance_id for row in rows}):
        raise ConfigError(f"--instance: the file has no {listed(absent)}; check the id")
    return [row for row in rows if not only or row.instance_id in only]
