"""From a contract file and the command line's choices to a contract that can be run."""

import fnmatch
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from agentcompat.common.errors import ConfigError, Problem
from agentcompat.common.text import listed
from agentcompat.config.agent import BUILT_IN_AGENTS, Agent, AgentSettings, built_in_agent, is_adapter
from agentcompat.config.contract import DEFAULT_CONTRACT, Baseline, Contract, ContractFile
from agentcompat.config.document import Document, nearest, read_document, shown
from agentcompat.config.load_task import commands_lacking, read_task, repository_holding, with_visible_rules
from agentcompat.config.references import References, is_git_url, resolve, resolve_repo
from agentcompat.config.skills import load_skills
from agentcompat.config.sources import DISK, FileReader
from agentcompat.config.task import Task

BUILT_IN = "builtin:"
TAG = "tag:"


def load_contract(
    path: Path | str | None = None,
    *,
    repo: str | None = None,
    tasks: Sequence[str] = (),
    baseline: str | None = None,
    candidates: Sequence[str] = (),
    trials: int | None = None,
    files: FileReader = DISK,
    with_tasks: bool = True,
) -> Contract:
    """Load a contract with its agents and tasks, narrowed to those named.

    With no path, agent-contract.yaml is used where it exists; otherwise built-in agents and task files
    are enough. Raises ConfigError with every mistake that was found.
    """
    file = contract_path(path, files)
    if file is None:
        contract = contract_without_file(repo, tasks, [*filter(None, [baseline]), *candidates], files)
    else:
        contract = contract_from(read_document(file, files), repo, files, with_tasks)
        contract = replace(contract, tasks=_chosen_tasks(contract, tasks, files))
    return _narrowed(contract, baseline, candidates, trials)


def load_task(path: Path | str, contract: Contract, files: FileReader = DISK) -> Task:
    """A task under a contract's defaults and rules, whether or not the contract lists it."""
    document = read_document(resolve(Path.cwd(), str(path)), files)
    task = read_task(document, contract.defaults, files, alone=contract.file is None)
    task = replace(task, withheld=_withheld([task, contract.defaults]))
    return with_visible_rules(task) if contract.settings.show_rules else task


def contract_path(path: Path | str | None, files: FileReader = DISK) -> Path | None:
    if path is not None:
        return Path(os.path.abspath(path))  # noqa: PTH100 (a link's own folder is what paths start from)
    return next(iter(files.find(Path.cwd(), DEFAULT_CONTRACT)), None)


def task_files(folder: Path, written: str, files: FileReader = DISK) -> list[Path]:
    """The files that a path, a glob, a folder of tasks or a builtin: name stands for."""
    if written.startswith(BUILT_IN):
        from agentcompat.config.starter import starter_files

        starter = starter_files()
        return [starter[name] for name in fnmatch.filter(sorted(starter), written.removeprefix(BUILT_IN))]
    import glob

    path = resolve(folder, written)
    found = (
        files.find(path.parent, glob.escape(path.name))
        or files.find(folder, written.replace("\\", "/"))
        or files.find(path, "task.yaml")
        or files.find(path, "*/task.yaml")
    )
    return [resolve(folder, str(file)) for file in found]


def contract_from(
    document: Document, repo: str | None = None, files: FileReader = DISK, with_tasks: bool = True
) -> Contract:
    settings = document.salvage(ContractFile)
    if settings is None:
        raise ConfigError(document.sorted_problems())
    sound = not document.problems
    references = References(document, files)
    defaults = _defaults(settings, _repo(repo) or references.repo(settings.repo), references.folder)
    agents = _agents(settings, references)
    tasks, task_problems = _listed_tasks(settings, defaults, references) if with_tasks else ([], [])
    if sound and not settings.tasks:
        for location, message in commands_lacking(defaults):
            document.note(location, message)
    # If the contract has mistakes, its dropped sections could make valid tasks look wrong.
    if problems := document.sorted_problems() + (task_problems if sound else []):
        raise ConfigError(problems)
    if settings.show_rules:
        tasks = [with_visible_rules(task) for task in tasks]
    return _assembled(document.path, references.folder, settings, agents, tasks, defaults)


