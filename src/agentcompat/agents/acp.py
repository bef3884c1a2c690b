"""Any agent that speaks the Agent Client Protocol."""

from importlib.util import find_spec

from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter, Launch
from agentcompat.agents.events import Event
from agentcompat.agents.session import Session
from agentcompat.common.errors import InfraError
from agentcompat.records.attempt import Usage


class Acp(Adapter):
    permissions = "every request for permission is granted; its own settings decide web search"

    def prepare(self) -> Launch:
        if find_spec("acp") is None:
            raise InfraError("not_installed", "`use: acp` needs the ACP SDK; pip install 'agentcompat[acp]'")
        return Launch(env=self.settings_as_variables())

    def execute(self, session: Session) -> None:
        from agentcompat.agents.acp_client import converse

        session.run(converse=lambda stdin, stdout: converse(session, stdin, stdout))


def read_update(update: Event, account: Account) -> None:
    """One `session/update`."""
    call_id = update["toolCallId"].text
    match update["sessionUpdate"].text:
        case "agent_message_chunk":
            account.say_more(update["content"]["text"].text)
        case "agent_thought_chunk":
            account.say_more(update["content"]["text"].text, "reasoning")
        case "tool_call":
            arguments = update["rawInput"].fields or {"title": update["title"].text}
            account.call(update["kind"].text or update["title"].text, call_id, arguments)
        case "usage_update":
            read_tokens(update["cumulativeUsage"], account)
            if update["cost"]["currency"].text == "USD" and (cost := update["cost"]["amount"].amount):
                account.usage = account.usage.model_copy(update={"cost_usd": cost, "cost_source": "agent"})
    if update["status"].text in ("completed", "failed"):
        account.result(
            call_id, "\n".join(part["content"]["text"].text for part in update["content"].children)
        )


def read_tokens(counts: Event, account: Account) -> None:
    if counts["inputTokens"].count is not None:
        account.usage = Usage(
            input_tokens=counts["inputTokens"].count,
            cached_input_tokens=counts["cachedReadTokens"].count,
            cache_write_tokens=counts["cachedWriteTokens"].count,
            output_tokens=counts["outputTokens"].count,
            cost_usd=account.usage.cost_usd,
            cost_source=account.usage.cost_source,
        )
