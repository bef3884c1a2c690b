"""Tell which commands run the tests, and name a command so that its variations are counted together."""

import re
import shlex
from collections.abc import Iterable
from itertools import takewhile

from agentcompat.activity.actions import actions_of, program_name
from agentcompat.activity.tool_calls import ToolCall
from agentcompat.common.shell import ShellCommand, parse_shell, without_shell
from agentcompat.ecosystems import is_test_command

_MOST_WORDS = 4
_PLAIN_WORD = re.compile(r"[\w./:@][\w./:@+-]{0,59}")


class SuiteCommands:
    """Recognises a run of the tests: by a runner that we know, or by the task's own test commands."""

    def __init__(self, test_commands: Iterable[str]) -> None:
        self._own = set()
        for line in test_commands:
            commands = [command for command in parse_shell(line) if command.words and not command.piped]
            # In `prepare && check`, the last program is the one that tests.
            if commands and not any(map(_is_known_runner, commands)):
                programs = [command for command in commands if _is_program(command)]
                self._own.add(_key_words((programs or commands)[-1]))

    def runs_tests(self, command: ShellCommand) -> bool:
        essence = _key_words(command)
        # Arguments may follow, unless the test command has none: `make lint` is not `make`.
        if any(essence[: len(own)] == own if len(own) > 1 else _is_bare(own, command) for own in self._own):
            return True
        return _is_program(command) and _is_known_runner(command)

    def short_form(self, call: ToolCall) -> str:
        """A short name for a command line: its programs, without `cd`, filters, options or the choice of tests."""
        commands = [command for command in call.commands if command.words and not command.piped]
        acting = [command for command in commands if actions_of(command)]
        chosen = [command for command in acting if _is_program(command)] or acting or commands[-1:]
        return " && ".join(list(dict.fromkeys(map(self._shortened, chosen)))[:3])[:200]

    def _shortened(self, command: ShellCommand) -> str:
        words = command.words
        if self.runs_tests(command):
            beginnings = (words[:length] for length in range(1, 2 * _MOST_WORDS))
            return shlex.join(
                next((part for part in beginnings if self.runs_tests(ShellCommand(part))), words)
            )
        if command.program == "git" or not _is_program(command):
            return program_name(command)
        start = 2 if words[1:2] == ("-m",) else 1  # a module, run as a program
        return " ".join((*words[:start], *takewhile(_PLAIN_WORD.fullmatch, words[start:_MOST_WORDS])))


def _is_known_runner(command: ShellCommand) -> bool:
    return is_test_command(shlex.join(command.words))


def _is_program(command: ShellCommand) -> bool:
    return any(action.kind == "run" for action in actions_of(command))


def _is_bare(own: tuple[str, ...], command: ShellCommand) -> bool:
    """Match a one-word test command.

    A script's arguments only select tests, but another program's may select another job.
    """
    essence = _key_words(command)
    is_script = bool(command.words) and (without_shell(command) != command or "/" in command.words[0])
    return essence == own or (is_script and essence[:1] == own)


def _key_words(command: ShellCommand) -> tuple[str, ...]:
    """The command's words, without options, the interpreter's version or the program's folder."""
    command = without_shell(command)
    return command.program.rstrip("0123456789."), *(word.removeprefix("./") for word in command.operands)
