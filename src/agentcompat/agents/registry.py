"""From an agent's settings to its adapter."""

from importlib import import_module

from agentcompat.agents.adapter import Adapter
from agentcompat.common.errors import ConfigError
from agentcompat.config.agent import BUILT_IN_AGENTS, ENTRY_POINT_GROUP, Agent


def adapter_class(name: str) -> type[Adapter]:
    if name in (*BUILT_IN_AGENTS, "acp", "command"):
        module = import_module(f"agentcompat.agents.{name}")
        built_in: type[Adapter] = getattr(module, f"{name.capitalize()}Adapter")
        return built_in
    from importlib.metadata import entry_points

    try:
        plugin = entry_points(group=ENTRY_POINT_GROUP)[name].load()
    except (KeyError, ImportError, AttributeError) as error:
        raise ConfigError(
            f"the agent plug-in {name!r} cannot be loaded ({error}); install it again"
        ) from error
    if not (isinstance(plugin, type) and issubclass(plugin, Adapter)):
        raise ConfigError(f"the agent plug-in {name!r} must name a subclass of {Adapter.__module__}.Adapter")
    return plugin


def adapter_for(agent: Agent) -> Adapter:
    return adapter_class(agent.adapter)(agent)
