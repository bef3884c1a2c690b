"""What is what in Ruby source."""

import tree_sitter_ruby
from tree_sitter import Node

from agentcompat.ecosystems.grammar import Grammar
from agentcompat.ecosystems.outline import Outline

_QUERY = """
(method name: (_) @name parameters: (_)? @parameters body: (_)? @body) @function
(singleton_method name: (_) @name parameters: (_)? @parameters body: (_)? @body) @function
(class name: [(constant) @name (scope_resolution name: (_) @name)] body: (_)? @end) @type
(module name: [(constant) @name (scope_resolution name: (_) @name)] body: (_)? @end) @type
(assignment left: (constant) @name right: (_) @end) @value

(method body: (_) @local)
[(identifier) (constant) (hash_key_symbol)] @identifier
(assignment left: (identifier) @variable)
[(string) (regex)] @string
(interpolation) @interpolation
(call method: (_) @_called arguments: (argument_list (string) @import)
  (#any-of? @_called "require" "require_relative"))
(comment) @comment
(call arguments: (argument_list . (string) @title) block: (_))
([(body_statement (call) @assertion) (block_body (call) @assertion)] (#match? @assertion "^(assert|refute|expect)"))

(binary operator: _ @operator)
(operator_assignment operator: _ @operator)
(if condition: (_) @condition)
(if_modifier condition: (_) @condition)
[(integer) (float)] @number
[(true) (false)] @boolean
(method body: (body_statement [(call) (assignment) (operator_assignment)] @statement))
(return (argument_list (_) @returned))
"""


def _is_public(node: Node, name: str) -> bool:
    """A bare `private` holds for the methods below it."""
    above = node.prev_named_sibling
    while above and above.text not in (b"private", b"protected", b"public"):
        above = above.prev_named_sibling
    return node.type != "method" or above is None or above.text == b"public"


_RUBY = Grammar(tree_sitter_ruby.language(), _QUERY, _is_public)


def outline(path: str, content: bytes) -> Outline | None:
    return _RUBY.outline(content)
