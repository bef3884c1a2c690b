"""A change to what a project depends on."""

from typing import Literal

from agentcompat.records.base import Record, Text


class DependencyChange(Record):
    name: Text
    ecosystem: str
    kind: Literal["added", "removed", "version", "source"]
    direct: bool
    file: Text
    line: int | None = None
    alias: Text | None = None
    group: Text | None = None
    before: Text | None = None
    after: Text | None = None
