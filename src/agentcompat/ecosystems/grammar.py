"""Outline a source file with tree-sitter, given a query that says what is what in its language.

A query captures a definition as @function, @type or @value, or a block that only gives its members an owner as
@scope. With it come @name and, where there are any, @body, @owner, @parameters and @end (where its signature stops).
The other captures stand alone: @identifier, @variable, @string, @interpolation, @import, @comment, @test, @title, @row,
@assertion, @label, @callee (the last name before a call's arguments), @local (a block whose definitions are out of
others' reach), and each kind of `Site`.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import get_args

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from agentcompat.ecosystems.outline import (
    Call,
    Definition,
    DefinitionKind,
    Outline,
    Site,
    SiteKind,
    Span,
    Token,
)

_KINDS: tuple[DefinitionKind, ...] = get_args(DefinitionKind)
_QUOTED = re.compile(r"""(?s)(?P<prefix>[a-z]*)#*(?P<quote>\"\"\"|["'`/])(?P<inside>.*)(?P=quote)[#a-z]*""")
_ESCAPE = re.compile(r"(?s)\\(?:u\{(\w{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", **{each: each for each in "\\\"'`$"}}
_COMMENT_MARK = re.compile(r"(?m)^[ \t]*(?://[/!]?|/\*+|\*(?!/)|#) ?|\s*\*+/$")
_ANNOTATIONS = ("attribute_item", "decorator")

Captures = dict[str, list[Node]]


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace").replace("\r\n", "\n")


class Grammar:
    def __init__(self, language: object, query: str, is_public: Callable[[Node, str], bool]) -> None:
        """`is_public` is given a definition and its name."""
        self._language, self._source, self._is_public = Language(language), query, is_public

    @cached_property
    def _query(self) -> Query:
        return Query(self._language, self._source)

    def outline(self, content: bytes) -> Outline:
        """Of whatever parts of the file can be parsed."""
        root = Parser(self._language).parse(content).root_node
        defining: dict[Node, Captures] = {}
        found: Captures = defaultdict(list)
        for _, captures in sorted(QueryCursor(self._query).matches(root), key=lambda match: match[0]):
            if "name" in captures:
                defining.setdefault(captures["name"][0], captures)  # the first pattern wins
            else:
                for capture, nodes in captures.items():
                    found[capture] += nodes
        for capture, nodes in found.items():
            found[capture] = sorted(set(nodes), key=lambda node: node.byte_range)
        sites = (
            Site(kind, text_of(node), _span(node)) for kind in get_args(SiteKind) for node in found[kind]
        )
        return Outline(
            definitions=tuple(self._definitions(list(defining.values()), found)),
            names=tuple(
                Token(text_of(node), _span(node)) for node in found["identifier"] if node not in defining
            ),
            strings=tuple(_strings(found)),
            variables=tuple(Token(text_of(node), _span(node)) for node in found["variable"]),
            titled=tuple(
                Token(text_of(node)[1:-1], _span([*_ancestors(node)][1])) for node in found["title"]
            ),
            rows=tuple(_span(node) for node in found["row"] if "comment" not in node.type),
            assertions=tuple(map(_span, found["assertion"])),
            labels=tuple(Token(text_of(node)[1:-1], _span(node)) for node in found["label"]),
            calls=tuple(map(_call, found["callee"])),
            sites=tuple(sorted(sites, key=lambda site: site.span)),
            tests=tuple(_outermost(found["test"])),
        )

    def _definitions(self, matches: list[Captures], found: Captures) -> Iterator[Definition]:
        scopes = {node: text_of(each["name"][0]) for each in matches for node in each.get("scope", ())}
        scopes |= {node: text_of(each["name"][0]) for each in matches for node in each.get("type", ())}
        local, comments = set(found["local"]), set(found["comment"])
        for captures in sorted(matches, key=lambda each: each["name"][0].start_byte):
            if (kind := next((each for each in _KINDS if each in captures), None)) is None:
                continue
            node, name = captures[kind][0], text_of(captures["name"][0])
            around = list(_ancestors(node))
            if not local.isdisjoint(around):
                continue
            owners = [scopes[each] for each in reversed(around) if each in scopes]
            body = captures.get("body", [None])[0]
            yield Definition(
                name=name,
                owners=(*owners, *map(text_of, captures.get("owner", ()))),
                kind=kind,
                signature=_signature(node, captures.get("end", [body])[0], found["comment"]),
                parameters=tuple(_parameters(captures["parameters"][0])) if "parameters" in captures else (),
                doc=_doc(node, comments),
                public=self._is_public(node, name),
                span=_span(node),
                body=_span(body) if body and kind == "function" else None,
            )


