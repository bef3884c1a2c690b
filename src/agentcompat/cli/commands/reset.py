import sys
from typing import Annotated

import typer

from agentcompat.common.errors import ScenarioError


def command(
    name: Annotated[str, typer.Argument(help="The repository: NAME or OWNER/NAME.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    org: Annotated[str | None, typer.Option(help="The organisation that owns it.")] = None,
) -> None:
    """Delete a repository that `seed` made. Any other is refused.

    Example: agentcompat reset failing-import --yes
    """
    from agentcompat.api.scenarios import reset

    if not yes and not (sys.stdin and sys.stdin.isatty()):
        raise ScenarioError("there is no terminal to ask on, so nothing was deleted; pass --yes to go ahead")
    deleted = reset(name, org=org, confirm=lambda repo: yes or _agreed(repo))
    print(f"Deleted {name}." if deleted else f"{name} does not exist, so there is nothing to delete.")


def _agreed(repo: str) -> bool:
    try:
        return typer.confirm(f"Delete {repo}, with its branches, issues and pull requests?")
    except typer.Abort:
        return False
