import pytest

from tests.support.runners import printed, statuses

pytestmark = pytest.mark.heavy

LISTS = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(cart NONE)
enable_testing()
add_test(NAME fails COMMAND sh -c "echo wrong sum; exit 1")
add_test(NAME "adds.[1]" COMMAND true)
add_test(NAME crashes COMMAND sh -c "kill -SEGV $$")
add_test(NAME unbuilt COMMAND ./missing)
add_test(NAME excused COMMAND sh -c "exit 77")
set_tests_properties(excused PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME disabled COMMAND false)
set_tests_properties(disabled PROPERTIES DISABLED ON)
"""
}


def test_every_outcome_is_seen_in_spite_of_fail_fast(observe):
    run = observe(LISTS, "cmake -B build && cd build && ctest --stop-on-failure && echo next step")
    assert statuses(run) == {
        "adds.[1]": "passed",
        "crashes": "failed",
        "disabled": "skipped",
        "excused": "skipped",
        "fails": "failed",
        "unbuilt": "error",
    }
    assert (run.runners, run.result.exit_code, run.other_steps_failed) == (("ctest",), 1, False)
    assert "next step" in printed(run)
    assert "wrong sum" in run.cases["fails"].message


def test_only_the_chosen_test_runs(observe):
    run = observe(LISTS, "cmake -B build && ctest --test-dir build", only={"": ["adds.[1]"]})
    assert (statuses(run), run.result.exit_code) == ({"adds.[1]": "passed"}, 0)
