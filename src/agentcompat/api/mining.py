"""Make tasks from a repository's history, and test tasks themselves."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agentcompat.analysis.result import Result
from agentcompat.authoring.audit.suite import audit_tasks
from agentcompat.authoring.generating.generator import GenerationResult, Generator
from agentcompat.authoring.mining.dates import read_date
from agentcompat.authoring.mining.history import History
from agentcompat.authoring.mining.linked import open_lookup
from agentcompat.authoring.mining.miner import Miner, MiningResult
from agentcompat.authoring.mining.writer import PromptWriter
from agentcompat.common.errors import ConfigError
from agentcompat.config.contract import DEFAULT_CONTRACT, Contract
from agentcompat.config.globs import option_globs
from agentcompat.config.load_task import repository_holding
from agentcompat.config.references import resolve_repo
from agentcompat.git.start import capture
from agentcompat.records.trial import Trial
from agentcompat.runs.machines import open_machines
from agentcompat.runs.signals import interruptible
from agentcompat.sandbox.choose import choose_sandbox

Notice = Callable[[str], None]


def mine(
    contract: Contract,
    out: Path,
    *,
    since: str | None = None,
    until: str | None = None,
    most: int | None = None,
    paths: Sequence[str] = (),
    branches: Sequence[str] = (),
    writer: str | None = None,
    max_cost: float | None = None,
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    notice: Notice = lambda _: None,
) -> MiningResult:
    """Write a task under `out` for each change that proves to be one. Tasks that are there already are kept."""
    defaults = contract.defaults
    _require_tests(contract)
    earliest = None if since is None else read_date("--since", since)
    latest = None if until is None else read_date("--until", until, end=True)
    if earliest and latest and latest < earliest:
        raise ConfigError(f"--until {until} is before --since {since}; swap them")
    globs = option_globs("--path", paths)
    if max_cost is not None and writer is None:
        raise ConfigError("--max-cost limits what --writer spends; give --writer AGENT, or leave it out")
    prompt_writer = None if writer is None else PromptWriter(contract, writer, max_cost, notice)
    tips = [capture(defaults.repo, ref) for ref in branches or ["HEAD"]]
    repository = tips[0].repository
    if repository.shallow():
        notice("This is a shallow clone; `git fetch --unshallow` would give more history to mine.")
    out.mkdir(parents=True, exist_ok=True)
    confinement = choose_sandbox(sandbox)
    with (
        interruptible(),
        open_lookup(repository, notice) as lookup,
        open_machines(confinement, _jobs(jobs, scheduler), scheduler) as machines,
    ):
        return Miner(
            defaults=replace(defaults, withheld=()),
            tip=tips[0],
            history=History(repository, [tip.commit for tip in tips], earliest, latest),
            out=out.absolute(),
            globs=globs,
            most=most,
            other_repo=_other_repo(contract),
            sandbox=confinement,
            machines=machines,
            lookup=lookup,
            writer=prompt_writer,
            notice=notice,
        ).mine()


def generate(
    contract: Contract,
    out: Path,
    wanted: int,
    *,
    paths: Sequence[str] = (),
    branch: str | None = None,
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    notice: Notice = lambda _: None,
) -> GenerationResult:
    """Write tasks under `out` that ask for functions' bodies back, until it holds `wanted` of them."""
    _require_tests(contract)
    globs = option_globs("--path", paths)
    base = capture(contract.defaults.repo, branch)
    for remark in base.notices:
        notice(remark)
    confinement = choose_sandbox(sandbox)
    with interruptible(), open_machines(confinement, _jobs(jobs, scheduler), scheduler) as machines:
        return Generator(
            defaults=replace(contract.defaults, withheld=()),
            base=base,
            out=out.absolute(),
            globs=globs,
            wanted=wanted,
            other_repo=_other_repo(contract),
            sandbox=confinement,
            machines=machines,
            notice=notice,
        ).generate()


def audit(
    contract: Contract,
    *,
    repeats: int = 3,
    weak_tests: bool = True,
    sandbox: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    finished: Callable[[Trial], None] = lambda _: None,
) -> Result:
    """One trial for each task: its solution's checks, `audit` and `weak_tests`. The status is 1 for a bad task."""
    if not contract.tasks:
        raise ConfigError("there is no task to audit; list `tasks` in the contract, or give --task FILE")
    confinement = choose_sandbox(sandbox)
    with interruptible(), open_machines(confinement, _jobs(jobs, scheduler), scheduler) as machines:
        return audit_tasks(
            contract, confinement, machines, repeats=repeats, weak_tests=weak_tests, finished=finished
        )


def _jobs(jobs: int | None, scheduler: str | None) -> int | None:
    """Tests keep a core busy, unlike agents, and more at once would make slow ones time out."""
    return jobs if jobs is not None or scheduler else min(8, os.cpu_count() or 1)


def _require_tests(contract: Contract) -> None:
    if not contract.defaults.verification.test_command:
        advice = (
            "set verification.test_command"
            if contract.file
            else f"`agentcompat init` writes {DEFAULT_CONTRACT}"
        )
        raise ConfigError(f"mining needs a contract that says how to run the tests; {advice}")


def _other_repo(contract: Contract) -> str | None:
    """The repository that --repo names, or None if it is the contract's own."""
    written = contract.settings.repo
    own = resolve_repo(contract.folder, written) if written else str(repository_holding(contract.folder))
    return None if contract.defaults.repo == own else contract.defaults.repo
