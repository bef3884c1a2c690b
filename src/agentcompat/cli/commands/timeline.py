from pathlib import Path
from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption


def command(
    contract: ContractOption = None,
    actors: Annotated[
        list[str] | None, typer.Option("--actor", metavar="LOGIN", help="Only this login. Repeatable.")
    ] = None,
    repo: Annotated[str | None, typer.Option(help="Only this repository: OWNER/NAME or NAME.")] = None,
    json_output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the events here.")
    ] = None,
) -> None:
    """Show the pushes, pull requests, comments and reviews that `webhook` received, by actor.

    Example: agentcompat timeline --actor 'some-agent[bot]'
    """
    from agentcompat.api.timeline import timeline
    from agentcompat.reports.timeline import print_timeline, timeline_json

    entries = timeline(contract, actors=actors or (), repo=repo)
    if json_output:
        json_output.parent.mkdir(parents=True, exist_ok=True)
        json_output.write_text(timeline_json(entries))
    print_timeline(entries)
    raise typer.Exit(0)
