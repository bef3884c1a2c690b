import signal
from pathlib import Path
from typing import Annotated

import typer

from agentcompat.common.text import counted, log_safe


def command(
    scenario: Annotated[str, typer.Argument(help="A scenario file, or builtin:NAME.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen; change nothing.")
    ] = False,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Build it in this new folder.")] = None,
    org: Annotated[str | None, typer.Option(help="Create the repository in this organisation.")] = None,
    webhook: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Send its events here, signed with AGENTCOMPAT_WEBHOOK_SECRET."),
    ] = None,
) -> None:
    """Build a scenario's history in a new private GitHub repository, or in a folder.

    GitHub needs GITHUB_TOKEN; GITHUB_API_URL names another server.

    Example: agentcompat seed builtin:failing-import --to /tmp/failing-import
    """
    from agentcompat.api.scenarios import load_scenario, seed

    loaded = load_scenario(scenario)
    # A cancelled CI job must undo a half-made repository, as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        seeded = seed(loaded, to=to, dry_run=dry_run, org=org, webhook=webhook)
    finally:
        signal.signal(signal.SIGTERM, previous)
    commits = counted(len(seeded.shas), "commit")
    if not dry_run:
        heading = f"Seeded {seeded.destination} with {commits} on main:"
    elif to:
        heading = f"Dry run: would create a repository in {seeded.destination}, with {commits} on main:"
    else:
        hook = ", add the webhook" if webhook else ""
        heading = (
            f"Dry run: would create the private repository {seeded.destination}, "
            f"mark it agenteval-managed{hook} and push {commits} to main:"
        )
    rows = [f"{sha}  {commit.subject}" for sha, commit in zip(seeded.shas, loaded.commits, strict=True)]
    print(log_safe("\n".join([heading, *rows, *(f"note: {note}" for note in seeded.notes)])))
