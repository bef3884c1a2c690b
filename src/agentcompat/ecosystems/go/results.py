"""Read what hooks/exec.sh kept of each Go package's tests."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from agentcompat.ecosystems.recorder import Recorder, read_text
from agentcompat.ecosystems.results import FAILING, CaseStatus
from agentcompat.git.tree import Tree, folders_above

_STATUSES: dict[str, CaseStatus] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_RESULT = re.compile(r"\s*--- (PASS|FAIL|SKIP): (\S+) \(")
_TURN = re.compile(r"=== (RUN|CONT|NAME|PAUSE) *(\S*)")
_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)
_MODULE = re.compile(r'^[ \t]*module[\s(]+"?([^\s"]+)', re.M)
# Also as `go test -json` quotes it.
_NOT_BUILT = re.compile(r'(?:^|"Output":")FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed\]', re.M)


def read_package(report: Path, canary: str, recorder: Recorder) -> None:
    about = read_text(report / "about").splitlines()
    if len(about) < 3:
        return
    is_marked, arguments = about[0].endswith("test2json"), about[1]
    folder = recorder.relative(about[-1]) or PurePosixPath(about[-1]).name
    output = read_text(report / "output")
    results, messages, concluded = _parse(output, is_marked)
    canary_name = f"TestZ{canary}"
    results.pop(canary_name, None)
    recorder.runners.add("go")

    places = _functions(folder, recorder)
    prefix = "" if folder == "." else f"{folder}::"
    for name, status in results.items():
        function = name.partition("/")[0]
        file, line = places.get(function, (None, None))
        message = "\n".join(messages[name]) or ("It did not finish." if status == "error" else "")
        recorder.add(prefix + name, status, function=prefix + function, file=file, line=line, message=message)

    failed = any(status in FAILING for status in results.values())
    succeeded = read_text(report / "status").strip() == "0"
    # A TestMain may rightly leave before any test, as when a service is missing.
    was_due = bool(results) or (succeeded and "TestMain" not in places and "-test.list" not in arguments)
    recorder.stopped_early |= (was_due and not concluded) or (failed and "-test.failfast" in arguments)
    if not succeeded and not failed:
        recorder.add_load_error(folder, output.replace("\x16", ""))
    if results and (report / "canary").exists():
        outcome = _parse(read_text(report / "canary"), is_marked)[0].get(canary_name)
        # With no result and a failing status, the package could not be set up again, which proves nothing.
        if outcome or read_text(report / "canary-status").strip() == "0":
            recorder.add_canary(failed=outcome == "failed")


def read_build_failures(stdout: str, stderr: str, recorder: Recorder) -> None:
    """Read from printed text, which the tested code can forge, so this only ever adds failures."""
    for package in _NOT_BUILT.findall(stdout):
        recorder.runners.add("go")
        errors = re.search(
            rf"^# {re.escape(package)}(?:_test)?(?: [^\n]*)?\n((?:(?!^# ).)*)", stderr, re.M | re.S
        )
        recorder.add_load_error(package, errors[1] if errors else "It could not be built.")


def package_names(path: str, tree: Tree) -> set[str]:
    """What `go test` may call a file's package when that does not build."""
    folder = posixpath.dirname(path)
    found = {f"./{folder}", "command-line-arguments"}  # the last is for files run by name
    for root in folders_above(path):
        manifest = tree.get(posixpath.join(root, "go.mod"))
        if manifest and (module := _MODULE.search(manifest.content.decode(errors="replace"))):
            return found | {posixpath.normpath(f"{module[1]}/{folder.removeprefix(root)}")}
    return found


def _parse(output: str, is_marked: bool) -> tuple[dict[str, CaseStatus], dict[str, list[str]], bool]:
    """Each test's worst result, what it printed, and whether the binary reached its conclusion."""
    results: dict[str, CaseStatus] = {}
    messages: dict[str, list[str]] = defaultdict(list)
    running: set[str] = set()
    current, concluded = "", False
    for line in output.split("\n"):
        printed, _, own = line.partition("\x16") if is_marked else ("", "", line)
        if result := _RESULT.match(own):
            current = result[2]
            running.discard(current)
            if results.get(current, "passed") == "passed" or result[1] == "FAIL":
                results[current] = _STATUSES[result[1]]
        elif turn := _TURN.match(own):
            current = turn[2]
            if turn[1] == "RUN":
                running.add(current)
        elif own in ("PASS", "FAIL"):
            current, concluded = "", True
        elif text := (printed + own).strip():
            messages[current].append(text)
    return results | dict.fromkeys(running, "error"), messages, concluded


def _functions(folder: str, recorder: Recorder) -> dict[str, tuple[str, int]]:
    places = {}
    for path in sorted((recorder.root / folder).glob("*_test.go")):
        file = path.relative_to(recorder.root).as_posix()
        source = recorder.source(file)
        line, position = 1, 0
        for found in _FUNCTION.finditer(source):
            line, position = line + source.count("\n", position, found.start()), found.start()
            places[found[1]] = (file, line)
    return places
