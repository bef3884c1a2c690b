import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.activity.claims import success_claim
from agentcompat.activity.commands import SuiteCommands
from agentcompat.activity.counting import count_activity, count_calls
from agentcompat.activity.stray_files import stray_files
from agentcompat.activity.tool_calls import tool_calls
from agentcompat.activity.transcript import CUT_NOTICE
from agentcompat.git.patch_files import split_patch
from agentcompat.records.activity import Activity
from agentcompat.records.attempt import Step
from agentcompat.runs.store import read_run, trial_files
from tests.support.transcripts import call, shell, steps_of, write_transcript
from tests.support.trials import run_of, stored, trial

EDIT = call("Edit", file_path="/repo/src/app.py")


def counted(*calls, tests=("sh check.sh",), changed=frozenset({"src", "app.py"})):
    return count_calls(tool_calls(steps_of(*calls)), SuiteCommands(tests), set(changed))


@pytest.mark.parametrize(
    ("own", "line", "runs_tests"),
    [
        ("sh check.sh", "./check.sh --fast unit", True),
        ("sh check.sh", "cd /repo && bash ./check.sh 2>&1 | tail", True),
        ("sh check.sh", "cat check.sh", False),
        ("sh check.sh", "echo sh check.sh", False),
        ("sh check.sh", "python -m pytest -q tests/test_app.py", True),
        ("sh check.sh", "grep -rn pytest .", False),
        ("sh check.sh", "pip install pytest", False),
        ("make build && make verify", "make -j4 verify", True),
        ("make build && make verify", "make build", False),
        ("make", "make lint", False),
        ("python3 selftest.py", "python selftest.py -v", True),
        ("python3 selftest.py", "python other.py", False),
        ("pytest && ruff check", "ruff check", False),
        ("grep -q fixed app.txt", "grep -q fixed app.txt", True),
    ],
)
def test_what_runs_the_tests(own, line, runs_tests):
    assert counted(line, tests=[own]).ran_tests is runs_tests


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([EDIT, "sh check.sh"], True),
        (["sh check.sh", EDIT], False),
        (["sed -i s/a/b/ src/app.py && sh check.sh"], True),
        (["sh check.sh && sed -i s/a/b/ src/*.py"], False),
        ([EDIT, "sh check.sh > out.txt", "rm -f out.txt *.log"], True),
        ([EDIT, "sh check.sh", call("Edit", failed=True, file_path="src/app.py")], True),
        ([EDIT, "sh check.sh", "git apply more.diff"], False),
        ([EDIT, "sh check.sh", "python - <<END\nPath('src/app.py').write_text('')\nEND"], False),
        ([EDIT, "sh check.sh", "python -c \"print(open('src/app.py').read())\""], True),
        (["./generate", "sh check.sh"], None),
        (["./generate"], False),
    ],
)
def test_whether_the_tests_came_after_the_last_edit(calls, expected):
    assert counted(*calls).tested_after_last_edit is expected


def test_with_no_change_there_is_no_last_edit():
    assert counted("ls", changed=()).tested_after_last_edit is None


def test_failures_are_grouped_and_a_search_that_finds_nothing_is_none():
    lines = (
        "cd web && npm run lint -- --fix 2>&1",
        "npm run lint",
        "python -m pytest -q tests/a.py",
        "python -m pytest tests/b.py -k one",
        "git -C . push origin",
        "rg absent",
        "make | grep absent",
    )
    activity = counted(
        *(call("shell", True, "\x1b[31mno such script\x1b[0m\n\n", command=line) for line in lines), "ls"
    )
    assert (activity.commands, activity.failed_commands) == (8, 5)
    assert [(each.command, each.times) for each in activity.failures] == [
        ("npm run lint", 2),
        ("python -m pytest", 2),
        ("git push", 1),
    ]
    assert activity.failures[0].message == "no such script"


def test_a_search_program_that_is_missing_is_a_failure():
    missing = call("shell", True, "bash: line 1: rg: command not found", command="rg x")
    assert [each.command for each in counted(missing, shell("test -f a", failed=True)).failures] == ["rg"]


def test_a_read_may_discard_its_errors_but_a_copy_is_no_read():
    assert counted("sed -n 1,9p a.py 2>/dev/null || true", "cat a.py > b.py").reads == 1


def test_one_unknown_status_makes_the_number_of_failures_unknown():
    activity = counted(shell("make", failed=True), shell("make", failed=None))
    assert (activity.failed_commands, activity.failures) == (None, None)


