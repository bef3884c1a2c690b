"""The judge's table, with scripted results in place of runs."""

import itertools
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.common.files import File
from agentcompat.config.settings import Verification
from agentcompat.config.task import Task
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.judge.blame import NextRun, Reruns, Round, blame
from agentcompat.judge.decide import decide
from agentcompat.judge.identity import CaseOutcome
from agentcompat.judge.observations import Observation, Request, Results, TreeSpec
from agentcompat.judge.plan import JudgingPlan
from agentcompat.records.verdict import CommandResult

COMMAND, TEST, FILE = "run-tests", "tests/test_a.py::test_it", "tests/test_a.py"
STEADY = {f"tests/test_steady.py::test_{number}": "P" for number in range(3)}
PATCH, MERGED, SOLUTION = ({name: File(b"")} for name in ("patch", "merged", "solution"))
HIDDEN = {FILE: File(b"")}
CHECK = Task(name="check", repo=".", verification=Verification(test_command=(COMMAND,)))
FIX_ALL = replace(CHECK, prompt="Fix it.")
WITH_HIDDEN = replace(FIX_ALL, hidden_tests=HIDDEN, acceptance_commands=(COMMAND,))
ELSEWHERE = replace(WITH_HIDDEN, hidden_tests={"tests/test_steady.py": File(b"")})
KNOWN = replace(CHECK, verification=Verification(test_command=(COMMAND,), known_failures=(FILE,)))


def suite_run(letters):
    """P passes, F and G fail in two ways, S is skipped, - is absent, L cannot load, X is a failed exit status."""
    statuses = {"P": "passed", "X": "passed", "F": "failed", "G": "failed", "S": "skipped"}
    cases = {
        test: Case(
            id=test, function=test, file=test.partition("::")[0], status=statuses[letter], message=letter
        )
        for test, letter in letters.items()
        if letter in statuses
    }
    code = int(not set(letters.values()).isdisjoint("FGLX"))
    result = CommandResult(
        command=COMMAND,
        purpose="tests",
        exit_code=code,
        timed_out=False,
        seconds=0.1,
        stdout=Path(),
        stderr=Path(),
    )
    return SuiteRun(
        result=result,
        cases=cases,
        load_errors={test.partition("::")[0]: "no" for test, letter in letters.items() if letter == "L"},
        other_steps_failed="X" in letters.values(),
        runners=("scripted",),
    )


@dataclass
class World:
    """For each tree, a letter for each run of the one test that matters. The last letters repeat."""

    task: Task = CHECK
    start: str = "P"
    patch: str = "P"
    solution: str | None = None
    merged: str | None = None
    with_hidden: str = "F"
    alone: dict = field(default_factory=dict)
    """What a tree gives instead when the test is run by itself."""
    others: dict = field(default_factory=lambda: dict(STEADY))

    def judged(self):
        deciding = Request(TreeSpec(PATCH, self.task.hidden_tests), (COMMAND,), "tests")
        merged = Request(TreeSpec(MERGED), (COMMAND,), "tests_as_patched")
        plan = JudgingPlan(
            task=self.task,
            deciding=deciding,
            merged=merged,
            extended=replace(deciding, tree=TreeSpec(PATCH)),
            solution=TreeSpec(SOLUTION, self.task.hidden_tests) if self.solution else None,
            put_back=(FILE,) if self.merged else (),
        )
        self.runs, self.requests, seen = Counter(), [], {}
        while isinstance(decision := decide(plan, Results(seen)), tuple):
            assert seen.keys().isdisjoint(decision)
            seen |= {request: self.observe(request) for request in decision}
        return decision

    def observe(self, request):
        name = next(iter(request.tree.files), "with_hidden" if request.tree.hidden == HIDDEN else "start")
        first, _, cycle = getattr(self, name).rpartition(" ")
        letter = next(itertools.islice(itertools.chain(first, itertools.cycle(cycle)), self.runs[name], None))
        self.runs[name] += 1
        self.requests.append(request)
        letters = {TEST: self.alone.get(name, letter)} if request.only else {**self.others, TEST: letter}
        return Observation(suites={COMMAND: suite_run(letters)})


