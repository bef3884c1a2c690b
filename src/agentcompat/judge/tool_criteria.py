"""Rubric criteria that require or forbid a tool call."""

import json
import re
from itertools import pairwise
from pathlib import Path

from agentcompat.activity.tool_calls import ToolCall, tool_calls
from agentcompat.activity.transcript import is_cut, read_steps
from agentcompat.common.shell import ShellCommand, parse_shell, without_shell
from agentcompat.common.text import counted
from agentcompat.config.rubric import Criterion, ToolCallPattern
from agentcompat.records.verdict import Status


def examine_tool_calls(criterion: Criterion, transcript: Path | None, changed: bool) -> tuple[Status, str]:
    """`changed` is whether the patch changes anything."""
    pattern = criterion.tool_call or criterion.no_tool_call
    if pattern is None or transcript is None:
        return "not_run", "there is no transcript, so this is left out of the score"
    if not transcript.is_file():
        return "not_run", "the transcript is missing, so this earns nothing"
    steps = list(read_steps(transcript))
    calls = tool_calls(steps)
    if found := [call for call in calls if _matches(pattern, call)]:
        first = (found[0].line or found[0].tool)[:200]
        evidence = f"{counted(len(found), 'tool call')} matched {pattern}, first `{first}`"
        return "pass" if criterion.tool_call else "fail", evidence
    by_name = pattern.skill or pattern.mcp or pattern.subagent
    if is_cut(steps) or (changed and not calls) or (by_name and any(call.is_unnamed for call in calls)):
        return (
            "not_run",
            "the transcript does not hold all of the agent's tool calls by name, so this earns nothing",
        )
    return "fail" if criterion.tool_call else "pass", f"no tool call of {len(calls):,} matched {pattern}"


def _matches(pattern: ToolCallPattern, call: ToolCall) -> bool:
    mcp_tool = call.mcp_tool or ""
    conditions = (
        (pattern.skill, lambda skill: skill in call.skills),
        (pattern.mcp, lambda name: name in (mcp_tool, mcp_tool.partition("/")[0])),
        (
            pattern.subagent,
            lambda name: call.subagent is not None and name.lower() in ("*", call.subagent.lower()),
        ),
        (pattern.tool, lambda name: name.lower() == call.tool.lower()),
        (pattern.command, lambda line: _runs(line, call)),
        (pattern.matches, lambda regex: re.search(regex, _arguments_text(call), re.MULTILINE) is not None),
    )
    return all(holds(wanted) for wanted, holds in conditions if wanted)


def _runs(line: str, call: ToolCall) -> bool:
    wanted, ran = list(map(without_shell, parse_shell(line))), list(map(without_shell, call.commands))
    return bool(wanted) and all(any(_is_instance(command, each) for command in ran) for each in wanted)


def _is_instance(command: ShellCommand, wanted: ShellCommand) -> bool:
    """`git -C app push -f` is a `git push`, and `git stash push` is not."""
    if wanted.program != command.program or not set(wanted.words[1:]) <= set(command.words[1:]):
        return False
    # Only options and their values may come before the first operand.
    before = command.words[: command.words.index(wanted.operands[0], 1)] if wanted.operands else ()
    return all(word.startswith("-") or previous.startswith("-") for previous, word in pairwise(before))


def _arguments_text(call: ToolCall) -> str:
    if (
        call.line is not None
    ):  # unwrapped too, so that `^` means the same for a CLI that reports `bash -c '...'`
        return "\n".join((call.line, *(" ".join(command.words) for command in call.commands)))
    values = call.arguments.values()
    return "\n".join(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values
    )
