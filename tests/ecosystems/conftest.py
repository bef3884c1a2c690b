from tests.support.runners import observe
from tests.support.toolchains import toolchains

__all__ = ["observe", "toolchains"]
