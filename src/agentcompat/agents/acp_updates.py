"""Read the Agent Client Protocol's `session/update` notifications. Kiro prints these too."""

from agentcompat.agents.account import Account
from agentcompat.common.loose_json import LooseJson
from agentcompat.records.attempt import Usage


class AcpUpdateReader:
    def __init__(self) -> None:
        self._announced: dict[str, str] = {}

    def read(self, update: LooseJson, account: Account) -> None:
        match update["sessionUpdate"].text:
            case "agent_message_chunk":
                account.say_more(update["content"]["text"].text)
            case "agent_thought_chunk":
                account.say_more(update["content"]["text"].text, "reasoning")
            case "tool_call" | "tool_call_update":
                self._read_call(update, account)
            case "usage_update":
                account.usage = _usage(update, account.usage)

    def _read_call(self, update: LooseJson, account: Account) -> None:
        call_id, status = update["toolCallId"].text, update["status"].text
        if update["sessionUpdate"].text == "tool_call":
            account.progress()
            self._announced[call_id] = update["kind"].text or "other"
        # A pending call may not have its arguments yet.
        if status not in ("", "pending") and (tool := self._announced.pop(call_id, None)):
            account.call(tool, call_id, update["rawInput"].fields or {"title": update["title"].text})
        if status in ("completed", "failed"):
            parts = update["content"].children
            # A command that exits with an error may still be "completed".
            failed = True if status == "failed" else None
            account.result(call_id, "\n".join(part["content"]["text"].text for part in parts), failed)


def _usage(update: LooseJson, before: Usage) -> Usage:
    # Some agents put counts in their reply to the prompt instead, but those may cover only the last request.
    counts, cost = update["cumulativeUsage"], update["cost"]
    dollars = (cost["amount"].amount or None) if cost["currency"].text == "USD" else None
    reported = {
        "input_tokens": counts["inputTokens"].count,
        "cached_input_tokens": counts["cachedReadTokens"].count,
        "cache_write_tokens": counts["cachedWriteTokens"].count,
        "output_tokens": counts["outputTokens"].count,
        "cost_usd": dollars,
        "cost_source": dollars and "agent",
    }
    return before.model_copy(update={name: value for name, value in reported.items() if value is not None})
