"""Outline Python source with `ast`."""

import ast
import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterator
from copy import copy
from itertools import accumulate, pairwise

from agentcompat.ecosystems.outline import Call, Definition, Outline, Site, SiteKind, Span, Token
from agentcompat.ecosystems.python.source import Function, is_assertion, parse

_Placed = ast.expr | ast.stmt | ast.keyword | ast.alias | ast.arg
# What lies between two operands is their operator, with brackets, comments and white space.
_OPERATOR = re.compile(rb"#[^\r\n]*|(not\s+in|is\s+not|[a-z]+|[-+*/%@&|^<>=!]+)")


def outline(path: str, content: bytes) -> Outline | None:
    # One question mark for each byte that is not UTF-8, so that offsets hold.
    readable = content.decode(errors="surrogateescape").encode(errors="replace")
    if (module := parse(readable.decode("utf-8-sig"))) is None:
        return None
    reader = _Reader(readable, exports=path.endswith("__init__.py"))
    nodes = list(ast.walk(module))
    try:
        definitions = tuple(reader.definitions(module.body, ()))
    except RecursionError:
        return None
    return Outline(
        definitions=definitions,
        variables=tuple(sorted(reader.variables(nodes), key=lambda name: name.span)),
        rows=tuple(sorted(reader.span(row) for node in nodes for row in _rows(node))),
        row_names=tuple(sorted(reader.span(each) for node in nodes for each in _row_names(node))),
        assertions=tuple(
            sorted(reader.span(node) for node in nodes if isinstance(node, ast.stmt) and _asserts(node))
        ),
        calls=tuple(sorted(reader.calls(nodes), key=lambda call: call.span)),
        names=tuple(sorted(reader.names(nodes), key=lambda name: name.span)),
        strings=tuple(sorted(reader.strings(nodes), key=lambda string: string.span)),
        sites=tuple(
            sorted((site for node in nodes for site in reader.sites(node)), key=lambda site: site.span)
        ),
    )


