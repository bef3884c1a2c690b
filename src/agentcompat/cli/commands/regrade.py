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


@takes_outputs()
def command(
    run: Annotated[str, typer.Argument(metavar="RUN", help="An id, latest, or a run's folder.")],
    contract: ContractOption = None,
    repo: RepoOption = None,
    jobs: JobsOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    scheduler: SchedulerOption = None,
    *,
    outputs: Outputs,
) -> None:
    """Judge a run's stored patches under today's contract and prices, as a new run, with no agent.

    Example: agentcompat regrade latest --contract stricter.yaml
    """
    from agentcompat.api import running
    from agentcompat.cli.progress import showing_progress

    loaded = running.load_for_regrade(contract, run, repo)
    with showing_progress() as progress:
        regraded = running.regrade(
            loaded, run, sandbox=sandbox.value, jobs=jobs, scheduler=scheduler, progress=progress
        )
    finish(regraded, outputs)
