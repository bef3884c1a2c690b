import io
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.analysis.result import analyse
from agentcompat.common.text import log_safe
from agentcompat.records.attempt import Usage
from agentcompat.records.behaviour import Behaviour, Overlap, ProbeDifference
from agentcompat.records.dependency import DependencyChange
from agentcompat.records.verdict import (
    Check,
    CommandResult,
    CriterionResult,
    FailedTest,
    RubricResult,
    SuiteSummary,
)
from agentcompat.reports.terminal import print_result
from agentcompat.reports.terminal_summary import print_summary
from agentcompat.reports.trial_text import offenders
from tests.support.trials import execution, matrix, priced, run_of, stored, trial

ACTIVE = "\x1b]0;t\x07\x1b[2J\r\n::error::x\n  ::stop-commands::x ##[group]x ##vso[task]x \x00\u202e [bold]x"


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.fixture
def show(monkeypatch):
    def printed(run, *, columns=None, encoding="utf-8", printer=print_result, **options):
        stream = (Terminal if columns else io.TextIOWrapper)(io.BytesIO(), encoding=encoding)
        with monkeypatch.context() as patch:
            patch.setenv("COLUMNS", str(columns or 30))
            patch.setenv("TERM", "xterm")
            patch.setattr(sys, "stdout", stream)
            printer(analyse(run), **options)
        return stream.buffer.getvalue().decode()

    monkeypatch.delenv("NO_COLOR", raising=False)
    return printed


def eventful(folder, text="", **fields):
    """A trial with something in every field."""
    (folder / "out").write_bytes(b"early\n" + b"filler\n" * 5000 + b"\xff the end " + text.encode())
    command = CommandResult(
        command=f"pytest{text}",
        purpose="tests",
        exit_code=1,
        timed_out=False,
        limit_hit="memory",
        seconds=1,
        stdout=folder / "out",
        stderr=folder / "absent",
    )
    criterion = CriterionResult(id="cause", weight=1, required=True, status="fail", evidence=f"unsaid{text}")
    return trial(
        "CONTRACT_FAIL",
        checks=[
            Check(id="tests", status="fail", message=f"2 tests failed.{text}"),
            Check(id="forbidden_paths", status="fail", message="Forbidden.", paths=[f"ci.yml{text}"]),
            Check(id="build", status="pass", message="Built."),
            Check(id="acceptance", status="not_run", message="The build failed."),
        ],
        commands=[command],
        tests=SuiteSummary(
            evidence="per_test",
            passed=7,
            skipped_at_start=2,
            fixed=["t::mended"],
            broken=[f"t::snapped{text}"],
            lost=["t::gone"],
            failures=[FailedTest(id=f"t::snapped{text}", status="failed", message=f"assert 1 == 2{text}")],
        ),
        rubric=RubricResult(score=0.25, passed=False, pass_mark=0.7, criteria=[criterion]),
        changed_files=[f"app.py{text}"],
        ignored_files=["build/x.o"],
        dependency_changes=[
            DependencyChange(
                name="flask",
                ecosystem="python",
                kind="version",
                direct=True,
                file="r.txt",
                before="2",
                after="3",
            )
        ],
        execution=execution(refused_hosts=[f"pkg.example{text}"], limit_hit="processes", output_cut=True),
        patch=folder / "patch.diff",
        **fields,
    )


def test_a_trial_shows_all_that_was_observed(show, tmp_path):
    printed = show(run_of([eventful(tmp_path)], notices=["Uncommitted changes were left out."]))
    for expected in (
        "FAIL tests: 2 tests failed.\n    failed t::snapped: assert 1 == 2\n    $ pytest (exit status 1)",
        "the end",
        "FAIL forbidden_paths: Forbidden.\n    ci.yml",
        "not run acceptance: The build failed.",
        "passed: build",
        "7 passed, 2 skipped at the start",
        "1 fixed: t::mended",
        "1 broken: t::snapped",
        "1 lost: t::gone",
        "no canary",
        "score 0.25, pass mark 0.7",
        "fail cause (required): unsaid",
        "changed 1 file: app.py\n  1 ignored file, not part of the patch: build/x.o",
        "version flask 2 -> 3",
        "refused hosts: pkg.example",
        "limit hit: memory, by pytest",
        "limit hit: processes, by the agent",
        "cost unknown",
        f"patch: {tmp_path}/patch.diff",
        "note: Uncommitted changes were left out.",
    ):
        assert expected in printed
    assert "early" not in printed
    assert printed.splitlines()[0] == printed.splitlines()[-1] == "FAIL: new failed forbidden_paths, tests."


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("", ""),
        ("1 != 2\nat line 9", ": 1 != 2"),
        ("a_test.go:9:\n got 1\n want 2", ": a_test.go:9: got 1 want 2"),
    ],
)
def test_a_failure_is_shown_by_the_gist_of_its_message(message, shown):
    failures = (FailedTest(id="TestA", status="failed", message=message),)
    failed = trial(tests=SuiteSummary(evidence="per_test", failures=failures))
    assert offenders(Check(id="tests", status="fail", message=""), failed) == [f"failed TestA{shown}"]


def test_a_crash_shows_the_end_of_the_agents_errors(show, tmp_path):
    (tmp_path / "err").write_text("Segmentation fault\n")
    crashed = trial(
        "AGENT_ERROR", message="It exited with 139.", execution=execution(stderr=tmp_path / "err")
    )
    printed = show(run_of([crashed]))
    assert "It exited with 139." in printed
    assert "| Segmentation fault" in printed


