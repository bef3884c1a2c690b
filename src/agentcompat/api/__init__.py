"""The public Python functions, which the commands call. docs/reference/python-api.md describes them.

Each name is imported on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentcompat.analysis.result import Result, analyse
    from agentcompat.api.checking import check
    from agentcompat.api.running import RunOptions, regrade, run
    from agentcompat.api.scenarios import load_scenario, reset, seed, verify_deterministic
    from agentcompat.api.stored_runs import compare, history, report
    from agentcompat.common.errors import AgentcompatError, ConfigError, ScenarioError
    from agentcompat.config.contract import Contract
    from agentcompat.config.load import load_contract
    from agentcompat.records.run import Run
    from agentcompat.records.trial import Trial

__all__ = [
    "AgentcompatError",
    "ConfigError",
    "Contract",
    "Result",
    "Run",
    "RunOptions",
    "ScenarioError",
    "Trial",
    "analyse",
    "check",
    "compare",
    "history",
    "load_contract",
    "load_scenario",
    "regrade",
    "report",
    "reset",
    "run",
    "seed",
    "verify_deterministic",
]

_HOMES = {
    "analysis.result": ("Result", "analyse"),
    "api.checking": ("check",),
    "api.stored_runs": ("compare", "history", "report"),
    "api.running": ("RunOptions", "regrade", "run"),
    "api.scenarios": ("load_scenario", "reset", "seed", "verify_deterministic"),
    "common.errors": ("AgentcompatError", "ConfigError", "ScenarioError"),
    "config.contract": ("Contract",),
    "config.load": ("load_contract",),
    "records.run": ("Run",),
    "records.trial": ("Trial",),
}

if not TYPE_CHECKING:  # so that a type checker still finds misspelt names

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"agentcompat.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
