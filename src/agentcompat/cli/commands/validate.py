import sys
from pathlib import Path
from typing import Annotated

import typer

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import log_safe


def command(
    context: typer.Context,
    files: Annotated[
        list[Path], typer.Argument(help="Contracts, tasks, scenarios or rubrics.", metavar="FILE...")
    ],
) -> None:
    """Check files offline, and list every mistake with its line.

    Example: agentcompat validate agent-contract.yaml tasks/*.yaml
    """
    from agentcompat.api.validating import validate

    status = 0
    for file in files:
        try:
            lines = validate(file, scenarios_only=context.find_root().info_name == "agenteval")
            print(log_safe("\n".join(lines)))
        except ConfigError as error:
            print(log_safe(str(error)), file=sys.stderr)
            status = 2
    raise typer.Exit(status)
