from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption, SandboxChoice, SandboxOption


def command(
    contract: ContractOption = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")] = 8080,
    sandbox: SandboxOption = SandboxChoice.auto,
) -> None:
    """Receive a forge's events at POST /webhook, and judge the commits that they bring.

    Needs AGENTCOMPAT_WEBHOOK_SECRET and, to judge, GITHUB_TOKEN.

    Example: agentcompat webhook --port 8080
    """
    from agentcompat.api.serving import serve_webhook
    from agentcompat.config.load import load_contract

    serve_webhook(load_contract(contract), host, port, sandbox=sandbox.value)
    raise typer.Exit(0)
