"""Go: modules, and `go test`."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from agentcompat.ecosystems.dependency import Format
from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.recorder import Recorder
    from agentcompat.ecosystems.scripts import Scripts
    from agentcompat.git.tree import Tree

_SUMS = Format("go", "go.dependencies.read_sums", "lockfile")


class Go(Ecosystem):
    name = "go"
    suffixes = (".go",)
    order = 30

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.go.project import go_projects

        return go_projects(root)

    learnt_options = r"-tags[ =](?:'[^']*'|\w\S*)|-short"
    test_command = "go test|gotestsum"
    shims = ("go",)
    start_errors = (
        r"go(?: \w+)?: (?:unknown command|cannot find main module|go\.mod file not found)",
        r"pattern \S+: directory prefix \S+ does not contain main module",
        r"flag provided but not defined.*\nusage: go ",
    )
    file_runners = "go test"

    def hook_settings(self, config: "HookConfig") -> Mapping[str, str]:
        # A line for each test to run again: its package's folder, a tab, and its name or nothing for all.
        only = (
            f"{(config.root / file).parent if file.endswith('.go') else config.root / file}\t{test.rpartition('::')[2]}"
            for file, tests in (config.only or {}).items()
            for test in tests or [""]
        )
        return {"go_flags": f"-count=1 \"-exec='{config.hooks}/go/exec.sh'\"", "go_only": "\n".join(only)}

    def read_results(self, config: "HookConfig", stdout: str, stderr: str, recorder: "Recorder") -> None:
        packages = list(config.reports.glob("go-*"))
        if packages or (config.reports / "ran-go").exists():
            from agentcompat.ecosystems.go.results import read_build_failures, read_package

            for report in packages:
                read_package(report, config.canary, recorder)
            read_build_failures(stdout, stderr, recorder)

    def runner_arguments(self, test_files: Sequence[str]) -> Sequence[str]:
        return sorted({f"./{posixpath.dirname(path)}".rstrip("/") for path in test_files})

    linter_settings = {"golangci-lint": r"\.golangci\.\w+"}
    support = ("**/*_test.go", "**/testdata/**", "**/*.golden")
    collects_by_name = True

    def is_named_like_a_test(self, path: str) -> bool:
        return path.endswith("_test.go")

    def package_names(self, path: str, tree: "Tree") -> Collection[str]:
        from agentcompat.ecosystems.go.results import package_names

        return package_names(path, tree)

    def is_runner_setting(self, path: str, scripts: "Scripts") -> bool:
        if not path.endswith("/go.mod") or path in scripts.tree:
            return False
        folder = path.removesuffix("go.mod")  # `./...` stops at a module of its own
        return any(old.startswith(folder) and old.endswith("_test.go") for old in scripts.tree.paths())

    packages = "go"
    package_notations = ("golang", "go")
    dependency_files = {
        "go.mod": Format("go", "go.dependencies.read", lockfiles=("go.sum",)),
        "go.work": Format("go", "go.dependencies.read", "settings"),
        "go.sum": _SUMS,
        "go.work.sum": _SUMS,
    }

    def package_spellings(self, name: str) -> Iterable[str]:
        return name.lower(), re.sub(r"[/.]v\d+$", "", name.lower())  # a major version is part of the path

    def admits(self, wanted: str, version: str) -> bool:
        return wanted == version or wanted.startswith("!=")


ECOSYSTEM = Go()
