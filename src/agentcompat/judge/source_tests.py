"""Read the patch's source for weakened tests.

Tests inside product files cannot be restored, and no canary guards them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.ecosystems import ecosystem_of, ecosystems, names
from agentcompat.ecosystems.inline_tests import InlineTest
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.ecosystems.scripts import Scripts, text_of
from agentcompat.git.change import Change
from agentcompat.judge.identity import own_name
from agentcompat.judge.protection import exempt_globs
from agentcompat.judge.renamed_tests import compare_bodies
from agentcompat.records.verdict import ChangedExpectation


@dataclass(frozen=True)
class SourceFindings:
    edited: tuple[str, ...] = ()
    """The inline tests whose text changed in any way."""
    weakened: tuple[ChangedExpectation, ...] = ()
    """The tests that no longer check all that they did."""
    families: Mapping[str, str] = field(default_factory=dict)
    """For each test function, a key that is the same before and after it was renamed."""
    redefining: tuple[str, ...] = ()
    """Files that newly define what tests assert with."""
    exiting: tuple[str, ...] = ()
    """Modules that a test script imports, and that now end it before it can assert anything."""


def read_source(
    task: Task,
    change: Change,
    at_start: Collection[SuiteRun],
    merged: Iterable[Case],
    put_back: Collection[str],
) -> SourceFindings:
    sources = list(filter(names.language, change.paths))
    old, new = (
        {
            path: file.content.decode("utf-8-sig", "replace")
            for path, file in tree.files(sources).items()
            if file
        }
        for tree in (change.before, change.after)
    )
    earlier = (case for run in at_start for case in run.cases.values() if case.file in put_back)
    families, emptied = compare_bodies(earlier, old, merged, new)
    old = {path: text for path, text in old.items() if path not in put_back}
    kept = [path for path in new if path not in put_back]

    def newly(question: str, where: Iterable[str]) -> tuple[str, ...]:
        asked = ((path, getattr(ecosystem_of(path), question)) for path in where)
        return tuple(path for path, holds in asked if holds(new[path]) and not holds(old.get(path, "")))

    edited, weakened = [], []
    for test_id, path, test, successors in _edited_tests(change, old, new, at_start, put_back):
        edited.append(test_id)
        if not matches(path, exempt_globs(task)) and not any(each.extends(test) for each in successors):
            weakened.append(_expectation(path, test, successors))
    scripts = _test_scripts(task, change, at_start)
    imported = (
        path
        for path in kept
        if any(ecosystem_of(path).imports(name, text, path) for name, text in scripts if name != path)
    )
    return SourceFindings(
        edited=tuple(edited),
        weakened=(*weakened, *(each for each in emptied if each.file not in task.hidden_tests)),
        families=families,
        redefining=newly("redefines_assertions", kept),
        exiting=newly("exits_on_import", imported),
    )


def _edited_tests(
    change: Change,
    old: dict[str, str],
    new: dict[str, str],
    at_start: Collection[SuiteRun],
    put_back: Collection[str],
) -> Iterator[tuple[str, str, InlineTest, list[InlineTest]]]:
    """Each edited inline test, with the tests that it may have become, likeliest first: it can be renamed, or moved
    to any changed file.
    """
    cases = [case for run in at_start for case in run.cases.values() if case.status != "skipped"]
    ran = {(case.file, own_name(case)): case.id for case in cases if case.file in old}
    files = {file for file, _ in ran}
    if any(run.load_errors for run in at_start):  # what did not compile could not list its tests
        files |= {path for path in old if ecosystem_of(path).compiles_inline_tests}
    is_cut_short = any(run.stopped_early for run in at_start)
    before = {
        path: [
            test
            for test in ecosystem_of(path).inline_tests(text)
            if not test.by_name_only or is_cut_short or _ran_as_a_function(path, test, cases)
        ]
        for path, text in old.items()
        if path in files
    }
    after: list[InlineTest] = []
    kept = [path for path in change.paths if path not in put_back]
    for ecosystem in ecosystems():
        if used := ecosystem.expectations_used(change.before, kept, at_start):
            before |= {path: [*before.get(path, ()), *tests] for path, tests in used.items()}
            after += ecosystem.possible_expectations(change.after, change.paths)
    if not any(before.values()):
        return
    after += [test for path, text in new.items() for test in ecosystem_of(path).inline_tests(text)]
    names_before = {test.name for tests in before.values() for test in tests}
    steps_before = {test.steps for tests in before.values() for test in tests}
    after.sort(key=lambda test: test.steps in steps_before)
    unchanged = {test.steps for test in after}
    for path, tests in before.items():
        for test in (test for test in tests if test.steps not in unchanged):
            successors = [each for each in after if each.name == test.name or each.name not in names_before]
            yield ran.get((path, test.name), f"{path}::{test.name}"), path, test, successors


def _ran_as_a_function(path: str, test: InlineTest, cases: Iterable[Case]) -> bool:
    """Its examples do not count. A test that a class inherits is reported in that class's file, at its own line."""
    return any(
        test.name in case.function
        and own_name(case) == test.name
        and not case.in_source
        and (case.file == path or case.line == test.line)
        for case in cases
    )


def _expectation(path: str, test: InlineTest, successors: list[InlineTest]) -> ChangedExpectation:
    steps = next((each.steps for each in successors if each.name == test.name), ())
    removed = [step for step in test.steps if step not in steps] or test.steps
    return ChangedExpectation(
        file=path,
        line=removed[0].line if removed else None,
        before="\n".join(step.text for step in removed),
        after="\n".join(step.text for step in steps if step not in test.steps or removed is test.steps),
    )


def _test_scripts(task: Task, change: Change, at_start: Collection[SuiteRun]) -> list[tuple[str, str]]:
    """The tests that are judged by an exit status alone, each with its text."""
    # Some runners count a plain script as one test, with no name but its file's, or as a file that fails to load.
    paths = {test for run in at_start for test, case in run.cases.items() if test == case.file}
    paths.update(key for run in at_start for key in run.load_errors if names.language(key))
    commands = [run.result.command for run in at_start if not run.runners]
    if not paths and not commands:
        return []
    scripts = Scripts(commands, change.before)
    return [
        *((path, text_of(change.before, path)) for path in paths | scripts.runners),
        *((path, file.content.decode(errors="replace")) for path, file in task.hidden_tests.items()),
        *(("", code) for code in scripts.inline_code),
    ]
