from tests.support.projects import built_projects, judged
from tests.support.toolchains import bun, toolchains

__all__ = ["built_projects", "bun", "judged", "toolchains"]
