from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption, SandboxChoice, SandboxOption
from agentcompat.common.extras import require_extra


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
    require_extra("`agentcompat webhook`", "webhook", "starlette", "uvicorn")
    from agentcompat.config.load import load_contract
    from agentcompat.servers.listening import log_to_stderr
    from agentcompat.servers.webhook.server import serve_webhook, webhook_secret

    secret = webhook_secret()
    loaded = load_contract(contract)
    log_to_stderr()
    serve_webhook(loaded, secret, host, port, sandbox.value)
    raise typer.Exit(0)
