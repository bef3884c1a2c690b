"""Go, Rust, Maven, Gradle and make.

Tests get a fresh home and no network, so `setup` downloads and compiles ahead. That compiling may fail:
a task can start from a commit that does not build.
"""

import re
from collections.abc import Iterator

from agentcompat.authoring.projects.model import PLAIN_IMAGE, Folder, Project, outermost

_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def go_projects(root: Folder) -> Iterator[Project]:
    modules = root.folders_with("go.mod")
    for folder in modules:
        inner = tuple(f"{folder.way_to(other)}/" for other in modules if folder.holds(other))
        if any(name.endswith("_test.go") and not name.startswith(inner) for name in folder.names()):
            yield Project(
                folder=folder.path,
                summary="Go",
                setup=folder.commands("go mod download", "go test -run NONE ./... || true"),
                tests=folder.commands("go test ./..."),
                image="golang:1",
                installers=("go",),
            )


def rust_projects(root: Folder) -> Iterator[Project]:
    for folder in outermost(root.folders_with("Cargo.toml")):
        is_workspace = "workspace" in folder.manifest("Cargo.toml").fields
        test = "cargo test --offline" + (" --workspace" if is_workspace else "")
        if "[test]" in (sources := _rust_sources(folder)) or "::test" in sources or "/// ```" in sources:
            yield Project(
                folder=folder.path,
                summary="Rust",
                setup=folder.commands("cargo fetch", f"{test} --no-run || true"),
                tests=folder.commands(test),
                image="rust:1",
                installers=("cargo",),
                slow=True,
            )


def _rust_sources(folder: Folder) -> str:
    sources = [name for name in folder.names() if name.endswith(".rs")]
    return folder.text(*sorted(sources, key=lambda name: "test" not in name)[:200])


def java_projects(root: Folder) -> Iterator[Project]:
    for folder in outermost(root.folders_with("pom.xml", *_GRADLE_FILES)):
        # Both download parts of their test runner only when tests really run.
        if "pom.xml" in folder:
            name, image = "Maven", "maven:3-eclipse-temurin-21"
            program = ("sh mvnw" if "mvnw" in folder else "mvn") + " --batch-mode"
            setup, test = f"{program} test -Dmaven.test.failure.ignore", f"{program} --offline test"
        else:
            name, image = "Gradle", "gradle:jdk21"
            program = ("sh gradlew" if "gradlew" in folder else "gradle") + " --no-daemon --continue"
            setup = f"{program} testClasses && {{ {program} test || true; }}"
            test = f"{program} --offline --no-build-cache cleanTest test"
        yield Project(
            folder=folder.path,
            summary=name,
            setup=folder.commands(setup),
            tests=folder.commands(test),
            image=image,
            installers=("java",),
            slow=True,
        )


def make_projects(root: Folder) -> Iterator[Project]:
    for folder in outermost(root.folders_with(*_MAKEFILES)):
        rules = folder.text(*_MAKEFILES)
        targets = [name for name in ("test", "check", "tests") if re.search(rf"(?m)^{name} *:(?!=)", rules)]
        if targets:
            yield Project(
                folder=folder.path,
                summary="make",
                tests=folder.commands(f"make {targets[0]}"),
                image=PLAIN_IMAGE,
                notes=("If the tests need packages, install them in `setup`: tests have no network.",),
            )