class _Reader:
    def __init__(self, content: bytes, exports: bool) -> None:
        """`exports`: what the module imports is there for others to use."""
        self._content, self._exports = content, exports
        self._lines = content.removeprefix(BOM_UTF8).splitlines(keepends=True)
        first = len(BOM_UTF8) * content.startswith(BOM_UTF8)
        self._offsets = list(accumulate(map(len, self._lines), initial=first))

    def _between(self, start: int, end: int) -> Span:
        return Span(start, end, bisect_right(self._offsets, start), bisect_right(self._offsets, end - 1))

    def span(self, node: _Placed) -> Span:
        last = node.end_lineno or node.lineno
        start = self._offsets[node.lineno - 1] + node.col_offset
        return Span(start, self._offsets[last - 1] + (node.end_col_offset or 0), node.lineno, last)

    def definitions(self, body: list[ast.stmt], owners: tuple[str, ...]) -> Iterator[Definition]:
        for node in body:
            if isinstance(node, Function | ast.ClassDef):
                yield self._compound(node, owners)
                if isinstance(node, ast.ClassDef):
                    yield from self.definitions(node.body, (*owners, node.name))
                elif node.name == "__init__":
                    yield from (self._value(each.attr, owners, each) for each in _attributes_set_by(node))
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                yield from (
                    self._value(each.id, owners, node) for each in targets if isinstance(each, ast.Name)
                )
            elif isinstance(node, ast.ImportFrom) and self._exports:
                yield from (self._value(each.asname or each.name, owners, each) for each in node.names)
            elif isinstance(node, ast.If | ast.Try):
                yield from self.definitions(node.body + node.orelse, owners)

    def _value(self, name: str, owners: tuple[str, ...], node: _Placed) -> Definition:
        annotation = f": {ast.unparse(node.annotation)}" if isinstance(node, ast.AnnAssign) else ""
        return Definition(
            name=name,
            owners=owners,
            kind="value",
            signature=".".join((*owners, name)) + annotation,
            public=_is_public(name, owners),
            span=self.span(node),
        )

    def _compound(self, node: Function | ast.ClassDef, owners: tuple[str, ...]) -> Definition:
        head = copy(node)
        head.body, head.decorator_list, head.name = [], [], ".".join((*owners, node.name))
        is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
        is_class = isinstance(node, ast.ClassDef)
        return Definition(
            name=node.name,
            owners=owners,
            kind="type" if is_class else "function",
            signature="@property " * is_property + ast.unparse(head).strip().removesuffix(":"),
            parameters=() if isinstance(node, ast.ClassDef) else _parameters(node),
            doc=ast.get_docstring(node) or "",
            public=_is_public(node.name, owners),
            span=self._with_decorators(node),
            body=None if isinstance(node, ast.ClassDef) else self._body(node),
        )

    def _with_decorators(self, node: Function | ast.ClassDef) -> Span:
        if not node.decorator_list:
            return self.span(node)
        start = self._content.rindex(b"@", 0, self.span(node.decorator_list[0]).start)
        return self._between(start, self.span(node).end)

    def _body(self, function: Function) -> Span | None:
        """The span of a function's body, including the comments before its first statement and after its last."""
        has_doc = ast.get_docstring(function) is not None
        if not (statements := function.body[has_doc:]):
            return None
        first, last = self.span(statements[0]), self.span(statements[-1])
        indent = self._lines[first.line - 1][: statements[0].col_offset]
        if indent.strip():  # it shares the line of the `def`
            return self._between(first.start, last.end)
        start, end = (
            first.start,
            self._offsets[last.last_line - 1] + len(self._lines[last.last_line - 1].rstrip()),
        )
        top = self.span(function.body[0]).last_line if has_doc else function.lineno
        for index in range(first.line - 2, top - 1, -1):
            if self._lines[index].startswith((indent + b"#", indent + b"@")):
                start = self._offsets[index] + len(indent)
            elif self._lines[index].strip():
                break
        for index in range(last.last_line, len(self._lines)):
            if self._lines[index].startswith(indent + b"#"):
                end = self._offsets[index] + len(self._lines[index].rstrip())
            elif self._lines[index].strip():
                break
        return self._between(start, end)

    def names(self, nodes: list[ast.AST]) -> Iterator[Token]:
        for node in nodes:
            if isinstance(node, ast.Name):
                yield Token(node.id, self.span(node))
            elif isinstance(node, ast.Attribute):
                end = self.span(node).end
                yield Token(node.attr, self._between(end - len(node.attr.encode()), end))
            elif isinstance(node, ast.keyword) and node.arg:
                start = self.span(node).start
                yield Token(node.arg, self._between(start, start + len(node.arg.encode())))
            elif isinstance(node, ast.alias):
                yield from (Token(part, self.span(node)) for part in node.name.split("."))
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield from (Token(part, self.span(node)) for part in node.module.split("."))

    def calls(self, nodes: list[ast.AST]) -> Iterator[Call]:
        for node in nodes:
            if isinstance(node, ast.Call) and isinstance(called := node.func, ast.Name | ast.Attribute):
                name = called.id if isinstance(called, ast.Name) else called.attr
                yield Call(name, len(node.args), self.span(node))

    def variables(self, nodes: list[ast.AST]) -> Iterator[Token]:
        stored = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        return (Token(node.id, self.span(node)) for node in stored)

    def strings(self, nodes: list[ast.AST]) -> Iterator[Token]:
        skipped: set[ast.AST | None] = set()
        for node in nodes:  # parents come first
            if isinstance(node, ast.Expr):
                skipped.add(node.value)
            elif isinstance(node, ast.JoinedStr):
                skipped.update(part for each in node.values for part in ast.walk(each))
            if node in skipped:
                continue
            if isinstance(node, ast.JoinedStr):
                parts = (str(each.value) if isinstance(each, ast.Constant) else "{}" for each in node.values)
                yield Token("".join(parts), self.span(node))
            elif isinstance(node, ast.Constant) and isinstance(value := node.value, str | bytes):
                yield Token(value if isinstance(value, str) else value.decode("latin-1"), self.span(node))

    def sites(self, node: ast.AST) -> Iterator[Site]:
        for left, right in pairwise(_operands(node)):
            gaps = _OPERATOR.finditer(self._content, self.span(left).end, self.span(right).start)
            if found := next((each for each in gaps if each[1]), None):
                yield Site("operator", found[1].decode(), self._between(*found.span()))
        if isinstance(node, ast.If | ast.IfExp):
            yield self._site("condition", node.test)
        elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            yield self._site("boolean" if isinstance(node.value, bool) else "number", node)
        elif isinstance(node, ast.Return) and node.value:
            yield self._site("returned", node.value)
        elif isinstance(node, ast.Assign | ast.AugAssign) or (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await)
        ):
            yield self._site("statement", node)

    def _site(self, kind: SiteKind, node: _Placed) -> Site:
        span = self.span(node)
        return Site(kind, self._content[span.start : span.end].decode(errors="replace"), span)


def _is_public(name: str, owners: tuple[str, ...]) -> bool:
    return not any(each.startswith("_") and not each.endswith("__") for each in (*owners, name))


def _parameters(function: Function) -> tuple[str, ...]:
    given = function.args
    every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return tuple(each.arg for each in every if each and each.arg not in ("self", "cls"))


def _attributes_set_by(constructor: Function) -> Iterator[ast.Attribute]:
    for node in ast.walk(constructor):
        if (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and ast.unparse(node.value) == "self"
        ):
            yield node


def _row_names(node: ast.AST) -> list[ast.keyword]:
    calls = [each for each in getattr(node, "decorator_list", ()) if isinstance(each, ast.Call)]
    return [
        each for call in calls for each in call.keywords if each.arg == "ids" and hasattr(each.value, "elts")
    ]


def _rows(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, Function):
        calls = (each for each in node.decorator_list if isinstance(each, ast.Call))
        return [row for call in calls for table in call.args[1:2] for row in getattr(table, "elts", ())]
    table = node.iter if isinstance(node, ast.For) else node.value if isinstance(node, ast.Assign) else None
    return [row for row in getattr(table, "elts", ()) if isinstance(row, ast.Tuple | ast.Dict)]


def _asserts(node: ast.stmt) -> bool:
    if isinstance(node, ast.With):
        return bool(re.search(r"(?i)^[\w.]*(raises|warns)", ast.unparse(node.items[0])))
    return is_assertion(node)


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.BinOp():
            return [node.left, node.right]
        case ast.BoolOp():
            return node.values
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.AugAssign():
            return [node.target, node.value]
    return []