def _span(node: Node, first: Node | None = None) -> Span:
    first = first or node
    return Span(first.start_byte, node.end_byte, first.start_point[0] + 1, node.end_point[0] + 1)


def _ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def _call(callee: Node) -> Call:
    arguments = next(filter(None, (each.child_by_field_name("arguments") for each in _ancestors(callee))))
    count = sum("comment" not in each.type for each in arguments.named_children)
    return Call(text_of(callee), count, _span(arguments, callee))


def _without(node: Node, end: int, parts: list[Node], stand_in: bytes) -> str:
    """The node's text up to `end`, with each of `parts` replaced by `stand_in`.

    `parts` are in file order, and may lie outside the node.
    """
    text, kept, offset = node.text or b"", [], node.start_byte
    for index in range(bisect_left(parts, offset, key=lambda part: part.start_byte), len(parts)):
        if (part := parts[index]).start_byte >= end:
            break
        if part.start_byte >= offset:
            kept += [text[offset - node.start_byte : part.start_byte - node.start_byte], stand_in]
            offset = part.end_byte
    kept.append(text[offset - node.start_byte : end - node.start_byte])
    return b"".join(kept).decode(errors="replace").replace("\r\n", "\n")


def _signature(node: Node, end: Node | None, comments: list[Node]) -> str:
    words = _without(node, end.start_byte if end else node.end_byte, comments, b"").split()
    return re.sub(r"(?<=\() |,? (?=\))| ?(?:=>|[=:;,])$", "", " ".join(words))


def _parameters(node: Node) -> Iterator[str]:
    for parameter in node.named_children or [node] * (node.type == "identifier"):
        if "comment" not in parameter.type and parameter.type not in (*_ANNOTATIONS, "self_parameter"):
            named = parameter.children_by_field_name("name") or parameter.children_by_field_name("pattern")
            yield from (text_of(each).lstrip(".$*&") for each in named or [parameter])


def _preceding(node: Node, comments: set[Node]) -> Iterator[Node]:
    """The comments and annotations directly above it, nearest first."""
    line, above = node.start_point[0], node.prev_sibling
    while above and (above in comments or above.type in _ANNOTATIONS) and above.end_point[0] >= line - 1:
        earlier = above.prev_sibling
        if earlier and earlier.end_point[0] == above.start_point[0] and earlier.end_point[1]:
            return  # it ends another statement's line
        yield above
        line, above = above.start_point[0], earlier


def _doc(node: Node, comments: set[Node]) -> str:
    # The comment stands above the whole statement, such as `export const f = ...`.
    while (
        (parent := node.parent)
        and parent.parent
        and parent.start_point[0] == node.start_point[0]
        and node.prev_named_sibling is None
    ):
        node = parent
    lines = [text_of(each).rstrip() for each in _preceding(node, comments) if each in comments]
    return _COMMENT_MARK.sub("", "\n".join(reversed(lines))).strip()


def _outermost(tests: list[Node]) -> Iterator[Span]:
    """The spans of the outermost test items. `tests` holds the annotation that marks each."""
    end = 0
    for mark in tests:
        item: Node | None = mark
        while item and (item.type in _ANNOTATIONS or "comment" in item.type):
            item = item.next_named_sibling
        if item and item.start_byte >= end:
            yield _span(item, [mark, *_preceding(mark, set())][-1])
            end = item.end_byte


def _strings(found: Captures) -> Iterator[Token]:
    imports = set(found["import"])
    for node in found["string"]:
        if node in imports:
            continue
        inner = (
            _without(node, node.end_byte, found["interpolation"], b"{}") if node.children else text_of(node)
        )
        if quoted := _QUOTED.fullmatch(inner):
            is_raw = "r" in quoted["prefix"] or quoted["quote"] == "/" or node.type.startswith("raw_")
            inner = quoted["inside"] if is_raw else _ESCAPE.sub(_unescaped, quoted["inside"])
        yield Token(inner, _span(node))


def _unescaped(escape: re.Match[str]) -> str:
    if escape[4] is None:
        with suppress(ValueError):
            return chr(int(escape[1] or escape[2] or escape[3], 16)).encode().decode()
    return _ESCAPED.get(escape[4], escape[0])
