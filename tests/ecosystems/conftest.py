from tests.support.runners import observe
from tests.support.toolchains import bun, toolchains

__all__ = ["bun", "observe", "toolchains"]
