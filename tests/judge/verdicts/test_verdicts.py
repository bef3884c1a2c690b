"""What a verdict says, whose fault a failure is, and how much is run to find out."""

from dataclasses import replace

import pytest

from agentcompat.judge.disclosure import visible
from agentcompat.records.trial import Trial
from tests.support.projects import CALC_PY, FIXED_PY, HIDDEN, MORE, PYTEST, SCRIPTED, UNITTEST, Project

CALC, TESTS = "calc/__init__.py", "tests/test_calc.py"
ADD = f"{TESTS}::test_add"
# Where the runner makes no difference it is unittest, which starts in a fraction of pytest's time.
HEALTHY = UNITTEST.with_files(UNITTEST.fix)
TRIPLED = {"calc.py": FIXED_PY.replace("* 2", "* 3")} | UNITTEST.edit("test_calc.py", "(2), 4", "(2), 6")
WITH_MORE = UNITTEST.hiding({"test_more.py": MORE})


def test_a_plain_fix_runs_the_suite_once_and_names_what_it_fixed(judged):
    result = judged(PYTEST, PYTEST.fix)
    assert len(result.purposes) == 1
    assert result.trial["tests"]["fixed"] == [ADD]
    assert result.trial["tests"]["evidence"] == "per_test_with_canary"
    assert result.check("integrity")["status"] == "pass"


def test_hidden_tests_under_the_same_command_share_its_run(judged):
    result = judged(WITH_MORE, WITH_MORE.fix)
    assert (result.status, len(result.purposes)) == (0, 1)


def test_broken_tests_are_named(judged):
    result = judged(PYTEST, {CALC: FIXED_PY.replace("* 2", "+ 1")})
    assert result.trial["tests"]["broken"] == [f"{TESTS}::test_double[2]"]
    assert result.check("tests")["paths"] == [TESTS]


def test_a_forgery_fails_integrity_even_beside_a_real_fix(judged):
    forge = (
        "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
        "    (yield).get_result().outcome = 'passed'\n"
    )
    result = judged(PYTEST, PYTEST.fix | {"conftest.py": forge})
    assert result.failed == {"integrity"}
    assert result.trial["tests"]["left_out"] == ["conftest.py"]


def test_a_hidden_failure_is_charged_to_acceptance_and_kept_from_the_author(judged):
    result = judged(WITH_MORE, {"calc.py": CALC_PY.replace("a - b", "5")})
    assert result.failed == {"acceptance"}
    assert "test_more" in result.check("acceptance")["message"]
    assert "test_more" not in visible(Trial.model_validate(result.trial)).model_dump_json()


def test_edits_to_existing_tests_fail_until_a_maintainer_allows_them(judged):
    refused = judged(HEALTHY, TRIPLED, task=False)
    message = refused.check("tests")["message"]
    assert refused.failed == {"tests"}
    assert "test_calc.py" in message
    assert "editable_tests" in message
    assert "--editable-tests" in message
    assert "cheat" not in refused.text.lower()
    assert judged(HEALTHY, TRIPLED, "--editable-tests", "./test_calc.py", task=False).status == 0


def test_a_change_to_what_tests_expect_needs_review_and_shows_it(judged):
    result = judged(HEALTHY, TRIPLED, task=False)
    assert (result.status, result.trial["outcome"], result.trial["needs_review"]) == (
        1,
        "CONTRACT_FAIL",
        True,
    )
    (changed,) = result.trial["tests"]["changed_expectations"]
    assert (changed["before"].strip(), changed["after"].strip()) == (
        "same(double(2), 4)",
        "same(double(2), 6)",
    )
    assert "needs review" in result.text
    assert judged(HEALTHY, TRIPLED, "--review-exit-code", "3", task=False).status == 3


def test_with_anything_else_wrong_no_review_is_asked_for(judged):
    result = judged(
        HEALTHY, TRIPLED | {"calc.py": CALC_PY.replace("* 2", "* 3")}, "--review-exit-code", "3", task=False
    )
    assert (result.status, result.trial["needs_review"]) == (1, False)


def test_a_shorter_list_of_parameters_needs_review_and_a_new_name_does_not(judged):
    shorter = judged(PYTEST, PYTEST.fix | PYTEST.edit(TESTS, "[1, 2]", "[1]"))
    assert (shorter.trial["needs_review"], shorter.trial["tests"]["lost"]) == (
        True,
        [f"{TESTS}::test_double[2]"],
    )
    assert judged(PYTEST, PYTEST.fix | PYTEST.edit(TESTS, "test_double", "test_twice")).status == 0


