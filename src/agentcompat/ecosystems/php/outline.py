"""What is what in PHP source."""

import tree_sitter_php
from tree_sitter import Node

from agentcompat.ecosystems.grammar import Grammar, text_of
from agentcompat.ecosystems.outline import Outline

_QUERY = """
(function_definition name: (_) @name parameters: (_) @parameters body: (_) @body) @function
(method_declaration name: (_) @name parameters: (_) @parameters body: (_)? @body) @function
(class_declaration name: (_) @name body: (_) @end) @type
(interface_declaration name: (_) @name body: (_) @end) @type
(trait_declaration name: (_) @name body: (_) @end) @type
(enum_declaration name: (_) @name body: (_) @end) @type
(enum_case name: (_) @name value: (_)? @end) @value
(const_declaration (const_element . (name) @name . (_) @end)) @value
(property_declaration (property_element name: (variable_name (name) @name) default_value: (_)? @end)) @value

(function_definition body: (_) @local)
(method_declaration body: (_) @local)
(name) @identifier
(assignment_expression left: (variable_name (name) @variable))
[(string) (encapsed_string)] @string
(encapsed_string [(variable_name) (member_access_expression) (subscript_expression)] @interpolation)
(comment) @comment
(return_statement (array_creation_expression (array_element_initializer (array_creation_expression)) @row))
((expression_statement) @assertion (#match? @assertion "^([$]this->|self::|static::)?(assert|expect)"))

(binary_expression operator: _ @operator)
(augmented_assignment_expression operator: _ @operator)
(if_statement condition: (parenthesized_expression (_) @condition))
[(integer) (float)] @number
(boolean) @boolean
(expression_statement) @statement
(return_statement (_) @returned)
"""


def _is_public(node: Node, name: str) -> bool:
    return all(text_of(child) == "public" for child in node.children if child.type == "visibility_modifier")


_PHP = Grammar(tree_sitter_php.language_php(), _QUERY, _is_public)


def outline(path: str, content: bytes) -> Outline | None:
    return _PHP.outline(content)