def contract_without_file(
    repo: str | None = None, written: Sequence[str] = (), names: Sequence[str] = (), files: FileReader = DISK
) -> Contract:
    folder, settings = Path.cwd(), ContractFile()
    for name in names:
        if not is_adapter(name):
            raise ConfigError(f"{_unknown_agent(name, ())} (there is no {DEFAULT_CONTRACT} here)")
    agents = {name: built_in_agent(name) for name in names}
    defaults = _defaults(settings, _repo(repo), folder)
    paths = []
    for entry in written:
        if not (found := task_files(folder, entry, files)):
            raise ConfigError(f"--task {entry}: {_no_task_file(entry)}")
        paths += found
    tasks, problems = _read_tasks(paths, defaults, files, alone=True)
    if problems:
        raise ConfigError(problems)
    return _assembled(None, folder, settings, agents, tasks, defaults)


def _assembled(
    file: Path | None,
    folder: Path,
    settings: ContractFile,
    agents: dict[str, Agent],
    tasks: list[Task],
    defaults: Task,
) -> Contract:
    # One task's hidden tests may answer another, and tasks that hide the same files share a prepared tree.
    withheld = _withheld(tasks)
    return Contract(
        file=file,
        folder=folder,
        settings=settings,
        agents=agents,
        tasks=tuple(replace(task, withheld=withheld) for task in tasks),
        defaults=replace(defaults, withheld=withheld),
    )


def _withheld(tasks: Iterable[Task]) -> tuple[Path, ...]:
    return tuple(sorted({path for task in tasks for path in task.withheld}))


def _repo(written: str | None) -> str | None:
    if written is None:
        return None
    repo = resolve_repo(Path.cwd(), written)
    if not is_git_url(repo) and not Path(repo).exists():
        raise ConfigError(f"--repo {written}: does not exist; name a folder, a git URL or a scenario file")
    return repo


def _defaults(settings: ContractFile, repo: str | None, folder: Path) -> Task:
    return Task(
        name="check",
        repo=repo or str(repository_holding(folder)),
        install=settings.install,
        setup=settings.setup,
        setup_pass_env=settings.setup_pass_env,
        setup_allow_hosts=settings.setup_allow_hosts,
        services=settings.services,
        image=settings.image,
        limits=settings.limits,
        verification=settings.verification,
        editable_tests=settings.editable_tests,
        rules=settings.rules,
    )


def _agents(settings: ContractFile, references: References) -> dict[str, Agent]:
    agents = {}
    for name, declared in settings.agents.items():
        adapter = declared.use or ("command" if declared.command else name)
        if not (declared.use or declared.command or is_adapter(name)):
            references.note(["agents", name], "needs `use` (such as `use: codex`) or a `command`")
        files = references.files(["agents", name, "files"], declared.files)
        skills = load_skills(["agents", name, "skills"], declared.skills, references)
        agents[name] = Agent(
            name=name,
            adapter=adapter,
            settings=declared,
            folder=references.folder,
            files=files,
            skills=skills,
        )
    written = references.document.data.get("agents")
    declared_names = written if isinstance(written, dict) else {}  # those with mistakes too
    roles: list[tuple[tuple[str | int, ...], str]] = []
    if settings.baseline:
        roles.append((("baseline", "agent"), settings.baseline.agent))
    roles += [(("candidates", index), name) for index, name in enumerate(settings.candidates)]
    seen = set()
    for location, name in roles:
        if name in seen:
            references.note(location, f"{name!r} is listed twice; declare a second name under `agents`")
        elif name not in declared_names and not is_adapter(name):
            references.note(location, _unknown_agent(name, declared_names))
        seen.add(name)
        agents.setdefault(
            name, Agent(name=name, adapter=name, settings=AgentSettings(), folder=references.folder)
        )
    return agents


def _unknown_agent(name: str, declared: Iterable[str]) -> str:
    known = [*declared, *BUILT_IN_AGENTS]
    hint = f"did you mean {near!r}?" if (near := nearest(name, known)) else f"use {listed(known, 12)},"
    return f"unknown agent {name!r}; {hint} or declare it under `agents`"


