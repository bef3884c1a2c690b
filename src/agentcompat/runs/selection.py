"""Remember how the command line narrowed a contract, for `--resume` and `regrade`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agentcompat.config.contract import Contract
from agentcompat.config.load import BUILT_IN, load_contract, load_task
from agentcompat.config.references import is_git_url
from agentcompat.records.run import Plan, Selection


def remembered(given: Selection, contract: Contract) -> Selection:
    """The selection in a form that is valid from any folder, and after the project has moved."""

    def from_contract(written: str) -> str:
        path = Path(written).expanduser().absolute()
        elsewhere = Path(written).is_absolute() and not path.is_relative_to(contract.folder)
        return written if elsewhere else os.path.relpath(path, contract.folder)

    selection = _with_paths(given, from_contract, tasks_are_paths=contract.file is None)
    if given.tasks and contract.file:
        return selection.model_copy(update={"tasks": tuple(task.name for task in contract.tasks)})
    return selection


def load_selected(file: Path | None, given: Selection) -> Contract:
    return load_contract(file, **dict(given))


def load_to_resume(file: Path | None, given: Selection, plan: Plan) -> Contract:
    return load_selected(file, _recalled(file, given, plan))


def load_to_regrade(file: Path | None, given: Selection, plan: Plan) -> Contract:
    """The contract with every task that the run may have used. Its agents need no longer be declared."""
    selection = _recalled(file, given, plan)
    contract = load_contract(file, repo=selection.repo, tasks=() if file else selection.tasks)
    if file and set(plan.tasks) - {task.name for task in contract.tasks}:
        # `check` takes a task file that the contract does not list.
        paths = (contract.folder / written for written in selection.tasks)
        unlisted = [load_task(path, contract) for path in paths if path.is_file()]
        return replace(contract, tasks=(*unlisted, *contract.tasks))
    return contract


def _recalled(file: Path | None, given: Selection, plan: Plan) -> Selection:
    folder = file.parent if file else Path.cwd()
    stored = _with_paths(plan.selection, lambda written: str(folder / written), tasks_are_paths=file is None)
    return stored.model_copy(update={name: value for name, value in given if value})


def _with_paths(selection: Selection, rewrite: Callable[[str], str], tasks_are_paths: bool) -> Selection:
    repo = rewrite(selection.repo) if selection.repo and not is_git_url(selection.repo) else selection.repo
    tasks = (
        rewrite(task) if tasks_are_paths and not task.startswith(BUILT_IN) else task
        for task in selection.tasks
    )
    return selection.model_copy(update={"repo": repo, "tasks": tuple(tasks)})
