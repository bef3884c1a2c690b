"""Find the JUnit reports that a command wrote into the tree. One that was there before never counts."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agentcompat.config.globs import matches
from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.junit import JUnitCase, add_entries, parse_report
from agentcompat.ecosystems.recorder import Recorder, read_regular

_USUAL_FOLDERS = {folder: tool for each in ecosystems() for folder, tool in each.report_folders.items()}
_BUILD_FILES = [name for each in ecosystems() for name in each.build_files]
_NEVER_SEARCHED = {".git", "node_modules", ".venv"}
_NO_MODULES = {*_NEVER_SEARCHED, "src", "target", "build"}
_MODULE_DEPTH = 5

Stamp = tuple[int, int, int]


class JUnitFiles:
    """Create this before the command runs, and call `read` afterwards."""

    def __init__(self, root: Path, globs: Sequence[str]) -> None:
        self._root = root
        self._globs = globs
        self._modules = list(_modules(root))
        for path, _, _ in self._usual():
            (root / path).unlink()  # or a build tool may call the tests up to date, and not run them
        self._stale = dict(self._named())

    def read(self, recorder: Recorder) -> None:
        reports = {path: ("", "junit") for path, stamp in self._named() if self._stale.get(path) != stamp}
        reports |= {path: (module, runner) for path, module, runner in self._usual()}
        observed = _names(recorder) if reports and recorder.runners else None
        found: list[JUnitCase] = []
        for path, (module, runner) in sorted(reports.items()):
            content = read_regular(self._root / path)
            entries = parse_report(content)
            if entries is None:
                if b"<testsuite" in content[:2000]:
                    recorder.add_load_error(path, "This report is not well-formed XML.")
            elif observed is None or not _repeats(entries, observed):
                recorder.runners.add(runner)
                found += (replace(entry, module=module) for entry in entries)
        add_entries(found, recorder)

    def _usual(self) -> Iterator[tuple[str, str, str]]:
        for module in self._modules:
            for folder, runner in _USUAL_FOLDERS.items():
                for path, _ in _files(self._root, f"{module}/{folder}".lstrip("/")):
                    # TestNG repeats its results in a folder of its own.
                    if re.search(r"(?<!/junitreports)/TEST-[^/]*\.xml$", path):
                        yield path, module, runner

    def _named(self) -> Iterator[tuple[str, Stamp]]:
        for glob in self._globs:
            fixed = re.split(r"[*?\[{]", glob)[0]
            start = glob if fixed == glob else fixed.rpartition("/")[0]
            yield from ((path, stamp) for path, stamp in _files(self._root, start) if matches(path, [glob]))


def _modules(root: Path, folder: str = "", *, in_build: bool = False) -> Iterator[str]:
    """Where a module may be: at the root, and anywhere in a build that is at most two folders down."""
    in_build = in_build or any(os.path.lexists(f"{root}/{folder}/{name}") for name in _BUILD_FILES)
    if in_build or not folder:
        yield folder
    if folder.count("/") < (_MODULE_DEPTH if in_build else 1):
        for entry in _listing(root / folder):
            if entry.is_dir(follow_symlinks=False) and entry.name not in _NO_MODULES and entry.name[0] != ".":
                yield from _modules(root, f"{folder}/{entry.name}".lstrip("/"), in_build=in_build)


def _files(root: Path, start: str) -> Iterator[tuple[str, Stamp]]:
    """The regular files at or under `start`, reached through no link."""
    path = root / start
    if not os.path.lexists(path) or os.path.realpath(path) != os.path.normpath(root.resolve() / start):
        return
    if path.is_file():
        yield start, _stamp(path.stat())
    folders = [start]
    while folders:
        folder = folders.pop()
        for entry in _listing(root / folder):
            name = f"{folder}/{entry.name}".lstrip("/")
            if entry.is_file(follow_symlinks=False):
                yield name, _stamp(entry.stat())
            elif entry.is_dir(follow_symlinks=False) and entry.name not in _NEVER_SEARCHED:
                folders.append(name)


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def _names(recorder: Recorder) -> set[str]:
    """Each way in which a report may name a test that a hook has seen already."""
    titles = (case.id.partition("::")[2] or case.id for case in recorder.cases.values())
    return {
        _squeezed(name)
        for title in titles
        for name in (title, re.split("::| > ", title)[-1], title.rpartition(".")[2])
    }


def _repeats(entries: list[JUnitCase], observed: set[str]) -> bool:
    """Whether this is the user's own report of a runner that was observed directly."""
    tests = [entry for entry in entries if not entry.is_load_error and entry.status != "skipped"]
    return not tests or 2 * sum(_squeezed(entry.name) in observed for entry in tests) > len(tests)
