"""C and C++, built with CMake and tested with CTest."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from agentcompat.ecosystems.cmake.globs import TEST_SOURCES
from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.recorder import Recorder
    from agentcompat.ecosystems.scripts import Scripts

_LONGEST_PATTERN = 10_000


class CMake(Ecosystem):
    name = "cmake"
    suffixes = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp")

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.cmake.project import cmake_projects

        return cmake_projects(root, on_host=on_host)

    test_command = "ctest"
    shims = ("ctest",)
    start_errors = (r"Failed to change working directory to", r"CMake Error: Unknown argument")

    def hook_settings(self, config: "HookConfig") -> Mapping[str, str]:
        groups = list((config.only or {}).values())
        names = (re.sub(r"[][^$.|?*+()\\]", r"\\\g<0>", name) for group in groups for name in group)
        pattern = f"^({'|'.join(names)})$"
        return {"ctest_only": pattern if groups and all(groups) and len(pattern) < _LONGEST_PATTERN else ""}

    def read_results(self, config: "HookConfig", stdout: str, stderr: str, recorder: "Recorder") -> None:
        if reports := sorted(config.reports.glob("ctest-*/report.xml")):
            from agentcompat.ecosystems.cmake.results import read_reports

            read_reports(reports, recorder)

    support = TEST_SOURCES
    settings = ("**/CTest{Config,Custom}.cmake",)
    shared_files = ("CMakeLists.txt",)

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.cmake.lists import with_start_tests

        return with_start_tests(before, after)


ECOSYSTEM = CMake()
