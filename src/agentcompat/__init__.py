"""CI for coding agents. The public functions are in `agentcompat.api`."""

__version__ = "0.2.0"
