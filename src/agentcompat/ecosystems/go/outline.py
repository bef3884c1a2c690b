"""The tree-sitter query that outlines Go source."""

import tree_sitter_go

from agentcompat.ecosystems.grammar import Grammar
from agentcompat.ecosystems.outline import Outline

_QUERY = """
(function_declaration name: (_) @name parameters: (_) @parameters body: (_)? @body) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner
    (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name parameters: (_) @parameters body: (_)? @body) @function
(method_elem name: (_) @name parameters: (_) @parameters) @function
(type_declaration
  . (type_spec name: (_) @name type: [(struct_type (field_declaration_list) @end) (interface_type "{" @end)]) .) @type
(type_spec name: (_) @name type: [(struct_type (field_declaration_list) @end) (interface_type "{" @end)]) @type
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(field_declaration name: (_) @name) @value
(const_spec name: (identifier) @name value: (_)? @end) @value
(var_spec name: (identifier) @name value: (_)? @end) @value

[(block) (parameter_list) (expression_list)] @local
[(identifier) (field_identifier) (type_identifier) (package_identifier)] @identifier
[(interpreted_string_literal) (raw_string_literal)] @string
(import_spec path: (_) @import)
(comment) @comment
(short_var_declaration left: (expression_list (identifier) @variable))
(range_clause left: (expression_list (identifier) @variable))
(var_spec name: (identifier) @variable)
(composite_literal type: [(slice_type) (implicit_length_array_type) (map_type)] body: (literal_value [
  (literal_element (literal_value)) (keyed_element (literal_element (literal_value)))] @row))
((if_statement) @assertion (#match? @assertion "[tb][.](Error|Fatal|Fail)"))
((expression_statement) @assertion (#match? @assertion "^(assert|require|expect|check)"))

(binary_expression operator: _ @operator)
(assignment_statement operator: _ @operator (#not-eq? @operator "="))
(if_statement condition: (_) @condition)
[(int_literal) (float_literal)] @number
[(true) (false)] @boolean
[(expression_statement) (assignment_statement) (inc_statement) (dec_statement)] @statement
(return_statement (expression_list (_) @returned))
"""
_GO = Grammar(tree_sitter_go.language(), _QUERY, lambda _, name: name[:1].isupper())


def outline(path: str, content: bytes) -> Outline | None:
    return _GO.outline(content)
