from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption, SandboxChoice, SandboxOption

_HOST, _PORT = "127.0.0.1", 8765


def command(
    contract: ContractOption = None,
    tasks: Annotated[
        list[str] | None, typer.Option("--task", help="Offer only this task, by name or path. Repeatable.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(help="Store trials under this name.", show_default="the client's own")
    ] = None,
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP at /mcp, not stdio.")] = False,
    host: Annotated[
        str | None,
        typer.Option(help="Implies --http. Beyond loopback, set AGENTCOMPAT_MCP_TOKEN.", show_default=_HOST),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Implies --http.", show_default=str(_PORT))
    ] = None,
    sandbox: SandboxOption = SandboxChoice.auto,
) -> None:
    """Offer the tasks to an agent over MCP, and judge what it submits.

    Example: agentcompat mcp --contract /path/to/agent-contract.yaml
    """
    from agentcompat.api.serving import serve_mcp
    from agentcompat.config.load import load_contract

    address = None
    if http or host is not None or port is not None:
        address = _HOST if host is None else host, _PORT if port is None else port
    serve_mcp(load_contract(contract, tasks=tasks or ()), address, agent=agent, sandbox=sandbox.value)
    raise typer.Exit(0)
