"""The sandbox that `--sandbox` names."""

import sys

from agentcompat.common.errors import ConfigError
from agentcompat.sandbox.command import Sandbox


def choose_sandbox(name: str) -> Sandbox:
    """Cheap: nothing is started until `probe` or `run`. `auto` never means `none`."""
    if name == "auto":
        name = "bubblewrap" if sys.platform == "linux" else "container"
    if name == "bubblewrap":
        from agentcompat.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap()
    if name == "container":
        from agentcompat.sandbox.containers.sandbox import Container

        return Container()
    if name == "none":
        from agentcompat.sandbox.unconfined import Unconfined

        return Unconfined()
    raise ConfigError(f"There is no sandbox named {name!r}; use auto, bubblewrap, container or none.")
