"""Notice when an organisation's managed settings keep Claude Code from working as it normally would.

Rules in the repository or in `args` are part of what is measured, so they are no handicap.
"""

from pathlib import Path

from agentcompat.agents import login
from agentcompat.agents.session import Session
from agentcompat.common.loose_json import LooseJson

_MACHINE_POLICY = Path("/etc/claude-code/managed-settings.json")
_BASIC_TOOLS = ("Bash", "Edit", "Read", "Write")
_EDITING_TOOLS = ("Write", "NotebookEdit")  # a rule for Edit covers these too


def handicap(event: LooseJson, session: Session) -> str | None:
    """The restriction that a `system` event reveals, if any."""
    if event["subtype"].text == "permission_denied" and event["decision_reason_type"].text != "hook":
        tool = event["tool_name"].text
        names = (tool, "Edit") if tool in _EDITING_TOOLS else (tool,)
        return _denial([rule for rule in _rules(session) if rule.partition("(")[0] in names])
    if event["subtype"].text != "init":
        return None
    chosen = "--permission-mode" in " ".join(session.settings.args)
    if event["permissionMode"].text not in ("", "bypassPermissions") and not chosen:
        return (
            "a policy forbids running tools without approval (`disableBypassPermissionsMode`, in the"
            " organisation's or the repository's settings); use a key to which it does not apply"
        )
    offered = [tool.text for tool in event["tools"].children]
    missing = [tool for tool in _BASIC_TOOLS if offered and tool not in offered]
    return _denial([tool for tool in missing if tool in _rules(session)])


def _rules(session: Session) -> list[str]:
    """The policies' rules that deny a tool, or ask for an approval that nobody is there to give."""
    policies = (session.home_json(".claude/remote-settings.json"), login.read_login(_MACHINE_POLICY))
    return [
        rule.text
        for policy in policies
        for kind in ("deny", "ask")
        for rule in policy["permissions"][kind].children
    ]


def _denial(rules: list[str]) -> str | None:
    if not rules:
        return None
    return f"the organisation's policy denies {', '.join(rules)}; use a key to which it does not apply"
