"""Read stored runs. A run is named by its id, by "latest", or by its folder."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.analysis.result import Result, analyse
from agentcompat.analysis.two_runs import compare_runs
from agentcompat.common.errors import ConfigError
from agentcompat.config.contract import STORE_FOLDER
from agentcompat.runs.store import PLAN_FILE, store_beside

if TYPE_CHECKING:
    from agentcompat.analysis.history import RunHistory


def report(*runs: str | Path, contract: Path | None = None) -> Result:
    """The result of one run: by default the latest. Several names are the shards of one."""
    store = store_beside(contract)
    return analyse(store.open_merged(runs) if len(runs) > 1 else store.open(*runs))


def compare(
    first: str | Path,
    second: str | Path,
    *,
    contract: Path | None = None,
    baseline: str | None = None,
    candidate: str | None = None,
) -> Result:
    """Whether the second run's agents did worse than the first's."""
    store = store_beside(contract)
    return compare_runs(store.open(first), store.open(second), baseline, candidate)


def history(
    others: Iterable[Path] = (),
    *,
    contract: Path | None = None,
    agents: Collection[str] = (),
    last: int | None = None,
    rebuild: bool = False,
) -> "RunHistory":
    """The history of the contract's runs and of those in `others`. `last` keeps only each agent's newest points."""
    from agentcompat.analysis.history import read_history

    folders = [folder for other in others for folder in _runs_in(other)]
    return read_history(store_beside(contract), folders, agents=agents, last=last, rebuild=rebuild)


def _runs_in(place: Path) -> list[Path]:
    """`place` is a run's folder, a folder of those, a store, or a project."""
    for pattern in (".", "runs/*", f"{STORE_FOLDER}/runs/*", "*"):
        if plans := sorted(place.resolve().glob(f"{pattern}/{PLAN_FILE}")):
            return [plan.parent for plan in plans]
    raise ConfigError(f"{place} holds no runs; give a run's folder, or a copy of {STORE_FOLDER}")
