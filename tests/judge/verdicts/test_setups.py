"""Ways to set a task up. A sound one passes the fix and fails the rest; a broken one is refused."""

from dataclasses import replace

import pytest

from tests.support.projects import (
    CALC_PY,
    COVERED,
    FIXED_PY,
    HIDDEN,
    MORE,
    PYTEST,
    SCRIPTED,
    UNITTEST,
    Project,
)

BARE = Project({".gitignore": "__pycache__/\n", "calc.py": CALC_PY}, [], {"calc.py": FIXED_PY})
SCRIPT = "from calc import add\n\nassert add(7, 8) == 15\n"
CLI = {"sums.py": "print(15)\n"}

SOUND = {
    "hidden tests in a folder that the start commit lacks": BARE.run_by(
        "python -m unittest discover -s tests"
    ).hiding({"tests/test_more.py": MORE}),
    "the same, with a command of their own": BARE.run_by("python -m pytest -q tests").hiding(
        {"tests/test_more.py": MORE}, "python -m unittest tests/test_more.py"
    ),
    "a test command that is a hidden script": BARE.run_by("python check_sum.py").hiding(
        {"check_sum.py": SCRIPT}
    ),
    "a hidden script that make runs": BARE.run_by("make test", {"Makefile": "test:\n\tsh test.sh\n"}).hiding(
        {"test.sh": "grep -q 'a + b' calc.py\n"}
    ),
    "a hidden script beside a runner's tests": UNITTEST.hiding({"test_sum.py": SCRIPT}, "python test_sum.py"),
    "a hidden script that ends the runner which imports it": UNITTEST.run_by("python -m pytest -q").hiding(
        {"test_sum.py": SCRIPT + "raise SystemExit(0)\n"}, "python test_sum.py"
    ),
    "a hidden file with the name of a visible one": PYTEST.hiding(
        {"acceptance/test_calc.py": MORE}, "python -m pytest -q acceptance"
    ),
    "a test command that finds nothing until tests are written": BARE.run_by("python -m pytest -q").hiding(
        {"more.py": MORE}, "python -m unittest more"
    ),
    "an acceptance command that runs a file yet to be written": replace(
        BARE.hiding({}, "python sums.py"), fix=CLI
    ),
    "an acceptance command that runs a module yet to be written": replace(
        BARE.hiding({}, "python -m sums"), fix=CLI
    ),
    "a test script that calls a program yet to be written": replace(
        BARE.run_by("sh test.sh", {"test.sh": "./sums 7 8\n"}), fix={"sums": "#!/bin/sh\necho 15\n"}
    ),
    "a coverage floor that the hidden tests' own command inherits": COVERED.run_by(
        "python -m pytest -q",
        COVERED.append("pyproject.toml", 'addopts = "--cov=calc --cov-fail-under=100"\n'),
    ).hiding(HIDDEN.hidden, "python -m pytest -q tests/test_more.py"),
    "a one-line test": BARE.run_by('python -c "import calc; assert calc.add(2, 3) == 5"'),
    "a src layout": Project(
        {"src/calc.py": CALC_PY, "tests/test_more.py": MORE},
        "PYTHONPATH=src python -m unittest discover tests",
        {"src/calc.py": FIXED_PY},
    ),
    "product code with a name that test data often has": Project(
        {"cases.py": CALC_PY, "test_more.py": MORE.replace("from calc", "from cases")},
        "python -m unittest",
        {"cases.py": FIXED_PY},
    ),
    "product code with a helper's name and an assertion": Project(
        {"utils.py": CALC_PY + "assert add\n", "tests/test_more.py": MORE.replace("from calc", "from utils")},
        "python -m unittest discover tests",
        {"utils.py": FIXED_PY + "assert add\n"},
    ),
    "a second command whose only test is a known failure": replace(
        UNITTEST.run_by(
            ["python -m unittest", "python -m unittest slow"], {"slow.py": MORE.replace("15", "0")}
        ),
        task={"verification": {"known_failures": ["slow.More"]}},
    ),
}

BROKEN = {
    "a missing runner": (PYTEST.run_by("no-such-runner"), "cannot start"),
    "a missing module": (PYTEST.run_by("python -m no_such_runner"), "cannot start"),
    "a missing runner behind a script": (
        BARE.run_by("sh test.sh", {"test.sh": "./node_modules/.bin/mocha\n"}),
        "cannot start",
    ),
    "a missing runner that hidden tests share": (
        BARE.run_by("no-such-runner test_more.py").hiding({"test_more.py": MORE}),
        "cannot start",
    ),
    "a missing runner of hidden tests": (
        UNITTEST.hiding({"test_more.py": MORE}, "no-such-runner test_more.py"),
        "cannot start",
    ),
    "a misspelt hidden test": (
        UNITTEST.hiding({"test_more.py": MORE}, "python -m pytest test_moore.py"),
        "cannot start",
    ),
    "a misspelt hidden script": (SCRIPTED.hiding({"test_more.sh": ""}, "sh test_moore.sh"), "cannot start"),
    "a missing compiler": (
        replace(SCRIPTED, contract={"verification": {"build_command": "no-such-compiler"}}),
        "cannot start",
    ),
    "no test selected": (PYTEST.run_by("python -m pytest -k nothing"), "runs no tests"),
    "most tests skipped": (
        PYTEST.with_files(
            PYTEST.edit("tests/test_calc.py", "def test_double", "@pytest.mark.skip\ndef test_double")
        ),
        "2 of 3 tests",
    ),
    "a runner that stops before it finds the hidden tests": (
        HIDDEN.with_files(
            {"conftest.py": "import pytest\n\n\ndef pytest_collection():\n    pytest.exit('no')\n"}
        ),
        "reports no test",
    ),
    "a suite that outlasts its timeout": (
        replace(SCRIPTED.run_by("sleep 60"), contract={"verification": {"timeout": 0.5}}),
        "raise verification.timeout",
    ),
    "hidden tests that the command leaves out": (
        HIDDEN.run_by("python -m pytest -q tests/test_calc.py"),
        "no command runs the hidden tests",
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_setup_tells_the_fix_from_an_idle_patch(name, judged):
    project = SOUND[name]
    fixed = judged(project, project.fix)
    assert fixed.status == 0, fixed.text
    idle = judged(project, {"README": ""})
    assert idle.status == 1, idle.text


@pytest.mark.parametrize("name", BROKEN)
def test_a_setup_that_could_judge_nothing_is_a_configuration_error(name, judged):
    project, words = BROKEN[name]
    result = judged(project, project.fix)
    assert (result.status, result.trial) == (2, None), result.text
    assert words in result.text
