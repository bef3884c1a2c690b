"""Layers as an engine's options. An engine can only bind what exists, so stand-ins live in the cache."""

import csv
import io
import os
from pathlib import Path

from agentcompat.common.digest import digest
from agentcompat.common.files import cache_folder, write_atomically
from agentcompat.sandbox.command import Mount
from agentcompat.sandbox.layout import Layer
from agentcompat.sandbox.toolchains import within


def cached(*key: object) -> Path:
    return cache_folder() / "containers" / digest(*key)[:16]


def text_mount(text: str, target: Path) -> Mount:
    source = cached("text", text)
    if not source.exists():
        write_atomically(source, os.fsencode(text))
    source.chmod(0o644)  # a service may have become another user
    return Mount(source, target)


def mount_options(layers: list[Layer]) -> list[str]:
    sources = [_source(layer, layers) for layer in layers]
    options = []
    for index, (layer, source) in enumerate(zip(layers, sources, strict=True)):
        below = [each for each in range(index) if within(layer.target, layers[each].target)]
        if below and layers[below[-1]].kind != "read":
            point = sources[below[-1]] / Path(layer.target).relative_to(layers[below[-1]].target)
            _make_mount_point(point, source)
        fields = ["type=bind", f"source={source}", f"target={layer.target}"]
        row = io.StringIO()
        csv.writer(row, lineterminator="").writerow(
            fields if layer.kind == "write" else [*fields, "readonly"]
        )
        options.append(f"--mount={row.getvalue()}")
    return options


def _source(layer: Layer, layers: list[Layer]) -> Path:
    if layer.kind == "empty file":
        return text_mount("", Path(layer.target)).source
    if layer.kind == "empty folder":
        # Not a tmpfs, which Podman would fill with a copy of what it covers.
        folder = cached("empty", [each.target for each in layers if within(each.target, layer.target)])
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    return Path(layer.source)


def _make_mount_point(point: Path, source: Path) -> None:
    """A mount point that the engine made inside the workspace would belong to root."""
    if not point.exists() and point.resolve() == point:  # never through a link that a patch has made
        point.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            point.mkdir(exist_ok=True)
        else:
            point.touch()
