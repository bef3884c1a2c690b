import typer

from agentcompat import __version__


def command(context: typer.Context) -> None:
    """Show the version.

    Example: agentcompat version
    """
    print(f"{context.find_root().info_name} {__version__}")
