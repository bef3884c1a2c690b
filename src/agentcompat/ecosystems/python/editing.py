"""Edits to Python source."""

from agentcompat.ecosystems.editing import SourceEditor


class PythonEditor(SourceEditor):
    stub = "raise NotImplementedError"
    stub_error = "NotImplementedError"
    booleans = ("True", "False")
    always, never = booleans
    empty_statement = "pass"
    null = "None"


EDITOR = PythonEditor()
