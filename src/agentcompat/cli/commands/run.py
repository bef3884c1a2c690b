from typing import Annotated

import typer

from agentcompat.cli.options import (
    ContractOption,
    JobsOption,
    RepoOption,
    SandboxChoice,
    SandboxOption,
    SchedulerOption,
)
from agentcompat.cli.outputs import Outputs, finish, takes_outputs
from agentcompat.common.errors import ConfigError


@takes_outputs()
def command(
    contract: ContractOption = None,
    repo: RepoOption = None,
    baseline: Annotated[str | None, typer.Option(metavar="AGENT", help="The agent to compare with.")] = None,
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="AGENT", help="Run only this candidate. Repeatable.")
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(
            "--task",
            metavar="TASK",
            help="Run only this task: a name, path, `builtin:NAME` or `tag:NAME`. Repeatable.",
        ),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=100_000, help="Attempts by each agent at each task.")
    ] = None,
    jobs: JobsOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    scheduler: SchedulerOption = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Run only part I of N.")] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="RUN", help="Finish this run: do the trials that it lacks.")
    ] = None,
    reuse_baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="Take an unchanged baseline's attempts from this run.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Launch no trial once the run has cost this much.")
    ] = None,
    stop_when_decided: Annotated[
        bool,
        typer.Option(
            "--stop-when-decided", help="Stop a candidate once it is better or worse beyond chance."
        ),
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Only show the trials, their likely time and cost, and what they can detect."
        ),
    ] = False,
    *,
    outputs: Outputs,
) -> None:
    """Run agents on tasks, and judge each patch by the contract.

    Example: agentcompat run --baseline codex --candidate claude --trials 5 --max-cost 20
    """
    from agentcompat.api import running
    from agentcompat.cli.progress import showing_progress
    from agentcompat.records.run import Selection

    if dry_run and outputs:
        raise ConfigError(f"--dry-run gives no verdict to write; leave out --{next(iter(outputs))}-output")
    options = running.RunOptions(
        selection=Selection(
            repo=repo,
            tasks=tuple(task or ()),
            baseline=baseline,
            candidates=tuple(candidate or ()),
            trials=trials,
        ),
        sandbox=sandbox.value,
        jobs=jobs,
        scheduler=scheduler,
        shard=shard,
        resume=resume,
        reuse_baseline=reuse_baseline,
        max_cost=max_cost,
        stop_when_decided=stop_when_decided,
    )
    loaded = running.load_for_run(contract, options)
    if dry_run:
        from agentcompat.reports.forecast import print_forecast

        print_forecast(running.forecast(loaded, options))
        raise typer.Exit(0)
    with showing_progress() as progress:
        run = running.run(loaded, options, progress)
    finish(run, outputs)