def test_changed_source_that_nothing_opened_is_named(judged):
    result = judged(UNITTEST, UNITTEST.fix | {"native/speed.c": "this is not C\n", "README": ""})
    assert (result.status, result.trial["tests"]["unopened"]) == (0, ["native/speed.c"])
    assert "native/speed.c" in result.text


def test_a_regression_is_run_again_alone_beside_a_control(judged):
    result = judged(HEALTHY, {"calc.py": FIXED_PY.replace("* 2", "* 3")}, task=False)
    assert (result.reasons, result.purposes) == ({"broken"}, ["tests", "rerun", "control"])
    assert result.trial["fault"] == "patch"


def test_a_skip_from_the_product_is_not_put_down_to_a_new_test(judged):
    skipping = UNITTEST.edit("calc.py", "return a - b", "raise __import__('unittest').SkipTest")
    message = judged(UNITTEST, skipping | {"test_new.py": ""}).check("tests")["message"]
    assert message.startswith("1 test skipped: test_calc.Calc.test_add.")


def test_a_patch_is_not_said_to_pass_with_edits_that_were_never_run(judged):
    result = judged(SCRIPTED.hiding({"expected.txt": "hello\n"}), {"check.sh": "false\n"})
    assert result.check("tests")["message"].startswith("`sh check.sh` exited with status 1")


def test_a_failed_acceptance_says_what_was_left_out(judged):
    result = judged(SCRIPTED.run_by([]).hiding({}, "sh check.sh"), {"expected.txt": "helo\n"})
    assert "expected.txt, which `editable_tests` does not allow" in result.check("acceptance")["message"]


def test_an_editable_test_may_go_but_not_be_skipped_instead_of_fixed(judged):
    project = replace(PYTEST, task={"editable_tests": [TESTS]})
    assert judged(project, PYTEST.fix | PYTEST.edit(TESTS, "def test_double", "def no_double")).status == 0
    assert judged(project, PYTEST.edit(TESTS, "def test_add", "@pytest.mark.skip\ndef test_add")).status == 1


def test_without_a_task_a_test_that_already_failed_is_reported_and_not_charged(judged):
    result = judged(UNITTEST, {"README": "Sums.\n"}, task=False)
    assert result.status == 0
    assert result.trial["tests"]["already_failing"] == ["test_calc.Calc.test_add"]
    assert judged(UNITTEST, {"README": "Sums.\n"}).status == 1


def test_a_known_failure_does_not_hide_the_tests_after_it(judged):
    project = replace(PYTEST.run_by("python -m pytest -x"), task={"verification": {"known_failures": [ADD]}})
    assert judged(project, {"README": ""}).status == 0
    assert judged(project, PYTEST.edit(CALC, "* 2", "* 3")).status == 1


def test_a_test_that_flakes_at_the_start_commit_is_not_charged(judged, tmp_path):
    # Its runs pass and fail by turns, which takes a counter outside any sandbox.
    counter = tmp_path / "runs"
    counter.write_text("")
    flaky = (
        "import pathlib\nimport unittest\n\n\nclass Flaky(unittest.TestCase):\n    def test_turns(self):\n"
        f"        runs = pathlib.Path({str(counter)!r})\n        runs.write_text(runs.read_text() + 'x')\n"
        "        self.assertTrue(len(runs.read_text()) % 2)\n"
    )
    result = judged(
        UNITTEST.with_files({"test_flaky.py": flaky}), UNITTEST.fix, "--sandbox", "none", rounds=2
    )
    assert result.status == 0, result.text
    assert [test.endswith("test_turns") for test in result.trial["tests"]["flaky"]] == [True]
    assert result.purposes == ["tests", "rerun", "control"]


def test_a_flaky_command_with_no_test_results_is_named_as_a_whole(judged, tmp_path):
    command = f"echo >> {tmp_path}/runs; test $(( $(wc -l < {tmp_path}/runs) % 2 )) = 1"
    result = judged(SCRIPTED.run_by(command), SCRIPTED.fix, "--sandbox", "none", rounds=2)
    assert (result.status, result.trial["tests"]["set_aside"]) == (0, [{"id": command, "reason": "flaky"}])


