"""Run a command confined."""
