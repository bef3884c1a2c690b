from pathlib import Path
from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption
from agentcompat.cli.outputs import Outputs, takes_outputs
from agentcompat.reports.formats import HISTORY_FORMATS, write_history

_LISTED = 15


@takes_outputs(HISTORY_FORMATS)
def command(
    others: Annotated[
        list[Path] | None, typer.Argument(metavar="[FOLDER]...", help="More runs, kept elsewhere.")
    ] = None,
    contract: ContractOption = None,
    agents: Annotated[
        list[str] | None, typer.Option("--agent", metavar="AGENT", help="Only this agent. Repeatable.")
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="List this many runs of each agent.",
            show_default=f"{_LISTED}; in files, all",
        ),
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Read every stored trial again, as after editing one.")
    ] = False,
    *,
    outputs: Outputs,
) -> None:
    """Show each agent's trend over the stored runs, and where it got worse. A drop does not change the exit status.

    Example: agentcompat history --agent codex
    """
    from agentcompat.api.stored_runs import history
    from agentcompat.reports.terminal_history import print_history

    wanted = last or (None if outputs else _LISTED)
    found = history(others or (), contract=contract, agents=agents or (), last=wanted, rebuild=rebuild)
    for name, path in outputs.items():
        write_history(name, found, path)
    print_history(found, last or _LISTED)
