"""YAML as plain lists, dicts and text, with the line of every entry.

Scalars are never retyped (`1.10` and `no` stay as written; only an unquoted null is None), and the
tree is built from libyaml's events so that depth and aliases can be bounded.
"""

from dataclasses import dataclass, field
from typing import Any

import yaml
from yaml import events

from agentcompat.common import limits
from agentcompat.common.errors import ConfigError, Problem

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_HARMLESS_TAGS = frozenset(
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")
)
_ADVICE = {
    "alphabetic or numeric": 'put quotes around a value that starts with * or &, as in "*.py"',
    "cannot start any token": "indent with spaces, not tabs, and quote a value that starts with @, ` or %",
    "tab character": "indent with spaces, not tabs",
    "nesting depth": f"it is nested more than {limits.YAML_DEPTH} deep, so flatten it",
    "mapping values are not allowed": "put quotes around a value that holds ': ', and check the indentation",
    "unknown escape": "use single quotes around a value that holds backslashes",
    "hexdecimal number": "use single quotes around a value that holds backslashes",
}
_PASTED = {
    "\N{NO-BREAK SPACE}".encode(): "replace the no-break spaces on this line or the last with ordinary ones",
    b"```": "remove the ``` lines that were copied with it",
}


@dataclass
class Parsed:
    data: Any = None
    lines: dict[int, dict[Any, int]] = field(default_factory=dict)
    """For each list and dict, by its id: the line of each index or key."""
    problems: list[Problem] = field(default_factory=list)


@dataclass(slots=True)
class _Open:
    """A list or dict that is still being read."""

    items: Any
    lines: dict[Any, int]
    line: int
    anchor: str | None
    weight_before: int
    key: str | None = None
    key_line: int = 0


def parse_yaml(content: bytes, name: str) -> Parsed:
    try:
        return _Builder(name).build(content)
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        message = f"{error.reason}; save the file as UTF-8, without control characters"
    except yaml.MarkedYAMLError as error:
        problem = error.problem or ""
        # An unclosed quote or bracket is noticed far from where it was opened.
        unclosed = "end of stream" in problem or "expected ','" in problem or "expected ':'" in problem
        mark = error.context_mark if unclosed else error.problem_mark
        line = mark.line + 1 if mark else 1
        nearby = b"\n".join(content.split(b"\n", line)[max(0, line - 2) : line])
        advice = next((advice for sign, advice in _PASTED.items() if sign in nearby), None)
        advice = advice or next((advice for sign, advice in _ADVICE.items() if sign in problem), None)
        message = f"not valid YAML: {problem}; {advice or 'check the indentation, quotes and brackets'}"
    raise ConfigError([Problem(name, line, message)])


class _Builder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.parsed = Parsed()
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.documents = _Open([], {}, 1, None, 0)
        self.stack = [self.documents]
        # Bytes of text, plus a fixed amount a value, so that one sum bounds both limits.
        self.weight = 0

    def build(self, content: bytes) -> Parsed:
        next_event = yaml.CBaseLoader(content).get_event
        while (event := next_event()) is not None:
            if isinstance(event, events.ScalarEvent):
                self._scalar(event)
            elif isinstance(event, events.CollectionStartEvent):
                self._open(event)
            elif isinstance(event, events.CollectionEndEvent):
                self._close()
            elif isinstance(event, events.AliasEvent):
                self._alias(event)
        filled = [index for index, document in enumerate(self.documents.items) if document is not None]
        if len(filled) > 1:
            raise self._refusal(self.documents.lines[filled[1]], "a second YAML document; keep one a file")
        self.parsed.data = self.documents.items[filled[0]] if filled else None
        return self.parsed

    def _scalar(self, event: Any) -> None:
        line = event.start_mark.line + 1
        value = None if event.implicit[0] and event.value in _NULLS else event.value
        if value is None and self.stack[-1].key is None and isinstance(self.stack[-1].items, dict):
            value = event.value  # a key is always text
        weight = len(event.value) + limits.YAML_VALUE_WEIGHT
        if event.tag:
            self._tagged(event.tag, line)
        if event.anchor:
            self.anchors[event.anchor] = value, weight
        self._add(value, line, weight)

    def _open(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if len(self.stack) > limits.YAML_DEPTH:
            raise self._refusal(line, f"nested more than {limits.YAML_DEPTH} deep; flatten it")
        if event.tag:
            self._tagged(event.tag, line)
        items: Any = {} if isinstance(event, events.MappingStartEvent) else []
        self.stack.append(_Open(items, {}, line, event.anchor, self.weight))

    def _close(self) -> None:
        done = self.stack.pop()
        if isinstance(done.items, dict) and "<<" in done.items:
            self._merge(done)
        self.parsed.lines[id(done.items)] = done.lines
        if done.anchor:
            self.anchors[done.anchor] = done.items, self.weight - done.weight_before
        self._add(done.items, done.line, limits.YAML_VALUE_WEIGHT)

    def _merge(self, done: _Open) -> None:
        merged, line = done.items.pop("<<"), done.lines["<<"]
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise self._refusal(line, "`<<` merges only mappings; give it an alias of one")
            for key, value in other.items():
                done.items.setdefault(key, value)
                done.lines.setdefault(key, line)

    def _alias(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if event.anchor not in self.anchors:
            raise self._refusal(line, f"*{event.anchor} names no earlier anchor; if it is text, quote it")
        value, weight = self.anchors[event.anchor]
        self._add(value, line, weight + limits.YAML_VALUE_WEIGHT)

    def _add(self, value: Any, line: int, weight: int) -> None:
        self.weight += weight
        if self.weight > limits.YAML_BYTES:
            most = limits.YAML_BYTES // limits.MIB
            raise self._refusal(line, f"holds more than {most} MiB with its aliases expanded; split it up")
        parent = self.stack[-1]
        if isinstance(parent.items, list):
            parent.lines[len(parent.items)] = line
            parent.items.append(value)
        elif parent.key is None:
            if not isinstance(value, str):
                raise self._refusal(line, "a key must be text; quote a value that starts with { or [")
            parent.key, parent.key_line = value, line
        else:
            key, parent.key = parent.key, None
            if key in parent.items:
                message = f"duplicate key {key!r}, first set on line {parent.lines[key]}; keep one of them"
                self.parsed.problems.append(Problem(self.name, parent.key_line, message))
            parent.items[key], parent.lines[key] = value, parent.key_line

    def _tagged(self, tag: str, line: int) -> None:
        if tag not in _HARMLESS_TAGS:
            message = f"the YAML tag {tag} is not supported; quote a value that starts with !"
            self.parsed.problems.append(Problem(self.name, line, message))

    def _refusal(self, line: int, message: str) -> ConfigError:
        return ConfigError([*self.parsed.problems, Problem(self.name, line, message)])
