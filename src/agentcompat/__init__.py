"""CI for coding agents. The public functions are in `agentcompat.api`."""

__version__ = "0.1.0"
