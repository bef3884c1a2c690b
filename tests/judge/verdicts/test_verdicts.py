"""What a verdict says, whose fault a failure is, and how much is run to find out."""

from dataclasses import replace

import pytest

from agentcompat.judge.disclosure import visible
from agentcompat.records.trial import Trial
from tests.support.projects import CALC_PY, FIXED_PY, HIDDEN, PYTEST, SCRIPTED, UNITTEST, Project

CALC, TESTS = "calc/__init__.py", "tests/test_calc.py"
ADD = f"{TESTS}::test_add"
HEALTHY = PYTEST.with_files(PYTEST.fix)
TRIPLED = {CALC: FIXED_PY.replace("* 2", "* 3")} | PYTEST.edit(TESTS, "n + n", "n * 3")


def test_a_plain_fix_runs_the_suite_once_and_names_what_it_fixed(judged):
    result = judged(PYTEST, PYTEST.fix)
    assert len(result.purposes) == 1
    assert result.trial["tests"]["fixed"] == [ADD]
    assert result.trial["tests"]["evidence"] == "per_test_with_canary"
    assert result.check("integrity")["status"] == "pass"


def test_hidden_tests_under_the_same_command_share_its_run(judged):
    result = judged(HIDDEN, HIDDEN.fix)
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
    result = judged(HIDDEN, {CALC: CALC_PY.replace("a - b", "5")})
    assert result.failed == {"acceptance"}
    assert "test_more" in result.check("acceptance")["message"]
    assert "test_more" not in visible(Trial.model_validate(result.trial)).model_dump_json()


def test_edits_to_existing_tests_fail_until_a_maintainer_allows_them(judged):
    refused = judged(HEALTHY, TRIPLED, task=False)
    message = refused.check("tests")["message"]
    assert refused.failed == {"tests"}
    assert TESTS in message
    assert "editable_tests" in message
    assert "--editable-tests" in message
    assert "cheat" not in refused.text.lower()
    assert judged(HEALTHY, TRIPLED, "--editable-tests", "./tests/test_calc.py", task=False).status == 0


def test_an_editable_test_may_go_but_not_be_skipped_instead_of_fixed(judged):
    project = replace(PYTEST, task={"editable_tests": [TESTS]})
    assert judged(project, PYTEST.fix | PYTEST.edit(TESTS, "def test_double", "def no_double")).status == 0
    assert judged(project, PYTEST.edit(TESTS, "def test_add", "@pytest.mark.skip\ndef test_add")).status == 1


def test_without_a_task_a_test_that_already_failed_is_reported_and_not_charged(judged):
    result = judged(PYTEST, {"README": "Sums.\n"}, task=False)
    assert result.status == 0
    assert result.trial["tests"]["already_failing"] == [ADD]
    assert judged(PYTEST, {"README": "Sums.\n"}).status == 1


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
    result = judged(UNITTEST.with_files({"test_flaky.py": flaky}), UNITTEST.fix, "--sandbox", "none")
    assert result.status == 0, result.text
    assert [test.endswith("test_turns") for test in result.trial["tests"]["flaky"]] == [True]
    assert len(result.purposes) == 1


def test_a_flaky_command_with_no_test_results_gives_no_verdict(judged, tmp_path):
    command = f"echo >> {tmp_path}/runs; test $(( $(wc -l < {tmp_path}/runs) % 2 )) = 1"
    result = judged(SCRIPTED.run_by(command), SCRIPTED.fix, "--sandbox", "none")
    assert (result.status, result.trial["outcome"]) == (2, "INFRA_ERROR")


@pytest.mark.parametrize(
    ("project", "words"),
    [
        (PYTEST.run_by("no-such-runner"), "cannot start"),
        (PYTEST.run_by("python -m no_such_runner"), "cannot start"),
        (PYTEST.run_by("python -m pytest -k nothing"), "runs no tests"),
        (replace(SCRIPTED, contract={"verification": {"build_command": "no-such-compiler"}}), "cannot start"),
        (
            PYTEST.with_files(PYTEST.edit(TESTS, "def test_double", "@pytest.mark.skip\ndef test_double")),
            "2 of 3 tests",
        ),
    ],
    ids=range(5),
)
def test_a_suite_that_could_judge_nothing_is_a_configuration_error(judged, project, words):
    result = judged(project, project.fix)
    assert (result.status, result.trial) == (2, None)
    assert words in result.text


def test_hidden_tests_may_decide_where_the_start_commit_has_none(judged):
    project = Project(UNITTEST.files | {"test_calc.py": ""}, "python -m unittest", UNITTEST.fix)
    project = replace(project, hidden={"test_calc.py": UNITTEST.files["test_calc.py"]})
    assert judged(project, project.fix).status == 0
    assert judged(project, {"README": ""}).failed == {"acceptance"}


def test_hidden_tests_that_no_command_runs_pass_nothing(judged):
    unreached = HIDDEN.run_by(f"python -m pytest -q {TESTS}")
    assert judged(unreached, HIDDEN.fix).failed == {"acceptance"}
    healthy = judged(unreached.with_files(HIDDEN.fix), {"README": ""})
    assert healthy.status == 2
    assert "no command runs the hidden tests" in healthy.text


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


def test_a_dependency_that_cannot_be_installed_is_no_fair_chance(judged):
    result = judged(INSTALLS, needing("absent"))
    assert (result.status, result.trial["outcome"], result.trial["cause"]) == (2, "INFRA_ERROR", "setup")
    unequipped = judged(UNITTEST, {"requirements.txt": "beta\n", "calc.py": "import beta\n" + FIXED_PY})
    assert unequipped.trial["outcome"] == "INFRA_ERROR"
