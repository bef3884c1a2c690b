"""Say what a run would lack on this machine."""

from collections.abc import Generator, Iterator
from contextlib import nullcontext
from pathlib import Path

from agentcompat.agents.preflight import check_machine, installed_agents
from agentcompat.authoring.doctor import Finding, try_agent, try_cache, try_git, try_task
from agentcompat.common.errors import AgentcompatError, ConfigError
from agentcompat.common.text import counted
from agentcompat.config.agent import BUILT_IN_AGENTS, Agent, built_in_agent
from agentcompat.config.contract import DEFAULT_CONTRACT, Contract
from agentcompat.config.document import shown
from agentcompat.config.load import contract_path, load_contract
from agentcompat.config.starter import PYTHON_IMAGE
from agentcompat.config.task import Task
from agentcompat.git.task_start import start_of
from agentcompat.records.run import Selection
from agentcompat.runs.matrix import plan_matrix, sensitivity
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.sandbox.command import Sandbox


def doctor(
    contract: Path | str | None = None, *, repo: str | None = None, sandbox: str = "auto", live: bool = False
) -> Iterator[Finding]:
    """Yield each finding as it is made.

    A failure skips only the checks that depend on it, and only `live` spends tokens.
    """
    basics = [try_git(), try_cache()]
    yield from basics
    loaded = yield from _contract(contract, repo)
    tasks = _telling_tasks(loaded) if loaded else []
    image = next((task.image for task in tasks if task.image), None)
    if live and loaded is None:
        image = PYTHON_IMAGE
    confinement = yield from _sandbox(sandbox, image, has_contract=loaded is not None)
    yield from _agents(loaded, confinement, image)
    if any(finding.status == "fail" for finding in basics):
        return
    if loaded:
        yield from _project(loaded, tasks, confinement)
        yield _matrix(loaded, choose_sandbox(sandbox))
    if live and confinement:
        yield from _live(loaded, tasks[0] if tasks else None, confinement, image)


def _project(loaded: Contract, tasks: list[Task], confinement: Sandbox | None) -> Iterator[Finding]:
    for task in tasks:
        if not (yield from _repository(task)):
            continue
        if confinement is None:
            yield Finding("note", "setup and tests", "not tried without a sandbox")
            break
        from_head = any(each.commit is None and each.repo == task.repo for each in loaded.tasks)
        yield from try_task(task, confinement, may_fail=bool(task.prompt) or from_head)
    if not any(task.verification.test_command or task.acceptance_commands for task in tasks):
        yield Finding("note", "tests", "none is configured; set verification.test_command")


def _live(
    contract: Contract | None, task: Task | None, sandbox: Sandbox, image: str | None
) -> Iterator[Finding]:
    """Try the agents that a run would use, or else all. Those that cannot start have been reported already."""
    from agentcompat.authoring.live_check import empty_task, try_live

    agents = list(contract.agents.values()) if contract else []
    chosen = [
        agent for agent in agents if contract and agent.name in (contract.baseline, *contract.candidates)
    ]
    ready = list(filter(_can_start, chosen or agents or map(built_in_agent, installed_agents())))
    if not ready:
        yield Finding("fail", "live", "no agent is ready to be tried")
        return
    with nullcontext(task) if task else empty_task(image) as place:
        for agent in ready:
            yield try_live(agent, place, sandbox, contract.settings.prices if contract else {})


def _can_start(agent: Agent) -> bool:
    try:
        check_machine(agent)
    except (AgentcompatError, OSError):
        return False
    return True


def _contract(path: Path | str | None, repo: str | None) -> Generator[Finding, None, Contract | None]:
    if (file := contract_path(path)) is None:
        yield Finding(
            "note", "contract", f"there is no {DEFAULT_CONTRACT} here; `agentcompat init` writes one"
        )
        return None
    try:
        loaded = load_contract(file, repo=repo)
    except ConfigError as error:
        yield Finding("fail", "contract", str(error))
        try:
            return load_contract(file, repo=repo, with_tasks=False)
        except ConfigError:
            return None
    yield Finding("ok", "contract", f"{shown(file)} is valid")
    return loaded


def _telling_tasks(contract: Contract) -> list[Task]:
    """One task for each distinct setup and test command. `audit` is the command that tries every task."""
    defaults = contract.defaults
    is_used = not contract.tasks or any(task.repo == defaults.repo for task in contract.tasks)
    has_tests = bool(defaults.verification.test_command) or not contract.tasks
    kinds: dict[object, Task] = {}
    for task in (*([defaults] if is_used and has_tests else []), *contract.tasks):
        commands = task.verification
        kinds.setdefault(
            (task.repo, task.image, task.install, task.setup, commands.build_command, commands.test_command),
            task,
        )
    return list(kinds.values())


def _sandbox(name: str, image: str | None, *, has_contract: bool) -> Generator[Finding, None, Sandbox | None]:
    sandbox = choose_sandbox(name)
    try:
        digest = sandbox.probe(image)
    except AgentcompatError as error:
        awaits_image = isinstance(error, ConfigError) and not has_contract
        yield Finding("note" if awaits_image else "fail", "sandbox", str(error))
        return None
    if sandbox.name == "none":
        yield Finding("note", "sandbox", "none: agents and tests can read and write all your files")
    else:
        yield Finding("ok", "sandbox", f"{sandbox.name} works" + (f", with {digest}" if digest else ""))
    return sandbox


def _agents(contract: Contract | None, sandbox: Sandbox | None, image: str | None) -> Iterator[Finding]:
    if contract and contract.agents:
        for name, agent in contract.agents.items():
            yield try_agent(agent, sandbox, image, needed=name in (contract.baseline, *contract.candidates))
        return
    installed = installed_agents()
    for name in installed:
        yield try_agent(built_in_agent(name), sandbox, image, needed=False)
    if not installed:
        advice = f"`run` needs one of {', '.join(BUILT_IN_AGENTS)} on PATH, or a `command` under `agents`"
        yield Finding("note", "agents", f"none is installed; {advice}")


def _repository(task: Task) -> Generator[Finding, None, bool]:
    try:
        start = start_of(task)
    except AgentcompatError as error:
        yield Finding("fail", "repository", str(error))
        return False
    notices = list(start.notices)
    if start.repository.shallow():
        notices.append("It is a shallow clone; `mine` needs `git fetch --unshallow`.")
    message = " ".join([f"{start.source} at {start.commit[:10]}.", *notices])
    yield Finding("note" if notices else "ok", "repository", message)
    return True


def _matrix(contract: Contract, sandbox: Sandbox) -> Finding:
    if not contract.tasks:
        folder = next(iter(contract.settings.tasks), "tasks").partition("/*")[0]
        return Finding("note", "tasks", f"none yet; `agentcompat mine --out {folder}` makes some")
    if not contract.candidates:
        return Finding("note", "tasks", "no agent is set to them; list `candidates` in the contract")
    try:
        plan = plan_matrix(contract, sandbox, Selection()).plan
    except AgentcompatError as error:
        return Finding("fail", "tasks", str(error))
    trials = counted(len(plan.tasks) * len(plan.agents) * plan.trials, "trial")
    return Finding(
        "ok", "tasks", f"{len(plan.tasks):,}, so a run is {trials}. {sensitivity(plan) or ''}".strip()
    )
