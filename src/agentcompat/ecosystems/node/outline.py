"""The tree-sitter query that outlines JavaScript and TypeScript source."""

import tree_sitter_typescript
from tree_sitter import Node

from agentcompat.ecosystems.grammar import Grammar, text_of
from agentcompat.ecosystems.outline import Outline

_FUNCTION = """[
  (arrow_function [parameters: (_) parameter: (_)] @parameters body: (_) @body)
  (function_expression parameters: (_) @parameters body: (_) @body)
  (generator_function parameters: (_) @parameters body: (_) @body)]"""
_QUERY = f"""
(function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @function
(generator_function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @function
(method_definition name: (_) @name parameters: (_) @parameters body: (_) @body) @function
(method_signature name: (_) @name parameters: (_) @parameters) @function
(function_signature name: (_) @name parameters: (_) @parameters) @function
(variable_declarator name: (identifier) @name value: {_FUNCTION}) @function
(public_field_definition name: (_) @name value: {_FUNCTION}) @function
(pair key: (property_identifier) @name value: {_FUNCTION}) @function
(assignment_expression left: (member_expression property: (_) @name) right: {_FUNCTION}) @function
(class_declaration name: (_) @name body: (_) @end) @type
(abstract_class_declaration name: (_) @name body: (_) @end) @type
(class name: (_) @name body: (_) @end) @type
(interface_declaration name: (_) @name body: (_) @end) @type
(enum_declaration name: (_) @name body: (_) @end) @type
(type_alias_declaration name: (_) @name value: (_) @end) @type
(variable_declarator name: (identifier) @name value: (_)? @end) @value
(public_field_definition name: (_) @name value: (_)? @end) @value
(property_signature name: (_) @name) @value
(enum_body name: (_) @name @value)
(enum_assignment name: (_) @name value: (_) @end) @value
(assignment_expression left: (member_expression property: (_) @name) right: (_) @end) @value
(export_specifier alias: (_) @name) @value

[(statement_block) (formal_parameters) (arrow_function)] @local
[(identifier) (property_identifier) (private_property_identifier) (type_identifier)
 (shorthand_property_identifier) (shorthand_property_identifier_pattern)] @identifier
[(string) (template_string) (regex)] @string
(template_substitution) @interpolation
(import_statement source: (_) @import)
(export_statement source: (_) @import)
(call_expression function: (_) @_called arguments: (arguments . (string) @import)
  (#any-of? @_called "require" "import"))
(comment) @comment
(variable_declarator name: (identifier) @variable)
(arguments . [(string) (template_string)] @title [(arrow_function) (function_expression)] .)
(variable_declarator value: (array [(object) (array)] @row))
(for_in_statement right: (array [(object) (array)] @row))
(call_expression function: (member_expression property: (_) @_each (#any-of? @_each "each" "for"))
  arguments: (arguments (array (_) @row)))
((expression_statement) @assertion
  (#match? @assertion "^(await )?(expect|assert|(s[0-9]?)*t(?!.(?:test|end|plan|teardown|comment))[^a-zA-Z0-9_(])"))
(call_expression function: (_) @_asserts arguments: (arguments (_) (_) . (string) @label .)
  (#match? @_asserts "^(assert|(s[0-9]?)*t)[^a-zA-Z0-9_]"))
(call_expression function: (_) @_asserts arguments: (arguments . (_) . (string) @label .)
  (#match? @_asserts "^(assert|(assert|(s[0-9]?)*t)[.](ok|notOk|doesNotThrow))$"))
(call_expression function: [(identifier) @callee (member_expression property: (_) @callee)] arguments: (arguments))

(binary_expression operator: _ @operator)
(augmented_assignment_expression operator: _ @operator)
(if_statement condition: (parenthesized_expression (_) @condition))
(ternary_expression condition: (_) @condition)
(number) @number
[(true) (false)] @boolean
(expression_statement [(call_expression) (await_expression) (assignment_expression)
  (augmented_assignment_expression) (update_expression)]) @statement
(return_statement (_) @returned)
"""


def _is_public(node: Node, name: str) -> bool:
    modifiers = (text_of(child) for child in node.children if child.type == "accessibility_modifier")
    return not name.startswith(("_", "#")) and next(modifiers, "public") == "public"


# JavaScript is read as TSX, which takes both JSX and type annotations. TypeScript proper has `<T>value` instead.
_TSX = Grammar(tree_sitter_typescript.language_tsx(), _QUERY, _is_public)
_TYPESCRIPT = Grammar(tree_sitter_typescript.language_typescript(), _QUERY, _is_public)


def outline(path: str, content: bytes) -> Outline | None:
    if path.endswith((".vue", ".svelte")):
        return None
    return (_TYPESCRIPT if path.endswith((".ts", ".mts", ".cts")) else _TSX).outline(content)
