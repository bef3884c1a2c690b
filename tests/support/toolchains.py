"""Node, Go, Rust and JavaScript's test runners, as scripts/components/toolchains.sh installs them.

Import the `toolchains` fixture into a test module to have `node`, `npm`, `go` and `cargo` on PATH.
"""

import os
from pathlib import Path

import pytest

from tests.support.components import component


@pytest.fixture
def toolchains(_private_machine, monkeypatch):
    folders = [str(component(f"{name}/bin")) for name in ("node", "go", "rust")]
    # It holds no programs, but a sandbox shows what is on PATH, and `add_js_runners` links to it.
    folders.append(str(component("js-runners/node_modules")))
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.environ["PATH"]]))


@pytest.fixture
def bun(_private_machine, monkeypatch):
    monkeypatch.setenv("PATH", str(component("bun/node_modules/.bin")), prepend=os.pathsep)


def warm_go_cache():
    """A shell line, for `setup` or before `go test`, that spares a fresh home building the standard library."""
    return f"mkdir -p ~/.cache && cp -Rs {component('go/cache')} ~/.cache/go-build && rm -f ~/.cache/go-build/trim.txt"


def add_js_runners(repo: Path):
    """Give a repository JavaScript's test runners, linked as pnpm would. It should ignore node_modules/."""
    (repo / "node_modules").mkdir()
    for package in component("js-runners/node_modules").iterdir():
        (repo / "node_modules" / package.name).symlink_to(package)
