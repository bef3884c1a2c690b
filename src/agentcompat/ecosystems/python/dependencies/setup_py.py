"""The literal lists of a setup.py, which is parsed and never run."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator

from agentcompat.ecosystems.dependency import (
    Fault,
    Include,
    Reading,
    Source,
    UnreadableError,
    beside,
    setting,
)
from agentcompat.ecosystems.python.dependencies.names import python_name
from agentcompat.ecosystems.python.dependencies.setup_cfg import (
    GROUP_OF_KEYWORD,
    extra_group,
    requirement_lines,
)

# What code that only reads a requirements file has in it, beside the file's name.
_HARMLESS = re.compile(r"(?i)r[bt]?|utf-?8|ascii|requirements|\W*|-\w?|git\+|https?")


def read(source: Source) -> Reading:
    if not re.search(r"setuptools|distutils|skbuild|install_requires", source.text):
        return Reading()  # an ordinary module of that name
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Script(source, ast.parse(source.text)).read()
    except SyntaxError as error:
        raise UnreadableError(f"invalid Python: {error.msg}", error.lineno) from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise UnreadableError("it is not Python that can be parsed") from error


def _text(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _called(node: ast.Call) -> str:
    return str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))


class _Script:
    def __init__(self, source: Source, module: ast.Module) -> None:
        self.source, self.module, self.reading = source, module, Reading()
        self.values: dict[str, list[ast.AST]] = defaultdict(list)
        """All that is ever assigned or added to each name, whichever branch does it."""
        self.seen: set[tuple[ast.AST, str]] = set()
        for node in ast.walk(module):
            for target, value in _bindings(node):
                if isinstance(target, ast.Name):
                    self.values[target.id].append(value)
                elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
                    item = ast.Dict([target.slice], [value])
                    self.values[target.value.id].append(ast.copy_location(item, target))

    def read(self) -> Reading:
        for node in ast.walk(self.module):
            if isinstance(node, ast.Call) and _called(node) == "setup":
                for keyword, value in self._items(ast.Call(ast.Name("dict"), [], node.keywords), "setup"):
                    self._keyword(keyword, value)
        return self.reading

    def _keyword(self, keyword: str, value: ast.AST) -> None:
        if keyword in GROUP_OF_KEYWORD:
            self._requirements(value, GROUP_OF_KEYWORD[keyword], "")
        elif keyword == "extras_require":
            for extra, listed in self._items(value, keyword):
                self._requirements(listed, *extra_group(extra))
        elif keyword == "dependency_links":
            links = [link for node in self._involved(value) if (link := _text(node))]
            self.reading.entries += [setting(keyword, link) for link in links]
        elif keyword == "name":
            self.reading.project = python_name(_text(value) or "")

    def _alternatives(self, node: ast.AST, purpose: str) -> Iterator[ast.AST]:
        """The expressions that a value is put together from."""
        if (node, purpose) in self.seen:
            return
        self.seen.add((node, purpose))
        parts: list[ast.AST]
        if isinstance(node, ast.Name) and node.id in self.values:
            parts = self.values[node.id]
        elif (
            isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.BitOr) and not _text(node.left)
        ):
            parts = [node.left, node.right]
        elif isinstance(node, ast.IfExp):
            parts = [node.body, node.orelse]
        elif isinstance(node, ast.Starred):
            parts = [node.value]
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):
            parts = [*node.elts]
        else:
            yield node
            return
        for part in parts:
            yield from self._alternatives(part, purpose)

    def _items(self, node: ast.AST, purpose: str) -> Iterator[tuple[str, ast.AST]]:
        for part in self._alternatives(node, purpose):
            pairs: list[tuple[str | None, ast.AST]]
            if isinstance(part, ast.Dict) and all(key is None or _text(key) is not None for key in part.keys):
                pairs = list(zip(map(_text, part.keys), part.values, strict=True))
            elif isinstance(part, ast.Call) and _called(part) == "dict" and not part.args:
                pairs = [(keyword.arg, keyword.value) for keyword in part.keywords]
            else:
                self._computed(part, "" if purpose == "setup" else "extra")
                continue
            for key, value in pairs:
                yield from self._items(value, purpose) if key is None else [(key, value)]

    def _requirements(self, node: ast.AST, group: str, condition: str) -> None:
        for part in self._alternatives(node, group + condition):
            if (text := _text(part)) is not None:
                entries = requirement_lines(text, group, condition)
                self.reading.entries += [
                    entry._replace(line=getattr(part, "lineno", None)) for entry in entries
                ]
            elif not isinstance(part, ast.Constant) and not self._reuses_extras(part):
                self._computed(part, group)

    def _reuses_extras(self, node: ast.AST) -> bool:
        """`extras["all"] = sum(extras.values(), [])` and its kin name nothing that is not read elsewhere."""
        names = [part.id for part in ast.walk(node) if isinstance(part, ast.Name) and part.id in self.values]
        keys = [part.slice for part in ast.walk(node) if isinstance(part, ast.Subscript)]
        texts = [part for part in ast.walk(node) if _text(part) and part not in keys]
        read = all(
            (value, "extras_require") in self.seen for name in names for value in self.values[name][:1]
        )
        return bool(names) and read and not texts

    def _involved(self, node: ast.AST) -> list[ast.AST]:
        """The expression's nodes, and those of all that it names."""
        nodes, names = list(ast.walk(node)), set()
        for part in nodes:
            if isinstance(part, ast.Name) and part.id not in names:
                names.add(part.id)
                nodes += [inner for value in self.values.get(part.id, ()) for inner in ast.walk(value)]
        return nodes

    def _computed(self, node: ast.AST, group: str) -> None:
        """Follow the requirements files that the code names. Anything else in it is unknown."""
        nodes = self._involved(node)
        texts = [text for part in nodes if (text := _text(part)) is not None]
        files = [text for text in texts if text.endswith((".txt", ".in"))]
        line = getattr(node, "lineno", None)
        found = [
            Include(path, group=group, line=line)
            for name in files
            for path in (name, f"requirements/{name}")
            if self.source.other(beside(self.source.path, path)) is not None
        ]
        self.reading.includes += found
        if not found or not all(text in files or _HARMLESS.fullmatch(text) for text in texts):
            names = sorted({part.id for part in nodes if isinstance(part, ast.Name)} - self.values.keys())
            message = "its requirements are computed; write them as a literal list"
            self.reading.faults.append(Fault(message, line, repr((sorted(texts), names)), installable=True))


def _bindings(node: ast.AST) -> list[tuple[ast.AST, ast.expr]]:
    """What a statement puts into which variable."""
    if isinstance(node, ast.Assign):
        return [(target, node.value) for target in node.targets]
    if isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
        return [(node.target, node.value)]
    if isinstance(node, ast.withitem) and node.optional_vars:
        return [(node.optional_vars, node.context_expr)]
    if isinstance(node, ast.For):
        return [(node.target, node.iter)]
    if isinstance(node, ast.FunctionDef):
        results = [part.value for part in ast.walk(node) if isinstance(part, ast.Return) and part.value]
        return [(ast.Name(node.name), value) for value in results + node.args.defaults]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr == "update":
            return [
                (node.func.value, value)
                for value in (*node.args, ast.Call(ast.Name("dict"), [], node.keywords))
            ]
        if node.func.attr in ("append", "extend", "insert", "add"):
            return [(node.func.value, value) for value in node.args[-1:]]
    return []
