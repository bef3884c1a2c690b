"""Split a shell line into the programs that it runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

_SHELLS = ("sh", "bash", "dash", "zsh")
_WRAPPERS = ("command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs")
_WRAPPER_ARGUMENT = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|\{\}", re.DOTALL)
_MOST_NESTED_SHELLS = 4


@dataclass(frozen=True)
class ShellCommand:
    words: tuple[str, ...]
    """Unquoted, and without wrappers such as `env` and `timeout`. Empty for a bare redirection."""
    piped: bool = False
    """Its input is another command's output."""
    writes: tuple[str, ...] = ()
    """The files that its output is redirected to."""
    here_document: str = ""
    variables: tuple[tuple[str, str], ...] = ()
    """The variables set in front of it, or by an earlier `export`."""

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def operands(self) -> tuple[str, ...]:
        return tuple(word for word in self.words[1:] if not word.startswith("-"))

    def has_flag(self, letter: str) -> bool:
        """Whether it has this one-letter flag, alone or combined like the i of `-pi`."""
        return any(re.match(rf"-[A-Za-z]{{0,2}}{letter}", word) for word in self.words[1:])


def parse_shell(line: str, depth: int = 0) -> list[ShellCommand]:
    """The commands in a shell line, in the order written. A line with a syntax error is parsed as far as possible."""
    from tree_sitter import Parser, QueryCursor

    language, query = _grammar()
    tree = Parser(language).parse(line.encode(errors="replace"))
    found = QueryCursor(query).captures(tree.root_node).get("found", [])
    commands = []
    exported: list[tuple[str, str]] = []
    for node in sorted(found, key=lambda node: node.start_byte):
        if node.type == "declaration_command":
            exported += _assignments(node) if node.children[0].type == "export" else ()
            continue
        command = replace(_command(node), variables=(*exported, *_assignments(node)))
        if (script := _inline_script(command)) and depth < _MOST_NESTED_SHELLS:
            commands += parse_shell(script, depth + 1)
            command = ShellCommand((), writes=command.writes)
        if command.words or command.writes:
            commands.append(command)
    return commands


@cache
def _grammar() -> tuple["Language", "Query"]:
    import tree_sitter_bash
    from tree_sitter import Language, Query

    language = Language(tree_sitter_bash.language())
    return language, Query(language, "[(command) (redirected_statement) (declaration_command)] @found")


def _command(node: "Node") -> ShellCommand:
    if node.type == "redirected_statement":
        # A command takes its own redirections. Those of a loop or a group stand alone.
        last = _last_part(node.child_by_field_name("body"))
        owned = last is not None and last.type == "command"
        return ShellCommand((), writes=() if owned else _written(list(_redirections(node))))
    parts = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
    redirections = [found for owner in (node, _statement_ended_by(node)) for found in _redirections(owner)]
    documents = (part for found in redirections for part in found.children if part.type == "heredoc_body")
    return ShellCommand(
        words=_unwrapped([_unquoted(part) for part in parts if part]),
        piped=_is_piped(node),
        writes=_written(redirections),
        here_document="".join(map(_text, documents)),
    )


def _assignments(node: "Node") -> Iterator[tuple[str, str]]:
    for child in node.children:
        if child.type == "variable_assignment":
            value = child.child_by_field_name("value")
            yield _text(child.children[0]), _unquoted(value) if value else ""


def _last_part(node: "Node | None") -> "Node | None":
    while node and node.type in ("list", "pipeline"):
        node = node.named_children[-1]
    return node


def _statement_ended_by(command: "Node") -> "Node | None":
    """The grammar hangs the redirection of `a && b > file` on the whole list, though it is b's."""
    node = command
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = node.parent
    return node.parent if node.parent and node.parent.type == "redirected_statement" else None


def _redirections(node: "Node | None") -> Iterator["Node"]:
    for child in node.children_by_field_name("redirect") if node else ():
        yield child
        yield from _redirections(child)  # what follows `<<END` on its line belongs to the here-document


def _written(redirections: list["Node"]) -> tuple[str, ...]:
    return tuple(
        _unquoted(target)
        for redirection in redirections
        if any(part.type in (">", ">>", "&>", "&>>", ">|") for part in redirection.children)
        if (target := redirection.child_by_field_name("destination"))
    )


def _is_piped(node: "Node") -> bool:
    if node.parent and node.parent.type == "redirected_statement":
        node = node.parent
    return node.prev_sibling is not None and node.prev_sibling.type in ("|", "|&")


def _unquoted(node: "Node") -> str:
    text = _text(node)
    match node.type:
        case "command_name" | "concatenation":
            return "".join(map(_unquoted, node.children))
        case "raw_string":
            return text[1:-1]
        case "string":
            return re.sub(r'\\(["\\$`])', r"\1", text[1:-1])
        case _:
            return re.sub(r"\\(.)", r"\1", text)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unwrapped(words: list[str]) -> tuple[str, ...]:
    start = 0
    while start < len(words) and words[start].rpartition("/")[2] in _WRAPPERS:
        if words[start : start + 2] == ["command", "-v"]:  # only asks where a program is
            break
        start += 1
        while start < len(words) and _WRAPPER_ARGUMENT.fullmatch(words[start]):
            start += 1
    return tuple(words[start:] or words)


def _inline_script(command: ShellCommand) -> str:
    """What `bash -lc SCRIPT` runs, which is how Codex reports every command."""
    if command.program not in _SHELLS:
        return ""
    for option, script in zip(command.words[1:], command.words[2:], strict=False):
        if re.fullmatch(r"-[a-z]*c", option):
            return script
    return "" if command.operands else command.here_document


def without_shell(command: ShellCommand) -> ShellCommand:
    """`sh check.sh` as `check.sh`."""
    runs_script = command.program in _SHELLS and command.operands
    return (
        ShellCommand(command.words[command.words.index(command.operands[0], 1) :]) if runs_script else command
    )
