"""The Rust toolchains of a machine, and Cargo's downloads and registries."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from agentcompat.ecosystems.host import Host, MirrorSettings


def rustup_home() -> Path:
    return Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")


class RustHost(Host):
    tool = "cargo"
    version_command = "cargo --version"
    programs = ("cargo", "rustc")
    variables = ("RUSTUP_TOOLCHAIN",)

    def watched(self, environments: Sequence[Path]) -> Iterable[Path]:
        return rustup_home(), rustup_home() / "toolchains"

    def downloads(self) -> Mapping[str, Path]:
        cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        return {".cargo/registry": cargo / "registry", ".cargo/git": cargo / "git"}

    installers = {"cargo": MirrorSettings(where_set=r"CARGO_REGISTRIES_\w+_INDEX")}
    project_files = (".cargo/config*", "Cargo.toml", "Cargo.lock")


HOST = RustHost()
