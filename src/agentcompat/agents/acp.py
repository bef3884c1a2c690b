"""Any agent that speaks the Agent Client Protocol."""

from importlib.util import find_spec

from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.session import Session
from agentcompat.common.errors import InfraError


class AcpAdapter(Adapter):
    permissions = "every request for permission is granted; its own settings decide web search"

    def prepare(self) -> Launch:
        if find_spec("acp") is None:
            advice = "in your checkout of agentcompat, run: pip install '.[acp]'"
            raise InfraError("not_installed", f"`use: acp` needs the ACP SDK; {advice}")
        return Launch(env=self.settings_as_variables(), reports_progress=True)

    def execute(self, session: Session) -> None:
        from agentcompat.agents.acp_client import converse

        session.run(converse=lambda stdin, stdout: converse(session, stdin, stdout))
