from tests.support.projects import built_projects, judged
from tests.support.toolchains import toolchains

__all__ = ["built_projects", "judged", "toolchains"]
