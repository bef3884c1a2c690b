"""Edits to Python source."""

from agentcompat.ecosystems.editing import Editor


class PythonEditor(Editor):
    stub = "raise NotImplementedError"
    stub_error = "NotImplementedError"
    booleans = ("True", "False")
    always, never = booleans
    empty_statement = "pass"
    null = "None"


EDITOR = PythonEditor()
