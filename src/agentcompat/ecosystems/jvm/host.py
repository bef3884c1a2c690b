"""The Java of a machine, and Maven's downloads and repositories."""

import re
from collections.abc import Mapping
from pathlib import Path

from agentcompat.ecosystems.host import Host, MirrorSettings

_REPOSITORY = re.compile(r"<(repository|pluginRepository|mirror)>.*?</\1>", re.DOTALL)


class JvmHost(Host):
    tool = "java"
    version_command = "java --version"
    programs = ("java", "mvn")
    variables = ("JAVA_HOME",)

    def downloads(self) -> Mapping[str, Path]:
        return {".m2/repository": Path.home() / ".m2/repository"}

    installers = {"java": MirrorSettings(where_set="MVNW_REPOURL")}
    project_files = ("pom.xml", ".mvn/*", "*.gradle", "*.gradle.kts", "gradle-wrapper.properties")

    def about_mirrors(self, path: str, text: str) -> str:
        return "\n".join(found[0] for found in _REPOSITORY.finditer(text)) if path.endswith(".xml") else text


HOST = JvmHost()