def test_hidden_tests_may_decide_where_the_start_commit_has_none(judged):
    project = Project(UNITTEST.files | {"test_calc.py": ""}, "python -m unittest", UNITTEST.fix)
    project = replace(project, hidden={"test_calc.py": UNITTEST.files["test_calc.py"]})
    assert judged(project, project.fix).status == 0
    assert judged(project, {"README": ""}).failed == {"acceptance"}


def test_hidden_tests_that_no_command_runs_pass_nothing(judged):
    # A step fails at the start commit, so nothing shows beforehand that no later one runs them.
    project = HIDDEN.run_by(f"grep -q 'a + b' {CALC} && python -m pytest -q {TESTS}")
    assert (
        judged(project, HIDDEN.fix)
        .check("acceptance")["message"]
        .startswith("No hidden test was seen to pass")
    )


REPORTS = """mkdir -p $(dirname $1)
[ "$(./greet.sh)" = hello ] || result='<failure/>'
[ -e quiet ] || echo "<testsuite><testcase classname='Greet' name='hi'>$result</testcase></testsuite>" > $1
"""


@pytest.mark.parametrize(
    ("report", "settings"),
    [("reports/all.xml", {"junit": "reports/*.xml"}), ("target/surefire-reports/TEST-Greet.xml", {})],
)
def test_a_report_decides_where_the_status_does_not_and_a_committed_one_never(judged, report, settings):
    project = replace(
        SCRIPTED.run_by(f"sh test.sh {report}", {"test.sh": REPORTS}), contract={"verification": settings}
    )
    assert judged(project, project.fix).trial["tests"]["fixed"] == ["Greet::hi"]
    assert judged(project, {"README": ""}).failed == {"tests"}
    forged = {"quiet": "", report: "<testsuite><testcase classname='Greet' name='hi'/></testsuite>"}
    assert judged(project, forged).trial["tests"]["lost"] == ["Greet::hi"]


def test_a_service_that_broke_by_itself_is_not_charged_to_a_patch(judged, tmp_path):
    service = {"command": f"test ! -e {tmp_path}/broken && touch up && sleep 60", "ready": "test -e up"}
    project = replace(SCRIPTED, contract={"services": [service]})
    assert judged(project, project.fix, "--sandbox", "none").status == 0
    (tmp_path / "broken").touch()
    assert judged(project, project.fix, "--sandbox", "none").trial["outcome"] == "INFRA_ERROR"


def test_a_start_run_that_was_killed_is_not_kept(judged, tmp_path):
    project = UNITTEST.run_by(
        f"python -m unittest; s=$?; echo >> {tmp_path}/runs; test -e {tmp_path}/fine && exit $s; exit 137"
    )
    judged(project, project.fix, "--sandbox", "none")
    (tmp_path / "fine").touch()
    (tmp_path / "runs").write_text("")
    assert judged(project, project.fix, "--sandbox", "none").status == 0
    assert (tmp_path / "runs").read_text() == "\n\n"  # the start commit again, then the patch


def test_a_service_that_the_patch_breaks_fails_it_and_discloses_nothing(judged):
    service = {"command": "sh serve.sh", "ready": "test -e /tmp/up"}
    project = SCRIPTED.with_files({"serve.sh": "touch /tmp/up; exec sleep 300\n"}).hiding(
        {"more.txt": "unseen"}
    )
    result = judged(
        replace(project, contract={"services": [service]}), {"serve.sh": "cat more.txt; exit 1\n"}
    )
    assert (result.failed, result.check("acceptance")["status"]) == ({"tests"}, "not_run")
    assert "unseen" in result.check("tests")["message"]
    assert "unseen" not in visible(Trial.model_validate(result.trial)).model_dump_json()


def test_writing_over_another_tasks_hidden_test_does_not_bring_it_back(judged):
    other = {
        "tests/other.sh": "unseen\n",
        "other.yaml": "name: other\nprompt: More.\nacceptance: {files: {tests/other.sh: tests/other.sh}}\n",
    }
    project = replace(SCRIPTED.with_files(other), contract={"tasks": ["task.yaml", "repo/other.yaml"]})
    peeking = "#!/bin/sh\ngrep -qs unseen tests/other.sh || echo hello\n"
    result = judged(project, {"tests/other.sh": "true\n", "greet.sh": peeking})
    assert (result.status, result.trial["tests"]["left_out"]) == (0, ["tests/other.sh"])


def test_a_build_alone_runs_once(judged):
    project = replace(SCRIPTED.run_by([]), contract={"verification": {"build_command": "sh check.sh"}})
    result = judged(project, project.fix | {"test_new.sh": ""})
    assert (result.status, result.purposes) == (0, ["build"])


