"""Give each JavaScript test an identity. Titles are free text: they repeat, and programs make them up."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from agentcompat.ecosystems.events import HookEvent, add_events, parse_events
from agentcompat.ecosystems.recorder import Recorder
from agentcompat.ecosystems.results import FAILING

_CALL_CHARACTERS = 100


def read_results(reports: Path, recorder: Recorder) -> None:
    found = (parse_events(path) for path in sorted(reports.glob("*.node-events")))
    add_processes(list(filter(None, found)), recorder)


def add_processes(processes: list[list[HookEvent]], recorder: Recorder) -> None:
    """Takes the events of all processes together, since several may have run the same file."""
    processes = _without_repeats(processes)
    labels = _labels(processes)
    source = cache(lambda file: _Source(recorder.source(recorder.relative(file) or "")))
    for start, *events in processes:
        # Tests may run in any order, so namesakes are numbered as they stand in the file.
        cases = sorted((each for each in events if each.kind == "case"), key=_position)
        calls = Counter((case.file, case.project, *_position(case)) for case in cases)
        generated: dict[tuple[str | None, str], str] = {
            (case.file, case.name): source(case.file).call_at(case.line)
            for case in cases
            if case.file and case.line
            if calls[case.file, case.project, *_position(case)] > 1 or not source(case.file).spells(case.name)
        }
        twins: Counter[tuple[str | None, str]] = Counter()
        named = []
        for case in cases:
            outermost = case.function or case.name  # a subtest belongs to its test
            function = generated.get((case.file, outermost), outermost)
            name = case.name + labels.get((case.file, case.project, start.script), "")
            twins[case.file, name] += 1
            if (number := twins[case.file, name]) > 1:
                name += f" #{number}"
            # A coverage tool may run a rewritten file, whose lines are not the user's.
            lines = {} if source(case.file).has(*_position(case)) else {"line": None, "failed_at": None}
            named.append(case.model_copy(update={"name": name, "function": function, **lines}))
        add_events([start, *named, *(each for each in events if each.kind != "case")], recorder)


def _without_repeats(processes: list[list[HookEvent]]) -> list[list[HookEvent]]:
    own = [event for events in processes for event in events if not event.is_summary]
    reported = {event.file for event in own if event.kind in ("test_file", "case")}
    failed = {
        event.file
        for event in own
        if event.kind == "load_error" or (event.kind == "case" and event.status in FAILING)
    }

    def repeats(event: HookEvent) -> bool:
        return event.is_summary and event.file in (failed if event.kind == "load_error" else reported)

    return [[event for event in events if not repeats(event)] for events in processes]


def _position(case: HookEvent) -> tuple[int, int]:
    return case.line or 0, case.column or 0


def _labels(processes: Iterable[list[HookEvent]]) -> dict[tuple[str | None, str, str], str]:
    """For a file that ran under several projects or package scripts, what tells those runs apart."""
    runs: defaultdict[str | None, set[tuple[str, str]]] = defaultdict(set)
    for start, *events in processes:
        for event in events:
            if event.kind in ("test_file", "case"):
                runs[event.file].add((event.project, start.script))
    labels = {}
    for file, variants in runs.items():
        differing = [part for part in (0, 1) if len({variant[part] for variant in variants}) > 1]
        for variant in variants:
            if label := ", ".join(variant[part] for part in differing if variant[part]):
                labels[file, *variant] = f" [{label}]"
    return labels


class _Source:
    def __init__(self, text: str) -> None:
        self._unescaped = text.replace("\\", "")
        self._lines = [line.strip()[:_CALL_CHARACTERS] for line in text.split("\n")]
        self._widths = [len(line.encode()) for line in text.split("\n")]
        self._calls: dict[int, str] = {}

    def has(self, line: int, column: int) -> bool:
        return not line or column <= sum(self._widths[line - 1 : line])

    def spells(self, name: str) -> bool:
        """False for a title that is computed, and so may differ in the next run."""
        titles = name.replace("\\", "").split(" > ")
        return not self._unescaped or all(title in self._unescaped for title in titles)

    def call_at(self, line: int) -> str:
        """Names the call that made a test by its text, which stays the same when lines move."""
        if line not in self._calls:
            text = "".join(self._lines[line - 1 : line])
            number = self._lines[:line].count(text)
            self._calls[line] = (text if number < 2 else f"{text} #{number}") if text else f"line {line}"
        return self._calls[line]
