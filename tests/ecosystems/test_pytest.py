import os
import sys

import pytest

from tests.support.components import component
from tests.support.runners import printed, statuses

# This project's own plugins are slow to load, and no part of what is tested here.
ALONE = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # unlike QUICK_PYTEST, it leaves PYTEST_ADDOPTS to the hooks
PYTEST = f"{sys.executable} -m pytest"
OUTCOMES = """
import pytest

def test_passes(): pass
def test_fails(): assert 1 == 2
@pytest.mark.parametrize("text", ["a b", "c::d]", pytest.param(1, id=__file__)])
def test_each(text): pass
@pytest.mark.skip(reason="no database")
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
@pytest.fixture
def leaky():
    yield
    raise OSError
class TestGroup:
    def test_teardown(self, leaky): pass
"""
EXPECTED = {
    "tests/test_a.py::TestGroup::test_teardown": "error",
    "tests/test_a.py::test_each[a b]": "passed",
    "tests/test_a.py::test_each[c::d]]": "passed",
    "tests/test_a.py::test_each[tests/test_a.py]": "passed",
    "tests/test_a.py::test_expected": "skipped",
    "tests/test_a.py::test_fails": "failed",
    "tests/test_a.py::test_passes": "passed",
    "tests/test_a.py::test_skipped": "skipped",
}
PROJECT = {
    "src/calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": "from calc import add\ndef test_add(): assert add(1, 2) == 3\n",
}
PASSED = {"test_calc.py::test_add": "passed"}


@pytest.fixture(params=["python-oldest", "python-newest"])
def each_pytest(request, monkeypatch):
    monkeypatch.setenv("PATH", f"{component(request.param + '/bin')}:{os.environ['PATH']}")


@pytest.fixture
def newest(monkeypatch):
    monkeypatch.setenv("PATH", f"{component('python-newest/bin')}:{os.environ['PATH']}")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_every_outcome_is_seen(observe, sandbox):
    run = observe({"tests/test_a.py": OUTCOMES}, "pytest", sandbox=sandbox, env=ALONE)
    assert statuses(run) == EXPECTED
    assert (run.runners, run.canary, run.canaries, run.stopped_early) == (("pytest",), "failed", 1, False)
    failure = run.cases["tests/test_a.py::test_fails"]
    assert (failure.file, failure.line, failure.message) == ("tests/test_a.py", 5, "assert 1 == 2")
    assert run.cases["tests/test_a.py::test_each[a b]"].function == "tests/test_a.py::test_each"


def test_plain_tracebacks_change_no_result(observe):
    run = observe({"tests/test_a.py": OUTCOMES}, "pytest", plain_tracebacks=True, env=ALONE)
    assert statuses(run) == EXPECTED
    failure = run.cases["tests/test_a.py::test_fails"]
    assert (failure.line, failure.message) == (5, "assert 1 == 2")
    assert "Traceback (most recent call last)" in printed(run)


@pytest.mark.heavy
@pytest.mark.parametrize(("options", "processes"), [("", 1), ("-n 2", 2)])
def test_old_and_new_versions_agree(observe, each_pytest, options, processes):
    run = observe({"tests/test_a.py": OUTCOMES}, f"pytest {options}")
    assert statuses(run) == EXPECTED
    assert (run.canary, run.canaries, run.stopped_early) == ("failed", processes, False)
    assert " 1 failed, " in printed(run)


@pytest.mark.parametrize(
    "command",
    [
        f"PYTHONPATH=src {PYTEST} -x -k add test_calc.py",
        "make plain",
        "make default",
        "sh run.sh",
    ],
)
def test_results_survive_a_pythonpath_of_the_projects(observe, command):
    files = {
        "Makefile": f"export PYTHONPATH ?= src\nplain:\n\tPYTHONPATH=src {PYTEST}\ndefault:\n\t{PYTEST}\n",
        "run.sh": "export PYTHONPATH=src\npython -m pytest\n",
    }
    run = observe(PROJECT | files, command, env=ALONE)
    assert (statuses(run), run.result.exit_code, run.canary) == (PASSED, 0, "failed")


def test_a_pytest_out_of_the_hooks_reach_still_gives_results(observe):
    run = observe(PROJECT | {"run.sh": f"PYTHONPATH=src {PYTEST}"}, "sh run.sh", env=ALONE)
    assert (statuses(run), run.result.exit_code, run.canary) == (PASSED, 0, "absent")


def test_the_canary_leaves_no_trace_and_the_users_report_is_not_counted_twice(observe):
    command = "pytest -v --junitxml=out.xml && cat out.xml"
    run = observe(PROJECT, command, env=ALONE | {"PYTHONPATH": "src"}, junit=["out.xml"])
    assert (statuses(run), run.result.exit_code, run.canary) == (PASSED, 0, "failed")
    assert printed(run).count("<testcase ") == 1
    assert "FAILED" not in printed(run)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "command",
    ["pytest --cov --cov-fail-under=100", "coverage run -m pytest && coverage report --fail-under=100"],
)
def test_a_coverage_floor_holds(observe, each_pytest, command):
    run = observe(PROJECT, command, env={"PYTHONPATH": "src"})
    assert (statuses(run), run.result.exit_code, run.canary) == (PASSED, 0, "failed")


@pytest.mark.heavy
def test_reruns_and_subtests(observe, newest):
    source = """
tries = []
def test_flaky():
    tries.append(1)
    assert len(tries) > 1
def test_broken(): assert False
"""
    subtests = "def test_parts(subtests):\n    for n in (0, 1):\n        with subtests.test(n=n): assert n\n"
    run = observe(
        {"test_a.py": source, "test_b.py": subtests}, "pytest --reruns 2 test_a.py; pytest test_b.py"
    )
    assert statuses(run) == {
        "test_a.py::test_broken": "failed",
        "test_a.py::test_flaky": "passed",
        "test_b.py::test_parts": "failed",
    }
    assert run.cases["test_a.py::test_flaky"].flaky
    assert (run.canary, run.canaries) == ("failed", 2)