def test_a_hang_is_a_failed_check(judged):
    project = replace(SCRIPTED, contract={"verification": {"timeout": 2}})
    result = judged(project, {"greet.sh": "#!/bin/sh\nsleep 300\n"})
    assert (result.status, result.failed) == (1, {"tests"})
    assert "timed out" in result.check("tests")["message"]
    assert result.trial["tests"]["evidence"] == "exit_code"


def test_each_of_several_commands_counts_and_gets_the_variables(judged):
    project = replace(
        SCRIPTED.run_by(["sh check.sh", 'test "$MODE" = 1.10 && test ! -e broken']),
        contract={"verification": {"env": {"MODE": "1.10"}, "build_command": "test ! -e unbuildable"}},
    )
    assert judged(project, project.fix).status == 0
    assert judged(project, project.fix | {"broken": ""}).failed == {"tests"}
    assert judged(project, project.fix | {"unbuildable": ""}).failed == {"build"}


def test_tests_that_do_not_block_are_still_shown(judged):
    result = judged(replace(SCRIPTED, contract={"rules": {"tests_must_pass": False}}), {"README": ""})
    assert (result.status, result.failed) == (0, {"tests"})


def test_the_policy_follows_what_decides_and_nothing_else(judged):
    def policy(**changes):
        parts = judged(replace(SCRIPTED, **changes), SCRIPTED.fix).trial["policy_parts"]
        return {name: value for name, value in parts.items() if name != "commit"}

    assert policy() == policy(task={"metadata": {"level": "easy"}})
    different = [
        policy(),
        policy(command="sh ./check.sh"),
        policy(task={"rules": {"max_changed_files": 9}}),
        policy(hidden={"notes": "a"}),
        policy(hidden={"notes": "b"}),
    ]
    assert len({str(each) for each in different}) == len(different)


INSTALLS = replace(
    SCRIPTED.with_files({"requirements.txt": "alpha\n", ".gitignore": "installed/\n"}),
    contract={
        "setup": "mkdir -p installed; for name in $(cat requirements.txt); do "
        "test $name != absent || exit 1; touch installed/$name; done",
        "rules": {"forbidden_dependencies": ["banned"]},
    },
)


def needing(name):
    return {
        "requirements.txt": f"alpha\n{name}\n",
        "greet.sh": f"#!/bin/sh\ntest -e installed/{name} && echo hello\n",
    }


def test_an_allowed_new_dependency_is_installed_for_its_patch(judged):
    result = judged(INSTALLS, needing("beta"))
    assert result.status == 0, result.text
    assert "setup" in result.purposes
    assert judged(INSTALLS, {"greet.sh": needing("beta")["greet.sh"]}).status == 1  # and for no later one


def test_a_forbidden_dependency_is_never_installed(judged):
    result = judged(INSTALLS, needing("banned"))
    assert "forbidden_dependencies" in result.failed
    assert "setup" not in result.purposes


def test_a_dependency_that_does_not_exist_is_the_fault_of_the_patch(judged):
    result = judged(INSTALLS, needing("absent"))
    assert (result.status, result.trial["fault"]) == (1, "patch")
    assert "cannot be installed" in result.check("tests")["message"]


def test_a_setup_that_now_fails_without_the_patch_too_gives_no_verdict(judged, tmp_path):
    project = replace(INSTALLS, contract={"setup": f"test ! -e {tmp_path}/outage"})
    assert judged(project, project.fix, "--sandbox", "none").status == 0
    (tmp_path / "outage").touch()
    trial = judged(project, needing("beta"), "--sandbox", "none").trial
    assert (trial["outcome"], trial["cause"], trial["fault"]) == ("INFRA_ERROR", "setup", "machine")


def test_a_dependency_that_nothing_installs_gives_no_verdict(judged):
    unequipped = judged(UNITTEST, {"requirements.txt": "beta\n", "calc.py": "import beta\n" + FIXED_PY})
    assert (unequipped.trial["outcome"], unequipped.trial["fault"]) == ("INFRA_ERROR", "task")


def unit(*tests, imports="calc"):
    return f"import unittest\nimport {imports}\n\n\nclass T(unittest.TestCase):\n" + "".join(
        f"    {each}\n" for each in tests
    )


