"""Any program as an agent: the prompt on standard input, and exit status 0 when it is done."""

from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.session import Session
from agentcompat.common.errors import PatchError
from agentcompat.common.logs import tail
from agentcompat.common.loose_json import LooseJson
from agentcompat.records.attempt import Usage

REPORT = "agent-report.json"


class CommandAdapter(Adapter):
    permissions = "whatever the command does, inside the sandbox"

    def prepare(self) -> Launch:
        return Launch(env=self.settings_as_variables())

    def execute(self, session: Session) -> None:
        finished = session.run(env={"AGENTCOMPAT_REPORT": str(session.inside_home / REPORT)})
        report = session.home_json(REPORT)
        account = session.account
        account.say(report["final_message"].text or tail(session.stdout))
        account.model, account.version = report["model"].text, report["version"].text
        cost = report["cost_usd"].amount
        account.usage = Usage(
            input_tokens=report["input_tokens"].count,
            cached_input_tokens=report["cached_input_tokens"].count,
            output_tokens=report["output_tokens"].count,
            cost_usd=cost,
            cost_source=None if cost is None else "agent",
        )
        # We cannot see its model, so assume that it answered, unless the program reports an error and shows no
        # work.
        account.model_spoke = not report["error"].text or _shows_work(report, session)
        if report["error"].text:
            account.fail(report["error"].text, report["status"].count)
        account.completed = finished.exit_code == 0


def _shows_work(report: LooseJson, session: Session) -> bool:
    try:
        return bool(report["final_message"] or report["cost_usd"] or session.workspace.collect().files())
    except PatchError:  # too much changed to collect
        return True
