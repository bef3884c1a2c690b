"""Find Maven and Gradle builds."""

from collections.abc import Iterator

from agentcompat.ecosystems.project import Folder, Project, outermost

_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")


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
