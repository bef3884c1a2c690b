from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption
from agentcompat.cli.outputs import Outputs, finish_with, takes_outputs


@takes_outputs()
def command(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN]...",
            help="An id, latest or a folder. Several are merged as shards.",
            show_default="latest",
        ),
    ] = None,
    contract: ContractOption = None,
    every_trial: Annotated[
        bool, typer.Option("--all", help="Show every trial, not examples of each failure.")
    ] = False,
    browse: Annotated[bool, typer.Option("--open", help="Open the HTML report in a browser.")] = False,
    *,
    outputs: Outputs,
) -> None:
    """Show a stored run in detail, and exit with its status.

    Example: agentcompat report latest --html-output report.html
    """
    from agentcompat.api.stored_runs import report

    result = report(*runs or (), contract=contract)
    if browse:
        import webbrowser

        from agentcompat.reports.formats import write_result

        outputs = dict(outputs)
        page = outputs.pop("html", result.run.folder / "report.html")
        write_result("html", result, page)
        if not webbrowser.open(page.as_uri()):
            typer.echo(f"No browser was found. The report is {page.as_uri()}", err=True)
    finish_with(result, outputs, every_trial=every_trial)
