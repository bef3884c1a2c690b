"""When two names are the same test, and two failures the same failure. Pure."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from agentcompat.ecosystems import names
from agentcompat.ecosystems.results import FAILING, Case, CaseStatus, SuiteRun

_SEPARATOR = re.compile(r"(?:\.py)?::| > |[./#]")
_PARAMETERS = re.compile(r"\[.*| ?\(.*", re.S)
_STACK = re.compile(r'(?m)^\s*(at \S.*|File ".*|\S+\.\w+:\d+.*(\+0x\w+|\)))$|(?<=\w):\d+(:\d+)?')
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|/tmp/\S+|[\d.]+ ?[mµn]?s\b")

Parts = tuple[str, ...]
"""A test's name, split wherever some runner puts a separator."""


class CaseOutcome(NamedTuple):
    """What became of one test in one run."""

    status: CaseStatus | Literal["missing"]
    message: str = ""
    failed_at: str = ""
    also: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def failed(self) -> bool:
        return self.status in FAILING


class KnownFailures:
    """Matches tests against `known_failures`.

    An entry is a whole id, or consecutive parts of one that start at the file or just after it; never the end of
    a path. `runs` show which names are tests of their own, so that "GET /users" does not excuse "GET /users/:id",
    nor Go's "TestParse" at the root "cart::TestParse".
    """

    def __init__(self, written: Collection[str], runs: Collection[SuiteRun]) -> None:
        self._written = {name.removeprefix("./") for name in written}
        self._entries = set(map(_parts, self._written))
        self._extended = {entry[:end] for entry in self._entries for end in range(1, len(entry))}
        self._runs = runs

    def lists(self, test: str, file: str | None = None) -> bool:
        if test in self._written or file in self._written:
            return True
        for spelling in {test, _PARAMETERS.sub("", test)} if self._written else ():
            whole = _parts(spelling)
            for parts in map(_parts, _with_and_without_file(spelling, file)):
                left_out = whole[: len(whole) - len(parts)]
                entries = (parts[:end] for end in range(1, len(parts) + 1) if parts[:end] in self._entries)
                if any(self._covers(entry, (*left_out, *entry), test) for entry in entries):
                    return True
        return False

    def _covers(self, entry: Parts, matched: Parts, test: str) -> bool:
        """`matched` is the test's id up to the end of the entry."""
        case = next((run.cases[test] for run in self._runs if test in run.cases), None)
        ids = self._test_ids if case else self._unloaded
        if entry != matched and entry in ids:
            return False
        if matched == _parts(test) or matched not in ids:
            return True
        # A parent test fails whenever a subtest does, so `init` lists both. Its other subtests still count.
        return case is not None and matched in _parent_tests(case) and entry not in self._extended

    @cached_property
    def _test_ids(self) -> set[Parts]:
        return set(map(_parts, {test for run in self._runs for test in run.cases}))

    @cached_property
    def _unloaded(self) -> set[Parts]:
        return {_parts(key) for run in self._runs for key in run.load_errors}

    def lists_command(self, command: str) -> bool:
        return command.removeprefix("./") in self._written


def _parts(name: str) -> Parts:
    return tuple(_SEPARATOR.split(name))


def _parent_tests(case: Case) -> set[Parts]:
    """The tests of which this is a subtest, or a case with parameters."""
    ends = (end for end in range(len(case.function), len(case.id)) if case.id[end] in "/[")
    return {_parts(case.id[:end]) for end in ends}


def _with_and_without_file(test: str, file: str | None) -> Iterator[str]:
    yield test
    yield from (test[found.end() :] for found in re.finditer("::| > ", test))
    if "::" not in test:  # a dotted name, in which the module stands for the file
        yield ".".join(test.split(".")[file.count("/") + 1 :]) if file else test.rpartition(".")[2]
        yield test.rpartition(".")[2]


def own_name(case: Case) -> str:
    """A test's name without its file, module or class."""
    return re.split(r"::| > | - |\.(?=\w+$)", case.function)[-1]


def is_in(case: Case, paths: Collection[str]) -> bool:
    if case.file is not None:
        return case.file in paths
    # JUnit reports often give only a class, which is named after its file.
    parts = set(re.findall(r"[\w-]+", case.id)) if paths else ()
    return any(names.language(path) and names.stem(path) in parts for path in paths)


def successors(
    before: Mapping[str, Case], after: Mapping[str, Case], families: Mapping[str, str] | None = None
) -> dict[str, Case]:
    """Map each earlier test id to the case that it has become. Ids vary with parameters, and change when a test
    is moved or renamed.

    As a last resort, tests of one family are paired. A test's family is its file, unless `families` has one for
    its function.
    """
    named = families or {}
    found = {test: after[test] for test in before.keys() & after.keys()}
    # A runner that finds no test in a file may report the file itself, which replaces nothing.
    new = [case for test, case in after.items() if test not in before and test != case.file]
    gone = [case for test, case in before.items() if test not in after] if new else []
    gone, new = _pair(gone, new, lambda case: case.function, found)
    # A function that still runs has lost cases, and was not renamed.
    kept = {case.function for case in before.values()} & {case.function for case in after.values()}
    gone, new = ([case for case in cases if case.function not in kept] for cases in (gone, new))
    gone, new = _pair(gone, new, own_name, found)
    _pair(gone, new, lambda case: named.get(case.function) or case.file or case.id.rpartition("::")[0], found)
    return found


def _pair(
    gone: list[Case], new: list[Case], family: Callable[[Case], str], found: dict[str, Case]
) -> tuple[list[Case], list[Case]]:
    """Pair tests within each family, those with the same status first. Adds to `found`, and returns the unpaired."""
    keys: Sequence[Callable[[Case], object]] = (lambda case: (family(case), case.status), family)
    for key in keys:
        spare = defaultdict(list)
        for case in reversed(new):
            spare[key(case)].append(case)
        found |= {case.id: spare[key(case)].pop() for case in gone if spare[key(case)]}
        gone = [case for case in gone if case.id not in found]
        new = [case for cases in spare.values() for case in reversed(cases)]
    return gone, new


def fail_alike(ours: Collection[CaseOutcome], theirs: Collection[CaseOutcome]) -> bool:
    """Whether the failures have the same error and place, and are no more numerous.

    Messages are compared in full, without numbers, or by their first word: the strictest way in which each
    side's own reruns agree.
    """
    for closeness in range(3):
        left, right = ({_signature(each, closeness) for each in side} for side in (ours, theirs))
        if len(left) == 1 == len(right):
            break
    most = max((len(each.also) for each in theirs), default=-1)
    return all(len(each.also) <= most for each in ours) and set().union(*left) <= set().union(*right)


def _signature(failure: CaseOutcome, closeness: int) -> frozenset[tuple[str, str, str]]:
    def blurred(message: str) -> str:
        text = " ".join(_INCIDENTAL.sub("", _STACK.sub("", message)).split())
        text = re.sub(r"\b(?=\w*\d)\w+", "0", text) if closeness else text
        return text.partition(" ")[0] if closeness == 2 else text

    return frozenset(
        (failure.status, failure.failed_at, blurred(each)) for each in (failure.message, *failure.also)
    )
