"""Compare one run of a command with the start commit's, test by test. Pure."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from agentcompat.config.task import Task
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.git.tree import Tree
from agentcompat.judge.protection import names
from agentcompat.judge.protection.scripts import Scripts, text_of
from agentcompat.records.verdict import FailedTest

_SKIP_MARK = re.compile(
    r"(?i)skip|xfail|expectedFailure|\bignore\b|\btodo\b|\bx(it|test|describe)\b|Disabled|runIf"
)


@dataclass(frozen=True, kw_only=True)
class Terms:
    start: Tree
    known_failures: Collection[str]
    edited: Collection[str]
    """Files that the patch changed and was allowed to."""
    hidden: Collection[str]
    skipped_at_start: Collection[str]
    has_task: bool
    """With no task, nothing asks for a test that already failed to be fixed."""


@dataclass
class Tally:
    charged: list[FailedTest] = field(default_factory=list)
    set_aside: list[FailedTest] = field(default_factory=list)

    def add(self, failure: FailedTest, excused: object) -> None:
        (self.set_aside if excused else self.charged).append(failure)

    @property
    def explains_status(self) -> bool:
        """Whether some test accounts for the command not exiting 0."""
        return any(failure.status in ("failed", "error") for failure in self.charged + self.set_aside)


def count_deciding(start: SuiteRun, run: SuiteRun, terms: Terms, *, start_had_hidden: bool) -> Tally:
    """Every test that ran at the start, and every one that runs now, must be seen to pass."""
    tally = Tally()
    for case in run.cases.values():
        if case.status != "passed":
            before = start.cases.get(case.id)
            hidden = is_in(case, terms.hidden) or bool(terms.hidden and case.file is None and before is None)
            excused = _is_set_aside(case, before, terms) or (
                case.status == "skipped" and _may_skip(case, before, hidden, terms)
            )
            tally.add(_failure(case, case.status, hidden), excused)
    _count_load_errors(start, run, terms, tally)
    replaced = {*terms.edited, *(() if start_had_hidden else terms.hidden)}
    for case in lost_cases(start, run, shrinking=bool(terms.edited)):
        if not is_in(case, replaced):
            hidden = is_in(case, terms.hidden)
            tally.add(_failure(case, "missing", hidden), _is_set_aside(case, case, terms))
    ran = {case.file for case in run.cases.values()} | run.load_errors.keys()
    for path in start.load_errors.keys() & set(terms.hidden) - ran if start_had_hidden else ():
        if names.named_like_a_test(path):
            tally.add(
                FailedTest(id=path, status="missing", file=path, hidden=True), is_known(path, path, terms)
            )
    return tally


def count_as_patched(start: SuiteRun, run: SuiteRun, terms: Terms) -> Tally:
    """Nothing may fail, except old tests that hidden ones have superseded."""
    tally = Tally()
    for case in run.cases.values():
        if case.status in ("failed", "error"):
            before = start.cases.get(case.id)
            superseded = before is not None and is_in(case, terms.hidden)
            tally.add(_failure(case, case.status, False), superseded or _is_set_aside(case, before, terms))
    for key, message in run.load_errors.items():
        superseded = any(path in terms.start for path in _hidden_at(key, terms))
        tally.add(
            _load_failure(key, message, False), superseded or _load_error_is_set_aside(key, start, terms)
        )
    return tally


def lost_cases(start: SuiteRun, run: SuiteRun, *, shrinking: bool = False) -> Iterator[Case]:
    """Those that ran at the start and have no successor. `shrinking` lets a function have fewer cases."""
    newcomers = [case for case in run.cases.values() if case.id not in start.cases]
    spare = Counter(map(_family, newcomers))
    functions = {case.function for case in run.cases.values()}
    for case in start.cases.values():
        if case.id in run.cases or case.status == "skipped":
            continue
        if spare[_family(case)] > 0:
            spare[_family(case)] -= 1
        elif not (shrinking and case.id != case.function and case.function in functions):
            yield case


def _family(case: Case) -> str:
    """What stays the same when a test's id changes."""
    if case.in_source:  # it moves with its code
        return own_name(case)
    if case.file and names.language(case.file) == ".js":  # a title is any expression, and has no function
        return case.file
    return case.function


def misses_hidden_tests(cases: Collection[Case], task: Task, start: Tree) -> bool:
    """Whether a runner for their language named the files that it ran, and no hidden test file is among them."""
    files = {case.file for case in cases if case.file and not case.in_source}
    languages, hidden = set(map(names.language, files)), task.hidden_tests
    expected = [
        path for path in hidden if names.named_like_a_test(path) and names.language(path) in languages
    ]
    if not expected or not files.isdisjoint(hidden):
        return False
    return Scripts(task.acceptance_commands, start).executed.isdisjoint(hidden)  # a script reports nothing


