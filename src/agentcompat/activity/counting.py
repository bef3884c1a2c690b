"""Turn a transcript and a patch into an `Activity`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from agentcompat.activity.actions import Action, Kind, is_question
from agentcompat.activity.commands import SuiteCommands
from agentcompat.activity.stray_files import stray_files
from agentcompat.activity.tool_calls import ToolCall, tool_calls
from agentcompat.activity.transcript import is_cut, read_steps
from agentcompat.git.patch_files import split_patch
from agentcompat.records.activity import Activity, CommandFailure
from agentcompat.records.attempt import Work

_MOST_NAMES = 50
_PATTERN_OR_FOLDER = re.compile(r"[*?$`{]|(^|/)\.?$")


def count_activity(work: Work, test_commands: Sequence[str], reports_tool_calls: bool = False) -> Activity:
    """Count everything but the claim of success, which `with_activity` compares with the verdict."""
    steps = list(read_steps(work.transcript)) if work.transcript and work.transcript.is_file() else []
    files = split_patch(work.patch.read_bytes()) if work.patch and work.patch.is_file() else None
    prompt = next((step.text for step in steps if step.kind == "prompt"), None)
    # Without the prompt, a file that was asked for cannot be told from one that was not.
    stray = None if files is None or prompt is None else stray_files(files, prompt)
    calls = [] if is_cut(steps) else tool_calls(steps)
    if not calls and not (reports_tool_calls and steps and not is_cut(steps)):
        return Activity(stray_files=stray)
    changed = None if files is None else {part for file in files for part in file.path.split("/")}
    activity = count_calls(calls, SuiteCommands(test_commands), changed)
    return activity.model_copy(update={"stray_files": stray})


def count_calls(calls: Sequence[ToolCall], suite: SuiteCommands, changed: set[str] | None) -> Activity:
    """`changed` has the names of the patch's files and of their folders, where the patch is known."""
    actions = [[_with_script_edit(action, changed) for action in call.actions] for call in calls]

    def calls_that(kind: Kind) -> int:
        return sum(any(action.kind == kind for action in own) for own in actions)

    last_edit = last_test = None
    for position, action in enumerate(action for own in actions for action in own):
        if action.kind == "edit":
            last_edit = position if _reaches_patch(action, changed) else last_edit
        elif action.command and suite.runs_tests(action.command):
            last_test = position
    tested_last: bool | None
    if last_edit is not None:
        tested_last = last_test is not None and last_test > last_edit
    else:  # no edit was visible to us, so the order is known only if no tests ran at all
        tested_last = False if changed and last_test is None else None

    commands = [call for call in calls if call.line is not None]
    failed = [call for call in commands if call.failed and not _answered_no(call, suite)]
    statuses_known = all(call.failed is not None for call in commands if call.ended)
    named = not any(call.is_unnamed for call in calls)
    return Activity(
        tool_calls=len(calls),
        reads=calls_that("read"),
        searches=calls_that("search"),
        edits=calls_that("edit"),
        commands=len(commands),
        failed_commands=len(failed) if statuses_known else None,
        failures=_failures(failed, suite) if statuses_known else None,
        ran_tests=last_test is not None,
        tested_after_last_edit=tested_last,
        skills=_tally(skill for call in calls for skill in call.skills) if named else None,
        mcp_tools=_tally(call.mcp_tool for call in calls) if named else None,
        subagents=_tally(call.subagent for call in calls) if named else None,
    )


def _with_script_edit(action: Action, changed: set[str] | None) -> Action:
    """A program that is given a script on its command line edits a file if it names it and speaks of writing."""
    if action.kind != "run" or not action.command or not changed or action.command.program == "git":
        return action
    script = "\n".join(
        (action.command.here_document, *(word for word in action.command.words if "(" in word))
    )
    if not re.search(r"write\w*\(", script, re.IGNORECASE):
        return action
    named = tuple(name for name in re.findall(r"[\w-]+(?:\.\w+)+", script) if name in changed)
    return Action("edit", named) if named else action


def _reaches_patch(edit: Action, changed: set[str] | None) -> bool:
    """Whether an edit touched the patch's files. Deleting a scratch file or saving test output does not."""
    if changed is None or not edit.paths:
        return changed != set()
    names = (path.rstrip("/").rpartition("/")[2] for path in edit.paths)
    deletes = edit.command is not None and edit.command.program == "rm"
    return any(
        name in changed or (bool(changed) and not deletes and _PATTERN_OR_FOLDER.search(name))
        for name in names
    )


def _answered_no(call: ToolCall, suite: SuiteCommands) -> bool:
    """Whether the failure is only something like grep finding no match. A real error message names the program."""
    return any(
        is_question(last) and not suite.runs_tests(last) and f"{last.program}: " not in call.last_line
        for last in call.commands[-1:]
    )


def _failures(failed: Sequence[ToolCall], suite: SuiteCommands) -> tuple[CommandFailure, ...]:
    names = [suite.short_form(call) for call in failed]
    return tuple(
        CommandFailure(command=name, times=times, message=failed[names.index(name)].last_line)
        for name, times in _tally(names).items()
    )


def _tally(names: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, names)).most_common(_MOST_NAMES))
