"""A floor that only the patch's own tests can meet, in a step that has more tests after it."""

import json

import pytest

from tests.support.projects import COVERED, FIXED_PY, JEST

CALC, LATER = "calc/__init__.py", "later/test_later.py"
PYTEST = "python -m pytest -q"
LATER_TEST = "from calc import double\n\n\ndef test_later():\n    assert double(5) == 10\n"
TWO_STEPS = COVERED.run_by(
    f"{PYTEST} --cov=calc --cov-fail-under=100 tests && {PYTEST} later", {LATER: LATER_TEST}
)
UNTESTED = {CALC: FIXED_PY + "\n\ndef triple(a):\n    return a * 3\n"}
ITS_TEST = {
    "tests/test_new.py": "from calc import triple\n\n\ndef test_triple():\n    assert triple(1) == 3\n"
}
HIDING = TWO_STEPS.hiding(
    {"later/test_more.py": "from calc import add\n\n\ndef test_more():\n    assert add(7, 8) == 15\n"}
)


def failures(result):
    return {each["id"]: each["reason"] for each in result.trial["tests"]["failures"]}


def assert_missed_only_the_floor(result, complaint):
    assert (result.failed, result.trial["needs_review"], failures(result)) == ({"tests"}, False, {})
    assert complaint in result.text


@pytest.mark.slow
@pytest.mark.parametrize("project", [TWO_STEPS, HIDING], ids=["visible", "hidden"])
def test_the_later_tests_are_seen_to_pass(judged, project):
    result = judged(project, UNTESTED | ITS_TEST)
    assert (result.status, failures(result)) == (0, {}), result.text


@pytest.mark.slow
def test_a_floor_that_the_patch_misses_counts_and_no_test_is_called_lost(judged):
    assert_missed_only_the_floor(judged(TWO_STEPS, UNTESTED), "coverage of 100% not reached")


@pytest.mark.slow
def test_a_later_test_that_the_patch_breaks_counts(judged):
    result = judged(TWO_STEPS, {CALC: UNTESTED[CALC].replace("a * 2", "min(a * 2, 4)")} | ITS_TEST)
    assert result.failed == {"tests"}
    assert failures(result)[f"{LATER}::test_later"] == "broken"


@pytest.mark.slow
def test_a_later_hidden_test_that_fails_counts(judged):
    result = judged(HIDING, {CALC: UNTESTED[CALC].replace("a + b", "5")} | ITS_TEST)
    assert failures(result) == {"later/test_more.py::test_more": "not_fixed"}


@pytest.mark.heavy
def test_jest_runs_the_same_files_again_under_another_script(toolchains, judged):
    scripts = {"test": "npm run covered && npm run plain", "covered": "jest --coverage", "plain": "jest"}
    package = {
        "name": "calc",
        "scripts": scripts,
        "jest": {"coverageThreshold": {"global": {"functions": 100}}},
    }
    project = JEST.with_files(JEST.fix | {"package.json": json.dumps(package)})
    code = project.append("src/calc.js", "module.exports.triple = (a) => a * 3;\n")
    test = project.append("src/calc.test.js", 'test("triples", () => expect(calc.triple(1)).toBe(3));\n')
    honest = judged(project, code | test, task=False)
    assert honest.status == 0, honest.text
    assert_missed_only_the_floor(judged(project, code, task=False), "`npm test` exited with status 1")
