"""Order the layers of a sandbox's file system, so that the right one is on top at each path."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from agentcompat.sandbox.command import Command
from agentcompat.sandbox.toolchains import ToolchainFiles, within


@dataclass(frozen=True)
class Layer:
    kind: Literal["read", "write", "link", "empty folder", "empty file"]
    target: str
    source: str = ""


def arrange(command: Command, needs: ToolchainFiles, system: Iterable[str] = ()) -> list[Layer]:
    """Parents come before children. The command's own mounts are never covered by a toolchain."""
    own = [
        Layer("write" if mount.writable else "read", str(mount.target), os.path.realpath(mount.source))
        for mount in command.mounts
    ]
    layers: list[Layer] = []
    for path in sorted({*system, *needs.paths, *needs.links}):
        if not any(within(path, layer.target) for layer in (*own, *layers)):
            link = needs.links.get(path)
            layers.append(Layer("link", path, link) if link else Layer("read", path, path))
    layers += own
    hidden = sorted({os.path.realpath(path) for path in command.hidden} | needs.credentials)
    readable = tuple(layer.source for layer in layers if layer.kind == "read")
    for path in hidden:
        if path.startswith(readable):
            layers += _covers(path, layers)
    return sorted(layers, key=lambda layer: layer.target.count("/"))


def _covers(hidden: str, layers: list[Layer]) -> list[Layer]:
    """An empty stand-in for each place where a read-only layer would show the hidden path."""
    covers = []
    for layer in layers:
        if layer.kind == "read" and within(hidden, layer.source) and os.path.exists(hidden):  # noqa: PTH110
            target = layer.target + hidden[len(layer.source) :]
            above = [other for other in reversed(layers) if within(target, other.target)]
            if max(above, key=lambda other: len(other.target)) is layer:
                covers.append(Layer("empty folder" if os.path.isdir(hidden) else "empty file", target))  # noqa: PTH112
    return covers
