from tests.support.agents import harness  # noqa: F401
from tests.support.default_hosts import default_hosts, private_authority  # noqa: F401
