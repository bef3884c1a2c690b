"""The optional parts of an installation."""

from importlib.util import find_spec

from agentcompat.common.errors import ConfigError


def require_extra(feature: str, extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ConfigError(
            f"{feature} needs the `{extra}` extra ({missing[0]} is not installed); in your checkout of "
            f"agentcompat, run: pip install '.[{extra}]' (with uv: uv tool install --force '.[{extra}]')"
        )
