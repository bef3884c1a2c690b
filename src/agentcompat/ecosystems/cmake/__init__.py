"""C and C++, built with CMake and tested with CTest."""

from typing import TYPE_CHECKING

from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.scripts import Scripts


class CMake(Ecosystem):
    name = "cmake"
    suffixes = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp")

    test_command = "ctest"
    settings = ("**/CTest{Config,Custom}.cmake",)
    shared_files = ("CMakeLists.txt",)

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.cmake.lists import with_start_tests

        return with_start_tests(before, after)


ECOSYSTEM = CMake()
