"""How a language spells the few edits that we make to source: a function's stub, and small mutations."""

import importlib
from functools import cache
from pathlib import Path

from agentcompat.ecosystems import UNKNOWN, ecosystem_of


class SourceEditor:
    """A folder's `editing.py` subclasses this, and names an instance `EDITOR`. The defaults suit C's family."""

    stub: str | None = None
    """Takes the place of a `Definition.body`, and fails when called. Without it, no task is generated."""
    stub_error = "not implemented"
    """What the stub says when it is called."""
    booleans = ("true", "false")
    # The condition stays, since a variable that nothing uses may not compile.
    always = "true || ({})"
    never = "false && ({})"
    empty_statement = ";"
    null: str | None = None
    """A value that any function may return."""

    def tidied(self, before: bytes, after: bytes) -> bytes:
        """`after`, without whatever would no longer compile now that code was removed from `before`."""
        return after


def editor_of(path: str) -> SourceEditor:
    ecosystem = ecosystem_of(path)
    return SourceEditor() if ecosystem is UNKNOWN else _editor_in(ecosystem.name)


@cache
def _editor_in(folder: str) -> SourceEditor:
    if not (Path(__file__).parent / folder / "editing.py").exists():
        return SourceEditor()
    editor: SourceEditor = importlib.import_module(f"{__package__}.{folder}.editing").EDITOR
    return editor