def _no_task_file(written: str) -> str:
    if written.startswith(BUILT_IN):
        from agentcompat.config.starter import starter_files

        return f"no such built-in task; use builtin:* or one of {', '.join(sorted(starter_files()))}"
    return f"no task file matches {written!r}; check the path"


def _listed_tasks(
    settings: ContractFile, defaults: Task, references: References
) -> tuple[list[Task], list[Problem]]:
    paths = []
    for index, written in enumerate(settings.tasks):
        found = task_files(references.folder, written, references.sources)
        # `init` lists the folder that `mine` is yet to fill, and `run` says so if there is nothing to run.
        awaited = settings.tasks == (written,) and "*" in written and not written.startswith(BUILT_IN)
        if not found and not awaited:
            references.note(["tasks", index], _no_task_file(written))
        paths += [path for path in found if path != references.document.path]
    return _read_tasks(paths, defaults, references.sources, alone=False)


def _read_tasks(
    paths: Iterable[Path], defaults: Task, files: FileReader, alone: bool
) -> tuple[list[Task], list[Problem]]:
    tasks: dict[str, Task] = {}
    failed: dict[Path, tuple[Problem, ...]] = {}
    for path in dict.fromkeys(paths):
        try:
            document = read_document(path, files)
            task = read_task(document, defaults, files, alone=alone)
        except ConfigError as error:
            failed[path] = error.problems
            continue
        if first := tasks.get(task.name):
            message = f"{task.name!r} is also the name in {shown(first.file or path)}; rename one of them"
            failed[path] = (document.problem(["name"], message),)
        tasks.setdefault(task.name, task)
    # A glob such as tasks/*.yaml also matches the rubrics that those tasks name.
    named = _withheld(tasks.values())
    problems = [problem for path, found in failed.items() if path not in named for problem in found]
    return list(tasks.values()), problems


def _chosen_tasks(contract: Contract, wanted: Sequence[str], files: FileReader) -> tuple[Task, ...]:
    chosen: set[str] = set()
    for written in wanted:
        if not (found := matching_tasks(contract, written, files)):
            if written.startswith(TAG):
                tags = listed(sorted({tag for task in contract.tasks for tag in task.tags}), 12) or "none"
                raise ConfigError(
                    f"--task {written}: no task has that tag (they have {tags}); add it to `tags`"
                )
            known = listed((task.name for task in contract.tasks), 12) or "none"
            raise ConfigError(
                f"--task {written}: the contract lists no such task (it has {known}); add it to `tasks`"
            )
        chosen.update(task.name for task in found)
    return tuple(task for task in contract.tasks if not wanted or task.name in chosen)


def matching_tasks(contract: Contract, written: str, files: FileReader = DISK) -> list[Task]:
    """The contract's tasks that a name, a path or a glob stands for, or that `tag:NAME` does."""
    if named := [task for task in contract.tasks if task.name == written]:
        return named
    if written.startswith(TAG):
        return [task for task in contract.tasks if written.removeprefix(TAG) in task.tags]
    paths = {
        path.resolve() for at in (Path.cwd(), contract.folder) for path in task_files(at, written, files)
    }
    return [task for task in contract.tasks if task.file and task.file.resolve() in paths]


def _narrowed(
    contract: Contract, baseline: str | None, candidates: Sequence[str], trials: int | None
) -> Contract:
    for name in [*filter(None, [baseline]), *candidates]:
        if name not in contract.agents:
            known = listed(contract.agents, 12) or "none"
            raise ConfigError(
                f"the contract declares no agent {name!r} (it has {known}); add it to `candidates`"
            )
    if baseline in candidates:
        raise ConfigError(f"{baseline!r} cannot be both --baseline and --candidate; keep one of them")
    if trials is not None and trials < 1:
        raise ConfigError("--trials must be at least 1")
    if baseline is None and contract.baseline not in candidates:
        baseline = contract.baseline
    chosen = {
        "baseline": Baseline(agent=baseline) if baseline else None,
        "candidates": tuple(
            name for name in dict.fromkeys(candidates or contract.candidates) if name != baseline
        ),
        "trials": trials or contract.settings.trials,
    }
    return replace(contract, settings=contract.settings.model_copy(update=chosen))
