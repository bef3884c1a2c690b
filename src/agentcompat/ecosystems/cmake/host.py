"""The CMake and the compiler of a machine."""

from agentcompat.ecosystems.host import Host


class CMakeHost(Host):
    tool = "cmake"
    version_command = "cmake --version"
    programs = ("cmake", "cc", "make")


HOST = CMakeHost()
