"""What a shell command does, in the terms of other CLIs' own tools: Codex reads with `sed`, Claude with Read."""

import re
from dataclasses import dataclass
from typing import Literal

from agentcompat.common.shell import ShellCommand

Kind = Literal["read", "search", "edit", "run"]

_READERS = {"bat", "cat", "head", "less", "more", "nl", "sed", "tail"}
_MATCHERS = {"ack", "ag", "egrep", "fgrep", "grep", "rg", "git grep"}
_LISTERS = {"fd", "find", "ls", "tree", "git ls-files"}
_FILE_EDITORS = {"mv", "rm", "tee", "touch", "git mv", "git restore", "git rm"}
_PATCHERS = {"apply_patch", "patch", "git apply", "git cherry-pick", "git revert"}
_SCAFFOLDING = {
    "",
    ".",
    ":",
    "cd",
    "echo",
    "exit",
    "mkdir",
    "popd",
    "printf",
    "pushd",
    "pwd",
    "set",
    "source",
    "true",
}
_OUTSIDE_WORKSPACE = re.compile(r"/dev/|/tmp/[^/]*$|~|\$\{?(HOME|TMPDIR)\b")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)", re.MULTILINE)


@dataclass(frozen=True)
class Action:
    kind: Kind
    paths: tuple[str, ...] = ()
    """As the agent wrote them. Empty where they are not known."""
    command: ShellCommand | None = None


def actions_of(command: ShellCommand) -> list[Action]:
    actions = edits(command.writes) if command.writes else []
    copies = any(not path.startswith("/dev/") for path in command.writes)
    name = program_name(command)
    if (edited := _edited(name, command)) is not None:
        actions += edits(edited, command)
    elif name in _SCAFFOLDING or (command.piped and name in _READERS | _MATCHERS):
        pass
    elif name in _READERS:
        if command.operands and not copies:
            actions.append(Action("read", command.operands, command))
    else:
        actions.append(Action("search" if name in _MATCHERS | _LISTERS else "run", command=command))
    return actions


def edits(paths: tuple[str, ...], command: ShellCommand | None = None) -> list[Action]:
    """An edit of these paths, or no action if all are plainly outside the workspace."""
    inside = tuple(path for path in paths if not _OUTSIDE_WORKSPACE.match(path))
    return [Action("edit", inside, command)] if inside or not paths else []


def paths_in_patch(patch: str) -> tuple[str, ...]:
    """The files in a patch in the format of OpenAI's `apply_patch`."""
    return tuple(_PATCHED_FILE.findall(patch))


def is_question(command: ShellCommand) -> bool:
    """Whether the program exits with an error when its answer is merely "no", as grep does."""
    return program_name(command) in {*_MATCHERS, "diff", "test", "which"}


def program_name(command: ShellCommand) -> str:
    """The program's name, with git's subcommand as in `git grep`."""
    if command.program != "git":
        return command.program
    return " ".join(("git", *_git_arguments(command)[:1]))


def _git_arguments(command: ShellCommand) -> tuple[str, ...]:
    words, at = command.words, 1
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in ("-C", "-c") else 1
    return words[at:]


def _edited(name: str, command: ShellCommand) -> tuple[str, ...] | None:
    """The files that the command edits: empty where they are not known, and None if it is no editor."""
    words, operands = command.words, command.operands
    if name in _PATCHERS and not {"--check", "--dry-run", "--stat"} & set(words):
        return paths_in_patch("\n".join((*operands, command.here_document)))
    if name in ("sed", "perl") and (command.has_flag("i") or "--in-place" in words):
        return tuple(filter(None, operands))[1:]
    if name == "cp":
        return operands[-1:]
    if name == "git checkout" and "--" in words:
        return words[words.index("--") + 1 :]
    if name in _FILE_EDITORS:
        return operands[1:] if command.program == "git" else operands
    return None