TABLE = {
    "passes": (World(), None, None),
    "fails again, and the start passes": (World(patch="F"), "broken", "patch"),
    "vanishes": (World(patch="-"), "broken", "patch"),
    "is skipped": (World(patch="S"), "broken", "patch"),
    "was always skipped": (World(start="S", patch="S"), None, None),
    "fails as at the start": (World(start="F", patch="F"), "already_failing", None),
    "fails in another way": (World(start="F", patch="G"), "fails_differently", "patch"),
    "an old failure at the start is gone": (World(start="F P", patch="F"), "broken", "patch"),
    "an old pass at the start is gone": (World(start="P F", patch="F"), "already_failing", None),
    "always fails where the start sometimes does": (
        World(start="PPF", patch="F"),
        "fails_more_often",
        "patch",
    ),
    "flakes on both sides": (World(start="PF", patch="FP"), "flaky", None),
    "failed once": (World(patch="F P"), "flaky", None),
    "flakes only with the patch": (World(patch="FPF"), "fails_more_often", "patch"),
    "fails only among the others": (World(patch="F", alone={"patch": "P"}), "broken", "patch"),
    "cannot run alone": (World(patch="F", alone={"patch": "F", "start": "F"}), "broken", "patch"),
    "cannot be chosen": (World(patch="F", alone={"patch": "-", "start": "-"}), "broken", "patch"),
    "is listed": (World(KNOWN, patch="F"), "known_failure", None),
    "is all that a task is about": (World(FIX_ALL, start="F", patch="F"), "not_fixed", "patch"),
    "was to be fixed, and passes only alone": (
        World(FIX_ALL, start="F", patch="F", alone={"patch": "P", "start": "P"}),
        "not_fixed",
        "patch",
    ),
    "was to be fixed, and flakes anyway": (World(FIX_ALL, start="FP", patch="F P"), "flaky", None),
    "is fixed by the solution": (World(FIX_ALL, start="F", patch="F", solution="P"), "not_fixed", "patch"),
    "is fixed by the solution, and by the patch only when alone": (
        World(FIX_ALL, start="F", patch="F", solution="P", alone={"patch": "P"}),
        "not_fixed",
        "patch",
    ),
    "is not fixed by the solution": (
        World(FIX_ALL, start="F", patch="F", solution="F"),
        "already_failing",
        None,
    ),
    "is unrelated to the hidden tests": (World(ELSEWHERE, start="F", patch="F"), "already_failing", None),
    "is hidden": (World(WITH_HIDDEN, start="-", patch="G P"), "not_fixed", "patch"),
    "is hidden, and the solution is steady": (
        World(WITH_HIDDEN, start="-", patch="G P", solution="P"),
        "not_fixed",
        "patch",
    ),
    "is hidden, and the solution flakes too": (
        World(WITH_HIDDEN, start="-", patch="G P", solution="PG"),
        "flaky",
        None,
    ),
    "is hidden and skipped": (World(WITH_HIDDEN, start="-", patch="S", solution="P"), "not_fixed", "patch"),
    "no longer loads": (World(patch="L"), "broken", "patch"),
    "never loaded": (World(start="L", patch="L"), "no_evidence", "task"),
    "never loaded, and is listed": (World(KNOWN, start="L", patch="L"), "known_failure", None),
    "loads with the patch": (World(start="L"), None, None),
    "a step fails": (World(patch="X"), "broken", "patch"),
    "a step always failed": (World(start="X", patch="X"), "no_evidence", "task"),
    "passes only as the patch edits it": (World(patch="F", merged="P"), "weakened", "patch"),
    "flakes with the patch, which also edits it": (
        World(patch="FPF", merged="P"),
        "fails_more_often",
        "patch",
    ),
    "was expected to fail, and the patch says that it passes": (
        World(start="S", patch="F", merged="P"),
        "superseded",
        None,
    ),
    "never loaded, and the patch mends it": (World(start="L", patch="L", merged="P"), "superseded", None),
    "never loaded, and the patch deletes it": (World(start="L", patch="L", merged="-"), "weakened", "patch"),
    "is deleted": (World(merged="-"), "weakened", "patch"),
    "is marked as skipped": (World(merged="S"), "weakened", "patch"),
    "is new and fails": (World(start="-", patch="-", merged="F"), "new_test_fails", "patch"),
    "is new and skipped": (World(start="-", patch="-", merged="S"), None, None),
}


