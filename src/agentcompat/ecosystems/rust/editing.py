"""Edits to Rust source."""

from agentcompat.ecosystems.editing import Editor


class RustEditor(Editor):
    stub = "{ todo!() }"
    stub_error = "not yet implemented"
    empty_statement = ""


EDITOR = RustEditor()
