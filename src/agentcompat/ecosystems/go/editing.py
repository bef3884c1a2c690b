"""Edits to Go source."""

import re

import tree_sitter_go
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from agentcompat.ecosystems.editing import SourceEditor
from agentcompat.ecosystems.grammar import text_of

_GO = Language(tree_sitter_go.language())
_IMPORTS = """
(import_spec) @import
(selector_expression operand: (identifier) @qualifier)
(qualified_type package: (_) @qualifier)
"""


class GoEditor(SourceEditor):
    stub = '{ panic("not implemented") }'
    empty_statement = ""

    def tidied(self, before: bytes, after: bytes) -> bytes:
        """Remove the imports that are no longer used, which Go treats as errors."""
        imports, used = _imports(after)
        dropped = _imports(before)[1] - used
        for spec in sorted(imports, key=lambda spec: -spec.start_byte):
            if _package_name(spec) in dropped:
                node = spec.parent if spec.parent and spec.parent.type == "import_declaration" else spec
                rest = re.sub(rb"\A[ \t]*(//.*)?\r?\n", b"", after[node.end_byte :])
                after = after[: node.start_byte].rstrip(b" \t") + rest
        return after


def _imports(content: bytes) -> tuple[list[Node], set[str]]:
    """The file's imports, and the package names that it uses."""
    found = QueryCursor(Query(_GO, _IMPORTS)).captures(Parser(_GO).parse(content).root_node)
    return found.get("import", []), set(map(text_of, found.get("qualifier", ())))


def _package_name(spec: Node) -> str:
    """The import's alias, or else the name that goimports assumes: `yaml` for `go-yaml/v3` and for `yaml.v3`."""
    if name := spec.child_by_field_name("name"):
        return text_of(name)
    last = re.sub(r"/v\d+$", "", text_of(spec).strip('"`')).rpartition("/")[2]
    return re.split(r"\W", last.removeprefix("go-"))[0]


EDITOR = GoEditor()
