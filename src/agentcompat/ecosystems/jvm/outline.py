"""The tree-sitter query that outlines Java source."""

import tree_sitter_java
from tree_sitter import Node

from agentcompat.ecosystems.grammar import Grammar, text_of
from agentcompat.ecosystems.outline import Outline

_QUERY = """
(method_declaration name: (_) @name parameters: (_) @parameters body: (_)? @body) @function
(constructor_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @function
(class_declaration name: (_) @name body: (_) @end) @type
(interface_declaration name: (_) @name body: (_) @end) @type
(enum_declaration name: (_) @name body: (_) @end) @type
(record_declaration name: (_) @name parameters: (_) @parameters body: (_) @end) @type
(annotation_type_declaration name: (_) @name body: (_) @end) @type
(field_declaration declarator: (variable_declarator name: (_) @name value: (_)? @end)) @value
(enum_constant name: (_) @name arguments: (_)? @end) @value

[(block) (constructor_body)] @local
[(identifier) (type_identifier)] @identifier
(string_literal) @string
[(line_comment) (block_comment)] @comment
(variable_declarator name: (_) @variable)
((expression_statement) @assertion (#match? @assertion "^(assert|verify)"))

(binary_expression operator: _ @operator)
(assignment_expression operator: _ @operator (#not-eq? @operator "="))
(if_statement condition: (parenthesized_expression (_) @condition))
(ternary_expression condition: (_) @condition)
[(decimal_integer_literal) (decimal_floating_point_literal)] @number
[(true) (false)] @boolean
(expression_statement) @statement
(return_statement (_) @returned)
"""


def _is_public(node: Node, name: str) -> bool:
    return not any(
        "private" in text_of(child).split() for child in node.children if child.type == "modifiers"
    )


_JAVA = Grammar(tree_sitter_java.language(), _QUERY, _is_public)


def outline(path: str, content: bytes) -> Outline | None:
    return _JAVA.outline(content) if path.endswith(".java") else None
