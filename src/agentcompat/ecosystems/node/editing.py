"""Edits to JavaScript and TypeScript source."""

from agentcompat.ecosystems.editing import Editor


class NodeEditor(Editor):
    stub = '{ throw new Error("not implemented"); }'
    null = "undefined"


EDITOR = NodeEditor()
