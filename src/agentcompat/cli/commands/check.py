from pathlib import Path
from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption, RepoOption, SandboxChoice, SandboxOption
from agentcompat.cli.outputs import Outputs, finish, takes_outputs


@takes_outputs()
def command(
    contract: ContractOption = None,
    repo: RepoOption = None,
    task: Annotated[
        str | None,
        typer.Option(help="Also judge by this task, by name or path. Its commit is the default base."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="REF", help="Judge the change since its merge base with this.", show_default="HEAD"
        ),
    ] = None,
    head: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Judge the commits up to this one, not the working tree."),
    ] = None,
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge this patch, applied to the base.")
    ] = None,
    editable_tests: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Allow edits to these existing tests. Repeatable."),
    ] = None,
    review_exit_code: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=255,
            help="Exit with this when the only fault is an edit to existing tests.",
        ),
    ] = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    *,
    outputs: Outputs,
) -> None:
    """Judge an existing change: by default, the working tree with its untracked files, against HEAD.

    A contract or task that is committed at the base is read from there, so a change cannot rewrite the rules that
    judge it. With --patch they are read from disk.

    Example: agentcompat check --base origin/main --head HEAD
    """
    from agentcompat.api.checking import check

    run = check(
        contract,
        repo=repo,
        task=task,
        base=base,
        head=head,
        patch=patch,
        editable_tests=editable_tests or (),
        sandbox=sandbox.value,
    )
    try:
        finish(run, outputs)
    except typer.Exit:
        if review_exit_code is not None and run.trials[0].needs_review:
            raise typer.Exit(review_exit_code) from None
        raise
