from tests.support.agents import rig  # noqa: F401
