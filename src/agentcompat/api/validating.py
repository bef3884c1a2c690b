"""Check the files that users write, offline."""

from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import counted, listed
from agentcompat.config.contract import DEFAULT_CONTRACT, Contract
from agentcompat.config.document import Document, read_document
from agentcompat.config.load import contract_from, contract_without_file, load_contract
from agentcompat.config.load_task import kind_of, read_task
from agentcompat.config.sources import DISK
from agentcompat.config.task import Task


def validate(path: Path | str, *, scenarios_only: bool = False) -> list[str]:
    """Summarise a contract, task, scenario or rubric. Raises ConfigError with all its mistakes."""
    document = read_document(Path(path).absolute())
    kind = "scenario" if scenarios_only else kind_of(document)
    summarise = {"contract": _contract, "task": _task, "scenario": _scenario, "rubric": _rubric}[kind]
    return [f"{path}: valid {kind}", *(f"  {line}" for line in summarise(document))]


def _contract(document: Document) -> list[str]:
    contract = contract_from(document)
    trials = (
        (len(contract.candidates) + bool(contract.baseline)) * len(contract.tasks) * contract.settings.trials
    )
    lines = {
        "project": contract.project_name,
        "baseline": contract.baseline,
        "candidates": listed(contract.candidates, 12),
        "tasks": listed((task.name for task in contract.tasks), 12)
        or "".join(f"none yet, since nothing matches {glob}" for glob in contract.settings.tasks),
        "matrix": trials and f"{counted(trials, 'trial')}, gate {contract.settings.gate}",
    }
    return [f"{name}: {value}" for name, value in lines.items() if value] + _checks(contract.defaults)


def _task(document: Document) -> list[str]:
    contract = _contract_listing(document.path)
    task = read_task(document, (contract or contract_without_file()).defaults, DISK, alone=contract is None)
    return [f"name: {task.name}", f"prompt: {task.prompt.strip().splitlines()[0][:100]}", *_checks(task)]


def _contract_listing(task_file: Path) -> Contract | None:
    """A task takes its commands from the nearest contract, so it is checked under that one."""
    for folder in task_file.parents:
        if (folder / DEFAULT_CONTRACT).is_file():
            try:
                return load_contract(folder / DEFAULT_CONTRACT, with_tasks=False)
            except ConfigError:
                return None  # the contract's mistakes are not this file's
    return None


def _checks(task: Task) -> list[str]:
    rules = [name for name, value in task.rules.model_dump(exclude_defaults=True).items() if value]
    lines = {
        "build": "; ".join(task.verification.build_command),
        "tests": "; ".join(task.verification.test_command),
        "hidden tests": listed(task.hidden_tests) or "; ".join(task.acceptance_commands),
        "rubric": task.rubric and counted(len(task.rubric.criteria), "criterion", "criteria"),
        "rules": ", ".join(rules),
    }
    return [f"{name}: {value}" for name, value in lines.items() if value]


def _scenario(document: Document) -> list[str]:
    from agentcompat.api.scenarios import describe_scenario
    from agentcompat.config.scenario import Scenario

    return describe_scenario(document.validate(Scenario))


def _rubric(document: Document) -> list[str]:
    from agentcompat.config.rubric import Rubric

    rubric = document.validate(Rubric)
    return [
        f"criteria: {listed((criterion.id for criterion in rubric.criteria), 12)}",
        f"pass mark: {rubric.pass_mark:g}",
    ]
