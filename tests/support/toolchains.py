"""Node, Go, Rust, Jest and Vitest, as scripts/components/toolchains.sh installs them.

Import the `toolchains` fixture into a test module to have `node`, `npm`, `go` and `cargo` on PATH.
"""

import os
from pathlib import Path

import pytest

from tests.support.components import component


@pytest.fixture
def toolchains(_private_machine, monkeypatch):
    folders = [str(component(f"{name}/bin")) for name in ("node", "go", "rust")]
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.environ["PATH"]]))


def warm_go_cache():
    """A shell line, for `setup` or before `go test`, that spares a fresh home building the standard library."""
    return f"mkdir -p ~/.cache && cp -Rs {component('go/cache')} ~/.cache/go-build && rm -f ~/.cache/go-build/trim.txt"


def add_js_runners(repo: Path):
    """Give a repository Jest and Vitest, as `npm install` would. It should ignore node_modules/."""
    source = component("js-runners/node_modules")
    for folder, subfolders, names in os.walk(source):
        copy = repo / "node_modules" / Path(folder).relative_to(source)
        copy.mkdir(parents=True)
        for path in (Path(folder, name) for name in names + subfolders):
            if path.is_symlink():
                (copy / path.name).symlink_to(path.readlink())
            elif path.is_file():
                _link_or_copy(path, copy / path.name)


def _link_or_copy(source, target):
    try:
        target.hardlink_to(source)
    except OSError:  # another file system
        target.write_bytes(source.read_bytes())
        target.chmod(source.stat().st_mode)
