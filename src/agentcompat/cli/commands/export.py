from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from agentcompat.cli.conversions import NoVerifyOption, refuse_unused, show_conversions
from agentcompat.cli.options import ContractOption, JobsOption, RepoOption, SandboxChoice, SandboxOption
from agentcompat.common.errors import ConfigError
from agentcompat.common.text import log_safe


class ExportFormat(StrEnum):
    predictions = "predictions"
    harbor = "harbor"
    atif = "atif"


def command(
    form: Annotated[ExportFormat, typer.Argument(metavar="FORMAT", help="predictions, harbor or atif.")],
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="A folder; for predictions, also a .jsonl or .json.")
    ],
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="For predictions and atif.", show_default="latest")
    ] = None,
    contract: ContractOption = None,
    agent: Annotated[str | None, typer.Option(help="Only this agent's trials.")] = None,
    attempt: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only this attempt at each task.")
    ] = None,
    task: Annotated[list[str] | None, typer.Option(help="For harbor: only this task. Repeatable.")] = None,
    repo: RepoOption = None,
    no_verify: NoVerifyOption = False,
    jobs: JobsOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
) -> None:
    """Write a run's patches as SWE-bench predictions, its transcripts as ATIF, or tasks as Harbor folders.

    Example: agentcompat export predictions latest --out predictions.jsonl
    """
    from agentcompat.api import exporting
    from agentcompat.config.load import load_contract
    from agentcompat.runs.store import store_beside

    if form is ExportFormat.harbor:
        refuse_unused("harbor", agent=agent, attempt=attempt)
        if run:
            raise ConfigError("harbor exports tasks, not a run; choose them with --task")
        loaded = load_contract(contract, repo=repo, tasks=task or ())
        conversions = exporting.export_harbor(
            loaded, out, verify=not no_verify, sandbox=sandbox.value, jobs=jobs
        )
        raise typer.Exit(show_conversions(conversions, out))
    chose_sandbox = sandbox is not SandboxChoice.auto
    refuse_unused(form.value, task=task, repo=repo, no_verify=no_verify, jobs=jobs, sandbox=chose_sandbox)
    export = exporting.export_atif if form is ExportFormat.atif else exporting.export_predictions
    for path in export(store_beside(contract).open(run or "latest"), out, agent=agent, attempt=attempt):
        print(log_safe(f"Wrote {path}"))
