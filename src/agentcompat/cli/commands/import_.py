from pathlib import Path
from typing import Annotated

import typer

from agentcompat.cli.conversions import NoVerifyOption, refuse_unused, show_conversions
from agentcompat.cli.options import ContractOption, JobsOption, RepoOption, SandboxChoice, SandboxOption
from agentcompat.cli.outputs import Outputs, finish, takes_outputs
from agentcompat.common.errors import ConfigError


@takes_outputs()
def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="SWE-bench instances or predictions: JSON or JSON Lines.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where instances' task folders go.")] = None,
    contract: ContractOption = None,
    repo: RepoOption = None,
    instance: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this one. Repeatable.")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(help="Judge predictions by these tasks: a name, file or folder.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model to compare the others with.")
    ] = None,
    no_verify: NoVerifyOption = False,
    jobs: JobsOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    *,
    outputs: Outputs,
) -> None:
    """Make tasks from SWE-bench instances, or judge SWE-bench predictions as a run.

    The file's keys tell which it holds.

    Example: agentcompat import instances.jsonl --out tasks
    """
    from agentcompat.api.importing import import_instances, import_predictions, read_rows
    from agentcompat.cli.progress import showing_progress

    rows, only = read_rows(file), instance or ()
    if rows.are_predictions:
        refuse_unused("predictions", out=out, no_verify=no_verify)
        with showing_progress() as progress:
            run = import_predictions(
                rows,
                contract,
                repo=repo,
                only=only,
                tasks=task or (),
                baseline=baseline,
                sandbox=sandbox.value,
                jobs=jobs,
                progress=progress,
            )
        finish(run, outputs)
    refuse_unused("instances", task=task, baseline=baseline, **{f"{name}_output": True for name in outputs})
    if out is None:
        raise ConfigError("instances become task folders; say where with --out, such as --out tasks")
    conversions = import_instances(
        rows, out, contract, repo=repo, only=only, verify=not no_verify, sandbox=sandbox.value, jobs=jobs
    )
    raise typer.Exit(show_conversions(conversions, out))
