"""Read what hooks/cargo-runner.sh and hooks/rustdoc.sh kept of Rust's tests."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from agentcompat.ecosystems.recorder import Recorder, read_text
from agentcompat.ecosystems.results import CaseStatus

_STATUSES: dict[str, CaseStatus] = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
_LISTED = re.compile(r"^(\S+): test$", re.M)
_LOGGED = re.compile(r"^(?:(ok|failed|ignored) (\S+)$|(failed|ignored): )", re.M)
_DOCTEST = re.compile(
    r"^test (.+?) - (?:(\S.*?) )?\(line (\d+)\)(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)", re.M
)
_CAPTURED = re.compile(r"^---- (.+) stdout ----\n((?:(?!---- |failures:$).*\n)*)", re.M)
_FUNCTION = re.compile(r"\bfn\s+(\w+)")
_NOT_BUILT = re.compile(r"^error: could not compile `([^`]+)`", re.M)


def read_all(reports: Path, canary: str, stdout: str, stderr: str, recorder: Recorder) -> None:
    messages = dict(_CAPTURED.findall(stdout))
    for report in reports.glob("cargo-*"):
        read_target(report, canary, messages, recorder)
    for report in reports.glob("rustdoc-*"):
        read_doctests(report, messages, recorder)
    if "cargo" in recorder.runners or (reports / "ran-cargo").exists():
        read_build_failures(stderr, recorder)


def read_target(report: Path, canary: str, messages: dict[str, str], recorder: Recorder) -> None:
    folder = read_text(report / "about").removesuffix("\n")
    package = recorder.relative(folder) or "."
    sources = _sources(read_text(report / "sources"), package, recorder)
    target = sources[0] if sources else package
    succeeded = read_text(report / "status").strip() == "0"
    recorder.runners.add("cargo")
    if not (report / "list").exists():
        recorder.add(target, "passed" if succeeded else "failed", file=target if sources else None)
        return

    listed = _LISTED.findall(read_text(report / "list"))
    results = _logged(read_text(report / "log"), set(listed))
    in_source = not os.path.relpath(target, package).startswith(("tests/", "benches/"))
    definitions = _definitions(sources, recorder)
    for name in listed:
        file, line = _place(name, definitions, sources or [target])
        message = messages.get(name, "") if name in results else "It did not finish."
        status = results.get(name, "error")
        recorder.add(f"{target}::{name}", status, file=file, line=line, message=message, in_source=in_source)
    if (report / "canary").exists():
        names = {f"{canary}_{letter}" for letter in "abc"}
        failed = _logged(read_text(report / "canary"), names) == dict.fromkeys(names, "failed")
        recorder.add_canary(failed=failed)
    # libtest opens its log before the first test, even if there is none.
    reached_tests = (report / "log").exists()
    recorder.stopped_early |= len(results) < len(listed) or not reached_tests
    if not reached_tests or (
        not succeeded and "failed" not in results.values() and len(results) == len(listed)
    ):
        recorder.add_load_error(target, "The test program ended outside any test.")


def read_doctests(report: Path, messages: dict[str, str], recorder: Recorder) -> None:
    folder = read_text(report / "folder").removesuffix("\n")
    found = sorted(_DOCTEST.findall(read_text(report / "output")), key=lambda doctest: int(doctest[2]))
    numbers: dict[tuple[str, str], int] = {}
    counts: Counter[str] = Counter()
    for path, item, line, word in found:
        file = recorder.relative(str(PurePosixPath(folder, path)))
        function = f"{file or path} - {item or '(crate)'}"
        # Lines move with every edit, so an item's examples are told apart by their order.
        if (function, line) not in numbers:
            counts[function] += 1
            numbers[function, line] = counts[function]
        number = numbers[function, line]
        recorder.add(
            function if number == 1 else f"{function} #{number}",
            _STATUSES[word.lower()],
            function=function,
            file=file,
            line=int(line),
            message=messages.get(f"{path} - {item} (line {line})", ""),
            in_source=True,
        )


def read_build_failures(stderr: str, recorder: Recorder) -> None:
    """Read from printed text, which the tested code can forge, so this only ever adds failures."""
    for package in _NOT_BUILT.findall(stderr):
        recorder.runners.add("cargo")
        errors = re.findall(r"^error(?:\[\w+\])?: .*\n(?: *--> .*\n)?", stderr, re.M)
        recorder.add_load_error(package, "".join(errors))
    recorder.stopped_early |= "cargo" in recorder.runners and bool(
        re.search(r"^error: (?:doc)?test failed, to rerun", stderr, re.M)
        and not re.search(r"^error: \d+ targets? failed:", stderr, re.M)
    )


def _logged(log: str, names: set[str]) -> dict[str, CaseStatus]:
    """An entry is `ok NAME`, or `failed: ANY LINES OF TEXT NAME`."""
    results: dict[str, CaseStatus] = {}
    entries = list(_LOGGED.finditer(log))
    for entry, end in zip(
        entries, [following.start() for following in entries[1:]] + [len(log)], strict=False
    ):
        name = entry[2] or log[entry.start() : end].split()[-1]
        if name in names and results.get(name, "passed") == "passed":
            results[name] = _STATUSES[entry[1] or entry[3]]
    return results


def _sources(dependencies: str, package: str, recorder: Recorder) -> list[str]:
    """The target's files, its root first. Rustc names them from the Cargo workspace, at or above the package."""
    listed = re.split(r"(?<!\\) ", dependencies.partition("\n")[0].partition(": ")[2])
    paths = [path.replace("\\ ", " ") for path in listed if path.endswith(".rs")]
    for folder in (PurePosixPath(package), *PurePosixPath(package).parents):
        files = [file for path in paths if (file := recorder.relative(str(folder / path)))]
        if files and os.path.isfile(recorder.root / files[0]):  # noqa: PTH113 - which never raises
            return files
    return []


def _definitions(sources: list[str], recorder: Recorder) -> dict[str, list[tuple[str, int]]]:
    definitions = defaultdict(list)
    for file in sources:
        for number, line in enumerate(recorder.source(file).split("\n"), 1):
            for name in _FUNCTION.findall(line):
                definitions[name].append((file, number))
    return definitions


def _place(
    name: str, definitions: dict[str, list[tuple[str, int]]], sources: list[str]
) -> tuple[str, int | None]:
    """Of the functions with the test's name, the last in the file whose path best spells its modules."""
    *modules, function = name.split("::")
    target = sources[0]

    def likeness(place: tuple[str, int]) -> tuple[int, int]:
        parts = (
            []
            if place[0] == target
            else os.path.relpath(place[0][:-3], PurePosixPath(target).parent).split("/")
        )
        return sum(1 if part in modules else -1 for part in parts if part != "mod"), place[1]

    # A test that a macro makes has no `fn` of its own, so only its modules tell where it is.
    file, line = max(definitions.get(function) or [(file, 0) for file in sources], key=likeness)
    return file, line or None
