"""Edits to Rust source."""

from agentcompat.ecosystems.editing import Editor


class RustEditor(Editor):
    stub = "{ todo!() }"
    empty_statement = ""


EDITOR = RustEditor()
