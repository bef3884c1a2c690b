"""Every CLI's tool calls in one vocabulary."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from agentcompat.activity.actions import Action, actions_of, edits, paths_in_patch
from agentcompat.common.shell import ShellCommand, parse_shell
from agentcompat.common.text import without_colours
from agentcompat.records.attempt import Step

# In lower case. Those of the Agent Client Protocol are its kinds of tool: read, search, edit, execute and so on.
_SHELL_TOOLS = {"bash", "execute", "run_shell_command", "shell"}
_READ_TOOLS = {"read", "read_file", "read_many_files", "view"}
_SEARCH_TOOLS = {
    "glob",
    "grep",
    "grep_search",
    "list",
    "list_directory",
    "ls",
    "rg",
    "search",
    "search_file_content",
}
_EDIT_TOOLS = {
    *("apply_patch", "create", "delete", "edit", "file_change", "move", "multiedit", "notebookedit"),
    *("patch", "replace", "write", "write_file"),
}
_SKILL_TOOLS = {"activate_skill", "skill"}
_SUBAGENT_TOOLS = {"agent", "invoke_agent", "task"}

_SKILL_FILE = re.compile(r"(?:^|/)([^/*$]+)/SKILL\.md$")
_MCP_TOOL = re.compile(r"mcp__(.+?)__(.+)")
_CLI_REMARK = re.compile(r"Exit code \d+|Command exited with code: \d+|<.* with exit code \d+>|\(no output\)")
_COPILOT_STATUS = re.compile(r"with exit code (\d+)>\s*$")


@dataclass
class ToolCall:
    tool: str
    arguments: dict[str, Any]
    line: str | None = None
    """What it gave the shell, if it is a command."""
    commands: list[ShellCommand] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    skills: tuple[str, ...] = ()
    mcp_tool: str | None = None
    """As `server/tool`."""
    subagent: str | None = None
    ended: bool = False
    failed: bool | None = None
    last_line: str = ""
    """The last line of a failed call's output."""

    @property
    def is_unnamed(self) -> bool:
        """The Agent Client Protocol has no kind of tool for a skill, an MCP server or a subagent."""
        return self.tool in ("other", "think")


def tool_calls(steps: Iterable[Step]) -> list[ToolCall]:
    calls, waiting = [], {}
    for step in steps:
        if step.kind == "tool_call":
            calls.append(_tool_call(step.tool or "", step.arguments or {}))
            waiting[step.call_id] = calls[-1]
        elif step.kind == "tool_result" and (call := waiting.pop(step.call_id, None)):
            call.ended = True
            call.failed = _failed_by_its_text(call, step.text) if step.failed is None else step.failed
            call.last_line = _last_line(step.text) if call.failed else ""
            # An edit that did not apply, or a skill that does not exist.
            if call.failed and call.line is None:
                call.actions = [action for action in call.actions if action.kind != "edit"]
                call.skills = ()
    return calls


def _tool_call(tool: str, arguments: dict[str, Any]) -> ToolCall:
    call, name = ToolCall(tool, arguments), tool.lower()
    if name in _SHELL_TOOLS:
        line = arguments.get("command")
        call.line = (
            shlex.join(map(str, line)) if isinstance(line, list) else _text(arguments, "command", "title")
        )
        call.commands = parse_shell(call.line)
        call.actions = [action for command in call.commands for action in actions_of(command)]
    elif name in _READ_TOOLS:
        call.actions = [Action("read", _paths(arguments))]
    elif name in _SEARCH_TOOLS:
        call.actions = [Action("search")]
    elif name in _EDIT_TOOLS:
        call.actions = edits(_paths(arguments))
    elif name in _SKILL_TOOLS:
        call.skills = (_text(arguments, "skill", "name"),)
    elif name in _SUBAGENT_TOOLS or (name == "collab_tool_call" and arguments.get("tool") == "spawn_agent"):
        call.subagent = _text(arguments, "subagent_type", "agent_type", "agent_name") or "default"
    elif name == "mcp_tool_call":
        call.mcp_tool = f"{_text(arguments, 'server')}/{_text(arguments, 'tool')}"
    elif named := _MCP_TOOL.fullmatch(tool):
        call.mcp_tool = f"{named[1]}/{named[2]}"
    # Codex has no tool for skills: it reads their files. Any other CLI may do so too.
    read = (path for action in call.actions if action.kind == "read" for path in action.paths)
    call.skills += tuple(dict.fromkeys(found[1] for path in read if (found := _SKILL_FILE.search(path))))
    return call


def _text(arguments: dict[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str)), "")


def _paths(arguments: dict[str, Any]) -> tuple[str, ...]:
    changes = arguments.get("changes")
    files = changes if isinstance(changes, list) else [arguments]
    named = (
        _text(file, "file_path", "filePath", "path", "notebook_path")
        for file in files
        if isinstance(file, dict)
    )
    return tuple(filter(None, named)) or paths_in_patch(_text(arguments, "patchText", "input"))


def _last_line(output: str) -> str:
    lines = (line.strip() for line in reversed(without_colours(output[-2000:]).splitlines()))
    return next((line for line in lines if line and not _CLI_REMARK.fullmatch(line)), "")[:160]


def _failed_by_its_text(call: ToolCall, text: str) -> bool | None:
    """Transcripts of format 1 do not say what failed, but two CLIs write a command's status into its result."""
    if call.tool == "Bash":
        return text.startswith("Exit code ")
    status = _COPILOT_STATUS.search(text[-100:])
    return status[1] != "0" if status else None
