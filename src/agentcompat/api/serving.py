"""Start the webhook receiver or the MCP server. Each needs an extra, so it is imported once that is checked."""

from agentcompat.common.errors import ConfigError
from agentcompat.common.extras import require_extra
from agentcompat.config.contract import Contract


def serve_webhook(contract: Contract, host: str, port: int, *, sandbox: str = "auto") -> None:
    """Judge the commits that a forge's events bring, until the process is told to stop."""
    require_extra("`agentcompat webhook`", "webhook", "starlette", "uvicorn")
    from agentcompat.servers.listening import log_to_stderr
    from agentcompat.servers.webhook.server import receive_events, webhook_secret

    secret = webhook_secret()
    log_to_stderr()
    receive_events(contract, secret, host, port, sandbox)


def serve_mcp(
    contract: Contract,
    address: tuple[str, int] | None = None,
    *,
    agent: str | None = None,
    sandbox: str = "auto",
) -> None:
    """Offer the contract's tasks: over HTTP at a host and port, or else on standard input and output."""
    require_extra("`agentcompat mcp`", "mcp", "mcp")
    from agentcompat.servers.listening import log_to_stderr
    from agentcompat.servers.mcp.attempts import Attempts
    from agentcompat.servers.mcp.server import serve_http, serve_stdio

    if not contract.tasks:
        raise ConfigError(
            f"{contract.file} has no tasks to offer; list some under `tasks`"
            if contract.file
            else f"there is no contract in {contract.folder}; give --contract, or --task 'builtin:*'"
        )
    log_to_stderr()
    with Attempts(contract, sandbox) as attempts:
        if address:
            serve_http(attempts, agent, *address)
        else:
            serve_stdio(attempts, agent)