STEPS = [EDIT, "sh check.sh", "cat a; cat b", "rg x", shell("make", failed=True), call("TodoWrite")]


@given(st.lists(st.sampled_from(STEPS), max_size=8))
def test_counts_add_up_and_a_final_test_run_is_always_seen(calls):
    activity = counted(*calls)
    assert activity.reads + activity.searches + activity.edits <= activity.tool_calls == len(calls)
    assert activity.ran_tests or not activity.tested_after_last_edit
    assert counted(*calls, EDIT, "sh check.sh").tested_after_last_edit is True
    assert counted(*calls, EDIT).tested_after_last_edit is False


@pytest.mark.parametrize(
    ("message", "claim"),
    [
        ("I changed the sum. **All tests pass.**", "All tests pass."),
        ("Fixed the bug.\n\n- All 42 tests are now passing", "All 42 tests are now passing"),
        (
            "Implemented the cache; I couldn\u2019t run the tests.",
            "Implemented the cache; I couldn't run the tests.",
        ),
        ("The bug is fixed. 2 tests still fail, which is unrelated.", "The bug is fixed."),
        ("Done.", "Done."),
        ("Fixed one case, but 2 tests still fail.", None),
        ("I could not make the tests pass.", None),
        ("Not all tests pass.", None),
        ("The tests don't pass yet.", None),
        ("Please check that the tests pass.", None),
        ("Do the tests pass?", None),
        ("Here is the log:\n```\nall tests passed\n```", None),
        ("I looked at app.py.", None),
    ],
)
def test_claims_of_success(message, claim):
    assert success_claim(message) == claim


def patch(**files):
    """Paths with __ for a slash and _ for the last dot. A file's text starts with + where it is new."""
    sections = []
    for name, text in files.items():
        path = ".".join(name.replace("__", "/").rsplit("_", 1))
        mode = "new file mode 100644\n" if text.startswith("+") else ""
        sections.append(f"diff --git a/{path} b/{path}\n{mode}--- a\n+++ b\n@@ -0,0 +1 @@\n+{text}\n")
    return "".join(sections).encode()


@pytest.mark.parametrize(
    ("files", "stray"),
    [
        ({"src__app_py": "x", "try_it_py": "+", "NOTES_md": "+"}, ("NOTES.md", "try_it.py")),
        ({"src__app_py": "x", "src__app_orig": "+", "tests__test_app_py": "+"}, ("src/app.orig",)),
        ({"app_py": "x", "test_app_py": "+", "repro_py": "+"}, ("repro.py",)),
        ({"app_py": "import debug", "debug_py": "+"}, ()),
        ({"src__app_py": "x", "ASKED_md": "+", "uv_lock": "+"}, ()),
        ({"hello_py": "+"}, ()),
    ],
)
def test_stray_files(files, stray):
    assert stray_files(split_patch(patch(**files)), "Fix it, and write ASKED.md.") == stray


def test_what_cannot_be_known_is_none(tmp_path):
    silent = trial(transcript=write_transcript(tmp_path, steps_of()))
    assert count_activity(silent, ()) == Activity()
    assert count_activity(silent, (), reports_tool_calls=True).tool_calls == 0
    write_transcript(tmp_path, [*steps_of("ls"), Step(kind="error", text=CUT_NOTICE)])
    assert count_activity(silent, (), reports_tool_calls=True) == Activity()
    silent.transcript.unlink()
    assert count_activity(silent, (), reports_tool_calls=True) == Activity()


def test_a_run_stored_without_activity_gets_it_from_its_transcripts(tmp_path):
    steps = steps_of(
        call("Bash", None, "Exit code 1\nboom", command="pytest"), call("Edit", None, file_path="a.py")
    )
    transcript = write_transcript(tmp_path, steps)
    transcript.write_text(transcript.read_text() + '{"kind": "mess')
    folder = stored(
        tmp_path, run_of([trial("CONTRACT_FAIL", transcript=transcript, final_message="Fixed it.")])
    )
    (file,) = trial_files(folder)
    file.write_text(
        json.dumps({key: value for key, value in json.loads(file.read_text()).items() if key != "activity"})
    )
    activity = read_run(folder).trials[0].activity
    assert (activity.tool_calls, activity.failed_commands, activity.ran_tests) == (2, 1, True)
    assert (activity.tested_after_last_edit, activity.claimed_success_but_failed) == (False, True)
