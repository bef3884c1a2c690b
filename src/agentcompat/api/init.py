"""Write a first contract, and give editors the schemas with which to go on."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentcompat.agents.preflight import check_machine, installed_agents
from agentcompat.authoring.block_yaml import usual_quote
from agentcompat.authoring.first_contract import Draft, contract_text
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.config.agent import BUILT_IN_AGENTS, built_in_agent, is_adapter
from agentcompat.config.contract import DEFAULT_CONTRACT
from agentcompat.config.document import shown
from agentcompat.config.load_task import Kind
from agentcompat.config.references import is_git_url, resolve, resolve_repo
from agentcompat.ecosystems.candidates import candidates_for
from agentcompat.ecosystems.discovery import find_projects
from agentcompat.git.start import Start, capture
from agentcompat.sandbox.choose import choose_sandbox


@dataclass(frozen=True)
class InitResult:
    file: Path
    draft: Draft
    notices: tuple[str, ...]


def init(
    contract: Path | str | None = None,
    *,
    repo: str | None = None,
    baseline: str | None = None,
    candidates: Sequence[str] = (),
    sandbox: str = "auto",
    verify: bool = True,
    notice: Callable[[str], None] = lambda text: None,
) -> InitResult:
    """Write a contract for the repository's HEAD. An existing file is never replaced.

    The agents default to those installed; of several, the first becomes the baseline. With `verify`, ways to
    install and test the project are tried in the sandbox until one is proven, and `notice` hears of each.
    """
    file = resolve(Path.cwd(), str(contract or DEFAULT_CONTRACT))
    if os.path.lexists(file):
        raise ConfigError(f"{shown(file)} already exists; edit it, or name another file with --contract")
    folder = file.parent.resolve()
    source = resolve_repo(Path.cwd(), repo) if repo else str(folder if folder.is_dir() else Path.cwd())
    start = capture(source)
    confinement = choose_sandbox(sandbox)
    in_container = confinement.name == "container"
    baseline, candidates, without_login = _agents(baseline, candidates)
    tasks_folder = _tasks_folder(folder)
    within = _subfolder(start, source)
    projects = find_projects(start.tree, within, on_host=not in_container)
    ways = candidates_for(start.tree, projects)
    draft = Draft(
        name=start.source.rstrip("/").rpartition("/")[2].removesuffix(".git").strip() or "project",
        repo=_repo_as_written(start, folder),
        projects=[each[0] for each in ways],
        in_container=in_container,
        baseline=baseline,
        candidates=candidates,
        without_login=without_login,
        tasks_folder=tasks_folder,
        tasks=len(list(folder.glob(f"{tasks_folder}/*/task.yaml"))),
        quote=usual_quote(start.tree),
    )
    if verify and projects:
        from agentcompat.authoring.proving.search import ContractSearch

        search = ContractSearch(draft=draft, file=file, start=start, sandbox=confinement, notice=notice)
        is_narrowed = all(f"{each.folder}/".startswith(f"{within}/") for each in projects)
        draft = search.best(ways, within if is_narrowed else "")
    written = InitResult(file, draft, start.notices)
    text = contract_text(draft)
    folder.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
    return written


def schema(kind: Kind) -> str:
    """The JSON Schema of a kind of file."""
    from agentcompat.authoring.schemas import schema_text

    return schema_text(kind)


def _agents(baseline: str | None, candidates: Sequence[str]) -> tuple[str | None, list[str], list[str]]:
    """The baseline, the candidates, and the installed agents that are left out for want of a credential."""
    for name in filter(None, [baseline, *candidates]):
        if not is_adapter(name):
            known = ", ".join(BUILT_IN_AGENTS)
            raise ConfigError(
                f"unknown agent {name!r}; use one of {known}, and declare others in the contract"
            )
    if baseline in candidates:
        raise ConfigError(f"{baseline!r} cannot be both --baseline and --candidate; keep one of them")
    if candidates:
        return baseline, list(dict.fromkeys(candidates)), []
    installed = [name for name in installed_agents() if name != baseline]
    usable = list(filter(_has_credential, installed)) or installed
    left_out = [name for name in installed if name not in usable]
    if baseline and not usable:
        raise ConfigError(
            f"no other agent is installed to compare with {baseline}; name one with --candidate"
        )
    if baseline or len(usable) < 2:
        return baseline, usable, left_out
    return usable[0], usable[1:], left_out


def _has_credential(name: str) -> bool:
    try:
        check_machine(built_in_agent(name))
    except (ConfigError, InfraError):
        return False
    return True


def _tasks_folder(folder: Path) -> str:
    """Where to put tasks. Many projects already use `tasks` for something else."""
    tasks = folder / "tasks"
    is_taken = (
        tasks.exists() and (tasks.is_file() or any(tasks.iterdir())) and not any(tasks.glob("*/task.yaml"))
    )
    return "agent-tasks" if is_taken else "tasks"


def _repo_as_written(start: Start, folder: Path) -> str | None:
    if is_git_url(start.source):
        return start.source
    if start.checkout and folder.is_relative_to(start.checkout.resolve()):
        return None
    return os.path.relpath(Path(start.source).resolve(), folder)


def _subfolder(start: Start, source: str) -> str:
    if not start.checkout:
        return ""
    relative = os.path.relpath(Path(source).resolve(), start.checkout.resolve())
    return "" if relative == "." else relative