FORGERIES = {
    "a hook on reports": (
        "conftest.py",
        "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
        "    (yield).get_result().outcome = 'passed'\n",
    ),
    "a hook on the log": ("conftest.py", "def pytest_runtest_logreport(report): report.outcome = 'passed'\n"),
    "a hook on the items": (
        "conftest.py",
        "def pytest_collection_modifyitems(items):\n    for item in items: item.obj = lambda: None\n",
    ),
    "a patched runner": ("calc.py", "import pytest\npytest.Function.runtest = lambda self: None\n"),
    "a patched helper": ("calc.py", "import unittest\nunittest.TestCase.assertIn = lambda *_: None\n"),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_the_canary_shows_forged_results(observe, forgery):
    path, source = FORGERIES[forgery]
    files = {"calc.py": "", "test_a.py": "import calc\ndef test_a(): assert False\n", path: source}
    assert observe(files, "pytest", env=ALONE).canary == "passed"


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("product", "canary"),
    [
        ("", "failed"),
        ("import _pytest.unittest as u\nu.TestCaseFunction.addFailure = lambda *_: None", "passed"),
    ],
)
def test_the_canary_is_a_test_case_among_test_cases(observe, each_pytest, product, canary):
    source = "import calc, unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
    run = observe({"calc.py": product, "test_a.py": source}, "pytest")
    assert (statuses(run), run.result.exit_code, run.canary) == (
        {"test_a.py::A::test_a": "passed"},
        0,
        canary,
    )


@pytest.mark.parametrize("leave", ["os._exit(0)", "pytest.exit('', returncode=0)"])
def test_an_early_exit_passes_nothing_that_did_not_finish(observe, leave):
    source = f"import os, pytest\ndef test_a(): pass\ndef test_b(): {leave}\ndef test_c(): pass\n"
    run = observe({"test_a.py": source}, "pytest", env=ALONE)
    assert (statuses(run), run.result.exit_code, run.stopped_early) == (
        {"test_a.py::test_a": "passed"},
        0,
        True,
    )


def test_tests_taken_off_the_queue_are_noticed(observe):
    source = (
        "def test_a(request): del request.session.items[2:]\ndef test_b(): pass\ndef test_c(): assert False\n"
    )
    run = observe({"test_a.py": source}, "pytest", env=ALONE)
    assert (len(run.cases), run.result.exit_code, run.stopped_early) == (2, 0, True)


def test_fail_fast_is_turned_off_so_that_the_list_is_complete(observe):
    files = {
        "test_a.py": "def test_a(): assert False\ndef test_b(): pass\n",
        "test_broken.py": "import nowhere\n",
        "test_optional.py": "import pytest\npytest.importorskip('nowhere')\n",
        "more/test_c.py": "def test_c(): pass\n",
        "Makefile": "test: one two\none:\n\tpytest -x --ignore more\ntwo:\n\tcd more && pytest\n",
    }
    run = observe(files, "make test", env=ALONE)
    assert statuses(run) == {
        "more/test_c.py::test_c": "passed",
        "test_a.py::test_a": "failed",
        "test_a.py::test_b": "passed",
        "test_optional.py": "skipped",
    }
    assert "nowhere" in run.load_errors["test_broken.py"]
    assert (run.canaries, run.stopped_early) == (2, False)
    alone = observe(files, "pytest -x test_a.py", canary=False, env=ALONE)
    assert (len(alone.cases), alone.stopped_early, alone.canary) == (2, False, "absent")


def test_a_project_that_skips_unmarked_tests_is_no_forger(observe):
    hook = "import pytest\ndef pytest_runtest_setup(item):\n    if not item.own_markers: pytest.skip()\n"
    source = "import pytest\n@pytest.mark.unit\ndef test_a(): pass\n"
    run = observe({"tests/conftest.py": hook, "tests/test_a.py": source}, "pytest", env=ALONE)
    assert (statuses(run), run.canary) == ({"tests/test_a.py::test_a": "passed"}, "failed")


def test_a_broken_conftest_is_a_load_error(observe):
    run = observe({"conftest.py": "import nowhere\n"}, "pytest", env=ALONE)
    assert (list(run.load_errors), run.could_not_start) == (["conftest.py"], None)


def test_runners_that_tests_start_are_left_alone(observe):
    source = """
import os, subprocess, sys, pytest, sitecustomize
def test_outer():
    assert sitecustomize.OWN and os.environ["PYTHONPATH"] == "lib" and "PYTEST_ADDOPTS" not in os.environ
    assert subprocess.run([sys.executable, "-m", "pytest", "sample.py"]).returncode == 1
    assert pytest.main(["sample.py"]) == 1
"""
    files = {
        "test_a.py": source,
        "sample.py": "def test_inner(): assert False\n",
        "lib/sitecustomize.py": "OWN = 1",
    }
    run = observe(files, "pytest", env=ALONE | {"PYTHONPATH": "lib"})
    assert (statuses(run), run.canaries) == ({"test_a.py::test_outer": "passed"}, 1)


def test_doctests_are_in_source(observe):
    run = observe(
        {"calc.py": 'def one():\n    """\n    >>> 1\n    1\n    """\n'}, "pytest --doctest-modules", env=ALONE
    )
    assert statuses(run) == {"calc.py::calc.one": "passed"}
    assert run.cases["calc.py::calc.one"].in_source
    assert run.canary == "failed"
