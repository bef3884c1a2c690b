"""The tree-sitter query that outlines Rust source."""

import tree_sitter_rust
from tree_sitter import Node

from agentcompat.ecosystems.grammar import Grammar
from agentcompat.ecosystems.outline import Outline

_QUERY = r"""
(function_item name: (_) @name parameters: (_) @parameters body: (_) @body) @function
(function_signature_item name: (_) @name parameters: (_) @parameters) @function
(macro_definition name: (_) @name . _ @end) @function
(struct_item name: (_) @name body: (field_declaration_list)? @end) @type
(enum_item name: (_) @name body: (_) @end) @type
(trait_item name: (_) @name body: (_) @end) @type
(mod_item name: (_) @name body: (_)? @end) @type
(type_item name: (_) @name) @type
(impl_item type: [(type_identifier) @name (generic_type type: (_) @name)]) @scope
(enum_variant name: (_) @name) @value
(field_declaration name: (_) @name) @value
(const_item name: (_) @name value: (_)? @end) @value
(static_item name: (_) @name value: (_)? @end) @value

(block) @local
[(identifier) (field_identifier) (type_identifier) (shorthand_field_identifier)] @identifier
[(string_literal) (raw_string_literal)] @string
[(line_comment) (block_comment)] @comment
(let_declaration pattern: (identifier) @variable)
(array_expression (tuple_expression) @row)
((expression_statement (macro_invocation)) @assertion (#match? @assertion "^\w*assert"))
((block (macro_invocation) @assertion) (#match? @assertion "^\w*assert"))
((attribute_item) @test
  (#match? @test "^#\\[\\s*(cfg\\(\\s*(all\\(\\s*)?test\\b|(\\w+::)*(\\w*test|test_case|quickcheck)\\b)"))

(binary_expression operator: _ @operator)
(compound_assignment_expr operator: _ @operator)
(if_expression condition: (_) @condition (#not-match? @condition "\\blet\\b"))
[(integer_literal) (float_literal)] @number
(boolean_literal) @boolean
(expression_statement
  [(call_expression) (try_expression) (assignment_expression) (compound_assignment_expr)]) @statement
(return_expression (_) @returned)
"""


def _is_public(node: Node, name: str) -> bool:
    owner = node.parent and node.parent.parent
    if owner and (owner.type in ("enum_item", "trait_item") or owner.child_by_field_name("trait")):
        return True
    return any(child.type == "visibility_modifier" and child.text == b"pub" for child in node.children)


_RUST = Grammar(tree_sitter_rust.language(), _QUERY, _is_public)


def outline(path: str, content: bytes) -> Outline | None:
    return _RUST.outline(content)
