"""Edits to JavaScript and TypeScript source."""

from agentcompat.ecosystems.editing import SourceEditor


class NodeEditor(SourceEditor):
    stub = '{ throw new Error("not implemented"); }'
    null = "undefined"


EDITOR = NodeEditor()