@pytest.mark.parametrize("agents", [2, 3, 12])
def test_a_run_begins_with_its_conclusion_and_fits_a_screen(show, monkeypatch, agents):
    monkeypatch.setenv("NO_COLOR", "1")
    trials = priced("old", "PPPPF " * 100, 1, execution=execution(200))
    for number in range(1, agents):
        trials += priced(
            f"agent-{number}", "PFATI " * 100, number, execution=execution(), message="Oh. " * 99
        )
    lines = show(run_of(trials, gate="regression"), columns=80, printer=print_summary).splitlines()
    assert lines[0].startswith("FAIL: ") and lines[-1] == "Details: agentcompat report /absent/run"
    assert (len(lines) < 24, max(map(len, lines)) <= 80) == (True, True), "\n".join(lines)
    assert "Keep old." in " ".join(" ".join(lines).split())


@pytest.mark.parametrize("printer", [print_result, print_summary])
@pytest.mark.parametrize("columns", [None, 20, 33, 200])
def test_agent_text_stays_inert(show, tmp_path, monkeypatch, columns, printer):
    monkeypatch.setenv("NO_COLOR", "1")
    probe = ProbeDifference(command=ACTIVE, baseline=ACTIVE, candidate="")
    pair = Behaviour(task=ACTIVE, attempt=1, baseline="old", candidate="new", probes=[probe])
    trials = [
        eventful(tmp_path, ACTIVE, task=task, message=ACTIVE, model=ACTIVE) for task in (ACTIVE, "::a::")
    ]
    printed = show(run_of(trials, behaviour=[pair], notices=[ACTIVE]), columns=columns, printer=printer)
    assert "[bold]x" in printed
    assert all(character.isprintable() or character == "\n" for character in printed)
    assert not re.search(r"^\s*::|##\w*\[", printed, re.MULTILINE)


@given(st.text(alphabet=":#[v \n\r\t\xa0", max_size=12))
def test_no_line_is_left_that_ci_would_obey(text):
    lines = log_safe(text).splitlines()
    assert not any(line.lstrip().startswith("::") or "##[" in line or "##v[" in line for line in lines)


def test_colour_is_for_terminals_alone(show, monkeypatch):
    run = run_of(matrix("new", "PF"))
    assert "\x1b[" in show(run, columns=80)
    assert "\x1b" not in show(run)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in show(run, columns=80)


def test_a_narrow_terminal_loses_nothing(show, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    usage = Usage(
        cost_usd=0.5, cost_source="contract", input_tokens=9, cached_input_tokens=4, output_tokens=1
    )
    printed = show(
        run_of(matrix("old", "PP PP") + matrix("new", "PF IP", usage=usage, retries=1)), columns=40
    )
    assert max(map(len, printed.splitlines())) <= 40
    flowing = " ".join(printed.split())
    for expected in ("passed 2/3", "per success $0.75", "the contract's prices", "(16 cached)", "4 retries"):
        assert expected in flowing


def test_a_stream_that_is_not_utf8_gets_escapes(show):
    assert "caf\\xe9" in show(run_of([trial(task="café")]), encoding="ascii")


def test_two_thousand_trials_fit_a_few_screens(show):
    refused = execution(refused_hosts=["pkg.example"])
    run = run_of(matrix("old", "PPPPPPPPPF " * 100) + matrix("new", "PPPPPPFFTI " * 100, execution=refused))
    printed = show(run)
    assert len(printed.splitlines()) < 110
    for expected in (
        "TIMEOUT",
        "100 had no fair chance (rate_limit 100)",
        "pkg.example",
        "new is worse",
        "pass^9",
    ):
        assert expected in printed
    assert show(run, every_trial=True).count(", attempt ") == 2000


def test_behaviour_is_shown_as_evidence(show):
    pair = {"task": "task-0", "baseline": "old", "candidate": "new"}
    differing = Behaviour(
        **pair,
        attempt=1,
        baseline_tests_failing_on_candidate=["t::edge"],
        files=Overlap(both=["a.py"], only_candidate=["b.py"]),
        probes=[
            ProbeDifference(
                command="shop list", baseline="same\n" * 9 + "one", candidate="same\n" * 9 + "two"
            )
        ],
    )
    run = run_of(
        matrix("old", "PP") + matrix("new", "PP"), behaviour=[differing, Behaviour(**pair, attempt=2)]
    )
    printed = show(run)
    for expected in (
        "never proof",
        "1 of 2 pairs",
        "old's new tests that fail on new's code: t::edge",
        "only new changed: b.py",
        "both changed: a.py",
        "old, from line 10:\n      | one",
        "new, from line 10:\n      | two",
    ):
        assert expected in printed


def test_a_report_loads_nothing_heavy(tmp_path):
    stored(tmp_path, run_of(matrix("old", "PF") + matrix("new", "PF")))
    script = (
        "import sys; from agentcompat.cli.main import agentcompat; agentcompat(['report']);"
        "print(sorted({'rich', 'jinja2', 'sqlite3', 'numpy'} & sys.modules.keys()))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-2:] == ["FAIL: Of new's 2 trials, 1 passed, 1 failed a check.", "[]"]