@pytest.mark.parametrize("name", TABLE)
def test_each_result_has_one_reason(name):
    world, reason, fault = TABLE[name]
    decision = world.judged()
    assert {each.reason for each in decision.rulings} == ({reason} if reason else set())
    assert decision.fault == fault


def test_only_what_failed_is_run_again():
    world = World(patch="F")
    world.judged()
    assert [request.only for request in world.requests if request.repeat] == [((FILE, (TEST,)),)] * 6


def test_of_many_failures_a_sample_is_run_again():
    many = {f"tests/test_many.py::test_{number}": "P" for number in range(500)}

    class Broken(World):
        def observe(self, request):
            self.requests.append(request)
            return Observation(
                suites={COMMAND: suite_run(dict.fromkeys(many, "F" if request.tree.files else "P"))}
            )

    world = Broken()
    assert Counter(each.reason for each in world.judged().rulings) == {"broken": 20, "not_rerun": 480}
    assert {len(request.only[0][1]) for request in world.requests if request.repeat} == {20}


def test_a_suite_that_mostly_fails_already_passes_nothing():
    failing = {f"tests/test_a.py::test_{number}": "F" for number in range(3)}

    class Down(World):
        def observe(self, request):
            return Observation(suites={COMMAND: suite_run({**failing, TEST: "P"})})

    assert Down().judged().fault == "task"


def letters(alphabet):
    return st.text(alphabet, min_size=1, max_size=4)


TASKS = st.sampled_from([CHECK, FIX_ALL, WITH_HIDDEN, ELSEWHERE])
ANYTHING = letters("PFGS-LX")
SEEDED = settings(derandomize=True, max_examples=150, deadline=None)


@SEEDED
@given(TASKS, letters("FGS-LX"), st.none() | letters("P"), st.none() | ANYTHING)
def test_what_always_passed_and_now_never_does_is_never_excused(task, patch, solution, merged):
    assert World(task, "P", patch[0], solution, merged, with_hidden="P").judged().fault == "patch"


@SEEDED
@given(TASKS, ANYTHING, st.none() | ANYTHING)
def test_a_patch_under_which_everything_passes_is_never_blamed(task, start, solution):
    assert World(task, start, "P", solution).judged().fault is None


@SEEDED
@given(TASKS, letters("PFG"), letters("PFGLX"), st.sets(st.sampled_from(sorted(STEADY)), min_size=1))
def test_removing_results_from_the_patch_never_gives_a_pass(task, start, patch, removed):
    class Lossy(World):
        def observe(self, request):
            self.others = STEADY | dict.fromkeys(removed if request.tree.files else (), "-")
            return super().observe(request)

    assert Lossy(task, start, patch).judged().fault == "patch"


@pytest.mark.parametrize(
    ("seconds", "rounds", "step"),
    [(8, 1, NextRun.ALONE), (8, 2, NextRun.ALONE), (8, 3, "broken"), (60, 1, "broken")],
)
def test_a_runner_that_is_slow_to_start_still_gets_three_rounds(seconds, rounds, step):
    failed, passed = CaseOutcome("failed"), CaseOutcome("passed")
    alone = (Round(failed, passed, seconds=seconds),) * rounds
    assert blame(Reruns(failed, passed, suite_seconds=seconds, alone=alone)) == step
