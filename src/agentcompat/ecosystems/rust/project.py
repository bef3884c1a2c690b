"""Find Cargo packages and workspaces.

Tests get a fresh home, so `setup` compiles ahead. That compiling may fail:
a task can start from a commit that does not build.
"""

from collections.abc import Iterator

from agentcompat.config.install import Install
from agentcompat.ecosystems.project import Folder, Project, outermost


def rust_projects(root: Folder) -> Iterator[Project]:
    for folder in outermost(root.folders_with("Cargo.toml")):
        is_workspace = "workspace" in folder.manifest("Cargo.toml").fields
        test = "cargo test --offline" + (" --workspace" if is_workspace else "")
        if "[test]" in (sources := _rust_sources(folder)) or "::test" in sources or "/// ```" in sources:
            yield Project(
                folder=folder.path,
                summary="Rust",
                install=(Install(language="rust", folder=folder.path),),
                setup=folder.commands(f"{test} --no-run || true"),
                tests=folder.commands(test),
                image="rust:1",
                installers=("cargo",),
                slow=True,
            )


def _rust_sources(folder: Folder) -> str:
    sources = [name for name in folder.names() if name.endswith(".rs")]
    return folder.text(*sorted(sources, key=lambda name: "test" not in name)[:200])
