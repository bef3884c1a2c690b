"""Find Go modules.

Tests get a fresh home, so `setup` compiles ahead. That compiling may fail:
a task can start from a commit that does not build.
"""

from collections.abc import Iterator

from agentcompat.config.install import Install
from agentcompat.ecosystems.project import Folder, Project


def go_projects(root: Folder) -> Iterator[Project]:
    modules = root.folders_with("go.mod")
    for folder in modules:
        inner = tuple(f"{folder.way_to(other)}/" for other in modules if folder.holds(other))
        if any(name.endswith("_test.go") and not name.startswith(inner) for name in folder.names()):
            yield Project(
                folder=folder.path,
                summary="Go",
                install=(Install(language="go", folder=folder.path),),
                setup=folder.commands("go test -run NONE ./... || true"),
                tests=folder.commands("go test ./..."),
                image="golang:1",
                installers=("go",),
            )
