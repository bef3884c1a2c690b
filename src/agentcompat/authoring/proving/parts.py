"""Divide a repository's source files by package and language, so that one of each can be broken."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass

from agentcompat.common.files import File
from agentcompat.config.globs import matches
from agentcompat.ecosystems import UNKNOWN, ecosystem_of, ecosystems
from agentcompat.ecosystems.project import SIDE_FOLDERS, SUITE_FOLDERS, Folder, is_aside
from agentcompat.git.tree import EditedTree, Tree

BROKEN = File(b"this is not ) source code\n")
"""It takes a file's place, and is valid in no language."""

_TRIES = 3
_MOST_MEASURED = 300
_NOT_PRODUCT = SIDE_FOLDERS | SUITE_FOLDERS | {"build", "dist", "migrations", "script", "scripts", "tools"}
# Breaking the build's or the runner's own settings would be noticed, and would prove nothing.
_NOT_PRODUCT_STEMS = frozenset(
    {
        "bench",
        "benchmark",
        "build",
        "manage",
        "noxfile",
        "run_tests",
        "runtests",
        "setup",
        "types",
    }
)


@dataclass(frozen=True)
class SourcePart:
    """One package's files in one language."""

    language: str
    sources: tuple[str, ...]
    """The source files to break, one at a time, until a command notices."""
    tests: tuple[str, ...]
    """The package's files in this language that are named like tests, or lie among them."""
    is_compiled_in: bool
    """Installing the package builds it, as a native extension."""

    @property
    def must_be_noticed(self) -> bool:
        return bool(self.tests) or self.is_compiled_in or ecosystem_of(self.sources[0]).compiles_inline_tests


def source_parts(tree: Tree, within: str = "") -> list[SourcePart]:
    manifests = [
        name
        for each in ecosystems()
        for name, kind in each.dependency_files.items()
        if kind.kind == "manifest"
    ]
    packages = [folder.path for folder in Folder(tree).folders_with(*manifests) if folder.path]
    sources: dict[tuple[str, str], list[str]] = defaultdict(list)
    tests: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in sorted(tree.paths()):
        ecosystem = ecosystem_of(path)
        if ecosystem is UNKNOWN or not f"/{path}".startswith(posixpath.join("/", within, "")):
            continue
        package = max((each for each in packages if path.startswith(f"{each}/")), key=len, default="")
        folders = path.split("/")[:-1]
        if ecosystem.is_named_like_a_test(path) or not SUITE_FOLDERS.isdisjoint(folders):
            if SIDE_FOLDERS.isdisjoint(folders) and not is_aside(package and f"{package}/"):
                tests[package, ecosystem.name].append(path)
        elif _is_product(path):
            sources[package, ecosystem.name].append(path)
    parts = [
        SourcePart(language, chosen, tuple(tests[package, language]), needs_install(tree, chosen[0]))
        for (package, language), paths in sources.items()
        if (chosen := _to_break(tree, package, paths))
    ]
    return [part for part in parts if not ecosystem_of(part.sources[0]).last_resort] or parts


def _is_product(path: str) -> bool:
    ecosystem = ecosystem_of(path)
    if matches(path, (*ecosystem.support, *ecosystem.settings)):
        return False
    *folders, name = path.split("/")
    stem, *suffixes = name.split(".")
    # A second suffix marks settings or declarations: vite.config.ts, index.d.ts.
    is_plain = len(suffixes) == 1 and stem and stem not in _NOT_PRODUCT_STEMS
    return bool(is_plain) and not any(
        each in _NOT_PRODUCT or each.startswith((".", "__")) for each in folders
    )


def _to_break(tree: Tree, package: str, paths: list[str]) -> tuple[str, ...]:
    """The files to try breaking. Those in subfolders come first, then the largest, as the likeliest to be used."""
    files = tree.files(sorted(paths, key=lambda path: path.count("/"))[:_MOST_MEASURED])
    sizes = {path: len(file.content) for path, file in files.items() if file and file.content.strip()}
    chosen = sorted(sizes, key=lambda path: (posixpath.dirname(path) == package, -sizes[path]))[:_TRIES]
    return tuple(chosen)


def needs_install(tree: Tree, path: str) -> bool:
    """Whether breaking this file reaches the tests only through installing the project again."""
    broken = EditedTree(tree, {path: BROKEN})
    return any(each.needs_install(path, tree, broken) for each in ecosystems())