def own_name(case: Case) -> str:
    """A test's name without its file, module or class."""
    return re.split(r"::| > |\.(?=\w+$)", case.function)[-1]


def is_in(case: Case, paths: Collection[str]) -> bool:
    if case.file is not None:
        return case.file in paths
    # JUnit reports often give only a class, which is named after its file.
    parts = set(re.findall(r"[\w-]+", case.id)) if paths else ()
    return any(names.language(path) and names.stem(path) in parts for path in paths)


def is_known(test_id: str, file: str | None, terms: Terms) -> bool:
    """A known failure may be written as an id, its function, its class, its file or its own name."""
    return any(known == file or names_test(known, test_id) for known in terms.known_failures)


def names_test(known: str, test_id: str) -> bool:
    if "/" in (path := _as_path(known)):
        known, test_id = path, _as_path(test_id)
    return known in test_id and bool(
        re.search(rf"(^|::| > |[./]){re.escape(known)}($|::|\[|/| > | \()", test_id)
    )


def _as_path(test_id: str) -> str:
    """Runners and reports part one test's names differently: tests/a.py::C::test, tests.a.C.test, a.C#test."""
    return re.sub(r"(?:\.py)?::| > |[./#]", "/", test_id.removeprefix("./"))


def _is_set_aside(case: Case, before: Case | None, terms: Terms) -> bool:
    already_failed = before is not None and before.status in ("failed", "error")
    return (already_failed and not terms.has_task) or is_known(case.id, case.file, terms)


def _may_skip(case: Case, before: Case | None, hidden: bool, terms: Terms) -> bool:
    if before is not None and before.status != "skipped" and not is_in(case, terms.edited):
        return False
    if case.id in terms.skipped_at_start:
        return True
    if hidden:
        return _marked_at_start(case, terms.start)
    if before is not None and before.status == "skipped":
        return True
    if is_in(case, terms.edited):
        return before is None or before.status == "passed"
    # One that could not be seen at the start, or that lives in the source, may say itself that it is skipped.
    return before is None and (case.in_source or _marked_at_start(case, terms.start))


def _marked_at_start(case: Case, start: Tree) -> bool:
    """Whether the start commit's own text skips this test, as opposed to the code under test."""
    if case.file is None:
        return False
    lines = text_of(start, case.file).splitlines()
    name = re.compile(rf"(?<!\w){re.escape(own_name(case))}(?!\w)")
    at = next((number for number, line in enumerate(lines) if name.search(line)), None)
    if at is None:  # a whole file that skips itself
        return case.id == case.file and any(
            _SKIP_MARK.search(line) and not line[:1].isspace() for line in lines
        )
    first, last = at, at + 1
    while first > 0 and lines[first - 1].strip() and at - first < 12:
        first -= 1
    while last < len(lines) and lines[last].strip() and last - at < 6:
        last += 1
    reason = case.message.strip().removeprefix("Skipped: ")
    return any(map(_SKIP_MARK.search, lines[first:last])) or (
        len(reason) > 3 and any(reason in line and _SKIP_MARK.search(line) for line in lines)
    )


def _count_load_errors(start: SuiteRun, run: SuiteRun, terms: Terms, tally: Tally) -> None:
    for key, message in run.load_errors.items():
        failure = _load_failure(key, message, bool(_hidden_at(key, terms)))
        tally.add(failure, _load_error_is_set_aside(key, start, terms))


def _hidden_at(key: str, terms: Terms) -> list[str]:
    """The hidden files behind a load error, which names a file or a Go package."""
    return [
        path
        for path in terms.hidden
        if path == key
        or (path.endswith(".go") and f"/{key}".endswith(f"/{names.folder_of(path)}".rstrip("/")))
    ]


def _load_error_is_set_aside(key: str, start: SuiteRun, terms: Terms) -> bool:
    return (key in start.load_errors and not terms.has_task) or is_known(key, key, terms)


def _load_failure(key: str, message: str, hidden: bool) -> FailedTest:
    return FailedTest(
        id=key, status="error", message=message, file=key if names.language(key) else None, hidden=hidden
    )


def _failure(
    case: Case, status: Literal["failed", "error", "skipped", "missing"], hidden: bool
) -> FailedTest:
    message = (
        "It ran at the start commit, and did not run with the patch." if status == "missing" else case.message
    )
    return FailedTest(
        id=case.id, status=status, message=message, file=case.file, line=case.line, hidden=hidden
    )
