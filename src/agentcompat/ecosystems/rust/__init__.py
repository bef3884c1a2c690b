"""Rust: Cargo, and `cargo test`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from agentcompat.ecosystems.dependency import Format, semver_admits
from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.inline_tests import InlineTest
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.recorder import Recorder
    from agentcompat.ecosystems.results import SuiteRun
    from agentcompat.ecosystems.scripts import Scripts
    from agentcompat.git.tree import Tree

_RUNNER_KEYS = (
    ("test",),
    ("package", "autotests"),
    *(("lib", name) for name in ("test", "doctest", "harness")),
    ("profile", "test"),
    ("profile", "dev", "debug-assertions"),
    ("profile", "dev", "overflow-checks"),
)


class Rust(Ecosystem):
    name = "rust"
    suffixes = (".rs",)
    order = 40

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.rust.project import rust_projects

        return rust_projects(root)

    learnt_options = r"--all-features|--features[ =](?:'[^']*'|\w\S*)"
    test_command = r"cargo (?:\+\S+ )?(?:test|t|nextest run)"
    shims = ("cargo",)
    start_errors = (
        r"error: (?:could not find `Cargo\.toml`|no such (?:sub)?command|rustup could)",
        r"error: unexpected argument.*(?=(?:\n.*){1,8}Usage: cargo)",
    )

    def hook_settings(self, config: "HookConfig") -> Mapping[str, str]:
        # Doctests, and programs that are a single test, cannot be chosen by name.
        tests = [test for tests in (config.only or {}).values() for test in tests or [""]]
        named = [test.partition(".rs::")[2] for test in tests]
        return {"rust_only": " ".join(named) if all(named) else ""}

    def read_results(self, config: "HookConfig", stdout: str, stderr: str, recorder: "Recorder") -> None:
        if any(config.reports.glob("*cargo*")) or any(config.reports.glob("rustdoc-*")):
            from agentcompat.ecosystems.rust.results import read_all

            read_all(config.reports, config.canary, stdout, stderr, recorder)

    settings = ("**/.cargo/config{,.toml}", "**/.config/nextest.toml", "**/rust-toolchain{,.toml}")
    shared_files = ("Cargo.toml",)
    compiles_inline_tests = True

    def is_named_like_a_test(self, path: str) -> bool:
        return False  # src/tests.rs is a module of the product, compiled with it

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.sections import with_start_keys

        return with_start_keys(path, before, after, lambda *_: _RUNNER_KEYS)

    def inline_tests(self, source: str) -> Sequence["InlineTest"]:
        from agentcompat.ecosystems.rust.source import inline_tests

        return inline_tests(source)

    def expectations_used(
        self, tree: "Tree", paths: Collection[str], runs: Collection["SuiteRun"]
    ) -> Mapping[str, Sequence["InlineTest"]]:
        # Only Cargo runs a document's examples, so other projects need not load the grammar for a README.
        suffixes = (".rs", ".md") if any("cargo" in run.runners for run in runs) else (".rs",)
        if not any(path.endswith(suffixes) for path in paths):
            return {}
        from agentcompat.ecosystems.rust.expectations import expectations_used

        return expectations_used(tree, paths, runs)

    def possible_expectations(self, tree: "Tree", paths: Collection[str]) -> Iterable["InlineTest"]:
        from agentcompat.ecosystems.rust.expectations import possible_expectations

        return possible_expectations(tree, paths)

    def redefines_assertions(self, source: str) -> bool:
        from agentcompat.ecosystems.rust.source import redefines_assertions

        return redefines_assertions(source)

    packages = "cargo"
    package_notations = ("cargo", "crates")
    dependency_files = {
        "Cargo.toml": Format(
            "cargo", "rust.dependencies.read", lockfiles=("Cargo.lock",), workspace=("Cargo.toml",)
        ),
        "Cargo.lock": Format("cargo", "rust.dependencies.read_lock", "lockfile"),
    }

    def dependency_format(self, path: str) -> Format | None:
        is_settings = f"/{path}".endswith(("/.cargo/config.toml", "/.cargo/config"))
        return Format("cargo", "rust.dependencies.read_settings", "settings") if is_settings else None

    def package_spellings(self, name: str) -> Iterable[str]:
        return (name.lower().replace("_", "-"),)

    def admits(self, wanted: str, version: str) -> bool:
        return semver_admits(wanted, version, "^")


ECOSYSTEM = Rust()
