"""Java, Kotlin, Groovy and Scala: Maven and Gradle, through the JUnit reports that they write."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from agentcompat.ecosystems.dependency import Format
from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.scripts import Scripts

_LANGUAGES = {"java": ".java", "kotlin": ".kt", "groovy": ".groovy", "scala": ".scala"}
_WRAPPER = re.compile(r"(^|&& |; )(?=(?:sh |\./|sh \./)mvnw )")


class Jvm(Ecosystem):
    name = "jvm"
    suffixes = tuple(_LANGUAGES.values())

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.jvm.project import java_projects

        return java_projects(root)

    test_command = r"(?:sh (?:\./)?)?(?:mvnw?|gradlew?) (?:[^\s;&|]+ )*?(?:\S*:)?(?:test|verify|check)"
    shims = ("mvn",)
    start_errors = (r"\[ERROR\] The goal you specified requires a project",)
    report_folders = {
        "target/surefire-reports": "maven",
        "target/failsafe-reports": "maven",
        "build/test-results": "gradle",
    }
    build_files = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")

    def hook_settings(self, config: "HookConfig") -> Mapping[str, str]:
        files = [PurePosixPath(path) for path in config.only or ()]
        # Whole classes: how to name one test depends on the framework, and on Surefire's release.
        classes = (f"{file.stem},{file.stem}$*" for file in files)
        return {"maven_only": ",".join(classes) if all(file.suffix == ".java" for file in files) else ""}

    def shell_line(self, command: str) -> str:
        return _WRAPPER.sub(r'\1"$AGENTCOMPAT_HOOKS/jvm/maven.sh" ', command)

    def files_of_class(self, name: str) -> Iterable[tuple[str, str]]:
        path = name.partition("$")[0].replace(".", "/")
        return ((f"src/test/{language}/{path}{suffix}", name) for language, suffix in _LANGUAGES.items())

    task_files = {"mvnw": ("mvnw",), "gradlew": ("gradlew",)}
    support = tuple(f"**/src/test/{folder}/**" for folder in (*_LANGUAGES, "resources"))
    settings = ("**/.mvn/{maven.config,jvm.config,extensions.xml}",)
    shared_files = ("pom.xml",)

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.jvm.pom import moves_tests

        return before if before and after and moves_tests(before.content, after.content) else after

    def is_named_like_a_test(self, path: str) -> bool:
        return "src/main/" not in path and super().is_named_like_a_test(path)

    packages = "maven"
    package_notations = ("maven", "mvn")
    dependency_files = {"pom.xml": Format("maven", "jvm.dependencies.read")}

    def package_spellings(self, name: str) -> Iterable[str]:
        coordinates = name.lower().replace("/", ":")  # a package URL parts them with a slash
        return coordinates, coordinates.rpartition(":")[2]


ECOSYSTEM = Jvm()
