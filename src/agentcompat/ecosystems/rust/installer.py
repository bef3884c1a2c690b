"""See that the Rust which a project names is installed, and download its crates."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from agentcompat.common.errors import InfraError
from agentcompat.ecosystems.install_plan import InstallPlan, InstallRequest, plain_steps
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.rust.host import rustup_home
from agentcompat.ecosystems.toolchain import dotted, version_in

# Compiling ahead only saves time, so it may fail. The project's own crates are cleaned out afterwards, since
# other commits share the result.
_COMPILING_DEPENDENCIES = (
    "cargo test --offline --workspace --no-run; "
    "own=$(cargo tree --offline --workspace --prefix none | sed -n 's,^\\([^ ]*\\) .*(/.*,-p \\1,p' | sort -u)"
    " && cargo clean --offline $own && rm -rf target/*/incremental || rm -rf target"
)


def plan(request: InstallRequest, inputs: Sequence[str]) -> InstallPlan | None:
    if "Cargo.toml" not in request.folder:
        return None
    version = request.install.version
    channel, source = (version, "`install`") if version else _named_channel(request.folder)
    env = _selecting(channel, source) if channel and request.on_host else {}
    return InstallPlan(
        install=request.install,
        summary=f"Rust {channel}".strip(),
        dependencies=plain_steps("cargo fetch", _COMPILING_DEPENDENCIES),
        kept=("target", "Cargo.lock"),
        inputs=tuple(inputs),
        env=env,
    )


def _named_channel(folder: Folder) -> tuple[str, str]:
    for above in folder.and_above():
        for name in ("rust-toolchain", "rust-toolchain.toml"):
            if text := above.text(name).strip():
                channel = above.manifest(name)["toolchain"]["channel"].text if "[" in text else text
                return channel, (above / name).path
    return "", ""


def _selecting(channel: str, source: str) -> dict[str, str]:
    """In the sandbox rustup cannot install, so it is told which of its toolchains is that version."""
    programs = sorted(rustup_home().glob("toolchains/*/bin/rustc")) if shutil.which("rustup") else []
    for program in programs:
        if re.fullmatch(rf"{re.escape(channel)}(-[a-z].*)?", program.parts[-3]):  # then comes the platform
            return {"RUSTUP_TOOLCHAIN": program.parts[-3]}
    versions = {
        each: _version_of(each) for each in programs or map(Path, filter(None, [shutil.which("rustc")]))
    }
    for program, found in versions.items():
        if f"{found}.".startswith(f"{channel}.") or (channel == "stable" and not programs):
            return {"RUSTUP_TOOLCHAIN": program.parts[-3]} if programs else {}
    raise InfraError(
        "setup",
        f"cannot install the project: {source} asks for Rust {channel}, and this machine has "
        f"{', '.join(versions.values()) or 'none'}. Install it, or set `version` under `install` to use another.",
    )


def _version_of(rustc: Path) -> str:
    said = subprocess.run([rustc, "--version"], cwd="/", capture_output=True, text=True).stdout
    return dotted(version_in(said))
