"""Edits to Rust source."""

from agentcompat.ecosystems.editing import SourceEditor


class RustEditor(SourceEditor):
    stub = "{ todo!() }"
    stub_error = "not yet implemented"
    empty_statement = ""


EDITOR = RustEditor()
