"""Find CMake projects that have tests.

`setup` configures, which may download, and compiles ahead. That compiling may fail: a task can start from a
commit that does not build.
"""

import re
from collections.abc import Iterator

from agentcompat.ecosystems.cmake.lists import DECLARES_TESTS, commands
from agentcompat.ecosystems.project import PLAIN_IMAGE, Folder, Project, is_aside, outermost

_TEST_OPTION = re.compile(r"(?i)(\w+_)?(BUILD_?)?(UNIT_?)?TEST(S|ING)?")
_COSTLY_OPTION = re.compile(r"(?i)(^|_)(DISABLE|NO|SKIP|FUZZ\w*|PERF\w*|BENCH\w*|CUDA|GPU|INSTALL|VALGRIND)_")


def cmake_projects(root: Folder, *, on_host: bool) -> Iterator[Project]:
    for folder in outermost(root.folders_with("CMakeLists.txt")):
        lists = [name for name in folder.names() if name.endswith(("CMakeLists.txt", ".cmake"))]
        called = {each.name for each in commands(folder.text(*(n for n in lists if not is_aside(n))))}
        if not called & {*DECLARES_TESTS, "gtest_add_tests", "doctest_discover_tests"}:
            continue
        build = "cmake-build" if (folder / "build").names() or "BUILD" in folder else "build"
        configure = " ".join([f"cmake -S . -B {build}", *_test_options(folder)])
        compile_ = f"cmake --build {build} --parallel 4"
        yield Project(
            folder=folder.path,
            summary="CMake, CTest",
            setup=folder.commands(configure, f"{compile_} || true"),
            builds=folder.commands(f"{configure} && {compile_}"),
            tests=folder.commands(f"ctest --test-dir {build} --output-on-failure"),
            image=PLAIN_IMAGE,
            slow=True,
            notes=() if on_host else ("Name an `image` that has CMake.",),
        )


def _test_options(folder: Folder) -> list[str]:
    options = (each.subject[-1] for each in commands(folder.text("CMakeLists.txt")) if each.name == "option")
    wanted = (name for name in options if _TEST_OPTION.fullmatch(name) and not _COSTLY_OPTION.search(name))
    return [f"-D{name}=ON" for name in dict.fromkeys(wanted)]