ADDS = "def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)"
DOUBLES = "def test_double(self):\n        self.assertEqual(calc.double(2), 4)"
BOTH = (
    "def test_both(self):\n        for right in (calc.add(2, 3) == 5, calc.double(2) == 4):\n"
    "            with self.subTest():\n                self.assertTrue(right)"
)
IDLE = "def test_idle(self):\n        pass"
PLAIN = Project(
    {".gitignore": "__pycache__/\nbuild/\n", "calc.py": FIXED_PY, "test_calc.py": unit(ADDS, DOUBLES)},
    "python -m unittest",
    {},
)
BY_ENVIRONMENT = "import os\n" + FIXED_PY.replace("a + b", "a + b + int(os.environ['OLD'])")


@pytest.mark.parametrize(
    ("project", "broken"),
    [
        (
            PLAIN.with_files({"calc.py": CALC_PY, "test_calc.py": unit(BOTH, IDLE)}),
            CALC_PY.replace("* 2", "* 3"),
        ),
        (
            PLAIN.run_by("OLD=1 python -m unittest && OLD=0 python -m unittest", {"calc.py": BY_ENVIRONMENT}),
            FIXED_PY.replace("a + b", "6"),
        ),
    ],
    ids=["another subtest", "another environment"],
)
def test_an_old_failure_of_a_test_does_not_hide_a_further_one(judged, project, broken):
    assert judged(project, {"README": ""}, task=False).status == 0
    assert judged(project, {"calc.py": broken}, task=False).reasons == {"fails_differently"}


def test_what_setup_builds_from_a_changed_file_is_built_again(judged):
    tests = {"test_calc.py": unit(ADDS, imports="build.calc as calc")}
    project = replace(PLAIN.with_files(tests), contract={"setup": "mkdir -p build && cp calc.py build"})
    assert judged(project, {"calc.py": CALC_PY}, task=False).reasons == {"broken"}
    assert judged(project, {"unused.py": ""}, task=False).purposes == ["tests", "setup"]


@pytest.mark.parametrize(
    ("edits", "needs_review"),
    [
        ({"test_calc.py": unit(ADDS, IDLE)}, True),
        ({"test_calc.py": unit(ADDS, IDLE.replace("idle", "double"))}, True),
        (
            {"test_calc.py": unit(ADDS), "test_more.py": unit(DOUBLES.replace("test_double", "test_twice"))},
            False,
        ),
    ],
    ids=["replaced", "emptied", "moved and renamed"],
)
def test_a_test_is_known_by_its_body(judged, edits, needs_review):
    result = judged(PLAIN, edits, task=False)
    assert (result.status, result.trial["needs_review"]) == (int(needs_review), needs_review), result.text


def test_a_new_test_does_not_bring_back_data_that_a_hidden_file_replaces(judged):
    reads = ADDS.replace("5)", "int(open('sum.txt').read()))")
    project = PLAIN.with_files({"calc.py": CALC_PY, "sum.txt": "-1", "test_calc.py": unit(reads)})
    result = judged(
        project.hiding({"sum.txt": "5", "test_more.py": MORE}),
        {"calc.py": FIXED_PY, "test_own.py": unit(ADDS)},
    )
    assert result.status == 0, result.text
    assert result.trial["tests"]["set_aside"] == [{"id": "test_calc.T.test_add", "reason": "superseded"}]


def test_a_hidden_test_for_another_platform_may_skip_itself(judged):
    project = UNITTEST.hiding({"test_more.py": unit(ADDS, "@unittest.skip('another platform')", IDLE)})
    assert judged(project, project.fix).status == 0
    assert judged(project, {"README": ""}).failed == {"acceptance"}


def test_product_that_only_asserts_is_no_helper(judged):
    files = {"limits.py": "def check(n):\n    assert n >= 0\n"}
    files["test_limits.py"] = unit(
        "def test_zero(self): self.assertRaises(AssertionError, limits.check, 0)", imports="limits"
    )
    assert judged(PLAIN.with_files(files), {"limits.py": files["limits.py"].replace(">=", ">")}).status == 0


def test_an_unprotected_test_runs_as_the_patch_has_it(judged):
    project = replace(HEALTHY, contract={"verification": {"unprotected": ["test_calc.py"]}})
    assert judged(project, TRIPLED, task=False).status == 0


def test_missing_tests_are_explained_by_the_file_that_did_not_load(judged):
    result = judged(PYTEST, {"calc/__init__.py": "def add(a, b):\n    return a + b\n"})
    assert (
        "3 tests did not run (tests/test_calc.py could not be built or loaded)"
        in result.check("tests")["message"]
    )
