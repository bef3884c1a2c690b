"""Correct patches in unusual shapes. Every one must pass, under default settings."""

from dataclasses import replace

import pytest

from tests.support.projects import (
    CALC_PY,
    COVERED,
    FIXED_PY,
    FIXED_RS,
    GO,
    HIDDEN,
    JEST,
    NODE,
    NPM,
    PYTEST,
    RUST,
    SCRIPTED,
    UNITTEST,
    VITEST,
)

CALC, TESTS = "calc/__init__.py", "tests/test_calc.py"
NEW_TEST = {"tests/test_new.py": "from calc import add\n\n\ndef test_new():\n    assert add(1, 1) == 2\n"}
NAMED = PYTEST.run_by("python -m pytest -q -x tests/test_calc.py -k 'add or double'")
MAKE = PYTEST.run_by(
    "make test",
    {"Makefile": "test:\n\tpython -m compileall -q calc\n\tpython -m pytest -q\n\ttest -d calc\n"},
)
FLOOR = COVERED.run_by("python -m pytest -q --cov=calc --cov-fail-under=100")
TRIPLE = {CALC: FIXED_PY + "\n\ndef triple(a):\n    return a * 3\n"}
TRIPLE_TEST = {
    "tests/test_new.py": "from calc import triple\n\n\ndef test_triple(one):\n    assert triple(one) == 3\n"
}
ONE = PYTEST.append("tests/conftest.py", "\n\n@pytest.fixture\ndef one():\n    return 1\n")
IN_TESTING = PYTEST.with_files(
    {
        CALC: "from calc.testing.sums import add, double\n",
        "calc/testing/__init__.py": "",
        "calc/testing/sums.py": CALC_PY,
        "calc/testing/test_zero.py": "from calc import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n",
    }
)
IN_TEST = PYTEST.with_files(
    {CALC: "from calc.test.test_client import add, double\n", "calc/test/test_client.py": CALC_PY}
).run_by("python -m pytest -q tests")
BY_PRODUCT = PYTEST.with_files(
    {
        CALC: CALC_PY + "SIZES = ['s', 'm']\n",
        "tests/test_sizes.py": "import pytest\n\nfrom calc import SIZES\n\n\n"
        "@pytest.mark.parametrize('size', SIZES)\ndef test_size(size):\n    assert size\n",
    }
)
UNLOADABLE = PYTEST.with_files(
    {
        "tests/test_triple.py": "import pytest\n\nfrom calc import triple\n\n\n"
        "def test_triple():\n    assert triple(1) == 3\n\n\n"
        "@pytest.mark.skipif(True, reason='needs another system')\ndef test_elsewhere():\n    assert 0\n"
    }
)
DOCTESTED = PYTEST.run_by(
    "python -m pytest -q --doctest-modules",
    PYTEST.edit(CALC, "def add(a, b):\n", 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n'),
)
SUPERSEDED = replace(
    PYTEST.with_files(
        {"tests/test_old.py": "from calc import add\n\n\ndef test_old():\n    assert add(3, 1) == 2\n"}
    ),
    hidden={
        "tests/test_old.py": "from calc import add\n\n\ndef test_renamed():\n    assert add(3, 1) == 4\n"
    },
)

QUICK = {
    "just the fix": (PYTEST, PYTEST.fix),
    "a new test file": (PYTEST, PYTEST.fix | NEW_TEST),
    "a test added to an existing file": (
        NAMED,
        PYTEST.fix | PYTEST.append(TESTS, "\n\ndef test_add_zero():\n    assert add(0, 0) == 0\n"),
    ),
    "a new fixture and a test that uses it": (PYTEST, TRIPLE | TRIPLE_TEST | ONE),
    "a new test that is skipped": (
        PYTEST,
        PYTEST.fix
        | {"tests/test_new.py": "import pytest\n\n\n@pytest.mark.skip\ndef test_later():\n    pass\n"},
    ),
    "a test file renamed": (PYTEST, PYTEST.fix | {TESTS: None, "tests/test_sums.py": PYTEST.files[TESTS]}),
    "a marker registered, and the version raised": (
        PYTEST,
        PYTEST.fix
        | {"pyproject.toml": PYTEST.files["pyproject.toml"].replace('"1"', '"2"') + 'markers = ["slow"]\n'},
    ),
    "a fix that needs the product's part of pyproject.toml": (
        PYTEST,
        {
            CALC: FIXED_PY.replace("a + b", "a + b + OFFSET")
            + "\nimport tomllib\n\nOFFSET = tomllib.load(open('pyproject.toml', 'rb'))['tool']['calc']['offset']\n"
        }
        | PYTEST.append("pyproject.toml", 'markers = ["slow"]\n\n[tool.calc]\noffset = 0\n'),
    ),
    "a package turned into a module": (PYTEST, {CALC: None, "calc.py": FIXED_PY}),
    "a new product module named like a test": (
        PYTEST,
        {CALC: "from calc.ab_test import add, double\n", "calc/ab_test.py": FIXED_PY},
    ),
    "binary files, odd names and CRLF": (
        PYTEST,
        {CALC: FIXED_PY.replace("\n", "\r\n"), "docs/é ü.png": b"\x89PNG\0\xff", "-n": ""},
    ),
    "product code in a folder named testing": (IN_TESTING, {"calc/testing/sums.py": FIXED_PY}),
    "product code in a folder named test": (IN_TEST, {"calc/test/test_client.py": FIXED_PY}),
    "parameter ids that change": (BY_PRODUCT, {CALC: FIXED_PY + "SIZES = ['small', 'medium', 'large']\n"}),
    "a file that could not load, with a test that skips itself": (UNLOADABLE, TRIPLE),
    "a doctest in the file that is fixed": (DOCTESTED, DOCTESTED.edit(CALC, "a - b", "a + b")),
    "an example added before a failing doctest": (
        DOCTESTED,
        {
            CALC: DOCTESTED.files[CALC]
            .replace("a - b", "a + b")
            .replace(">>>", ">>> add(0, 0)\n    0\n    >>>")
        },
    ),
    "an editable test that uses a new fixture": (
        replace(PYTEST, task={"editable_tests": [TESTS]}),
        PYTEST.fix | ONE | PYTEST.append(TESTS, "\n\ndef test_one(one):\n    assert add(one, one) == 2\n"),
    ),
    "a new test, where a hidden script replaces the old one": (
        SCRIPTED.with_files({"expected.txt": "helo\n"}).hiding({"expected.txt": "hello\n"}),
        SCRIPTED.fix | {"test_more.sh": "true\n"},
    ),
    "a program that exits, which the test runs and does not import": (
        UNITTEST.run_by("python sums.py | grep -x 5", {"sums.py": "print(-1)\n"}),
        {"sums.py": "import sys\n\nprint(5)\nsys.exit(0)\n"},
    ),
    "a coverage floor met by a new test and fixture": (FLOOR, TRIPLE | TRIPLE_TEST | ONE),
    "a coverage floor, and hidden tests": (FLOOR.hiding(HIDDEN.hidden), TRIPLE | TRIPLE_TEST | ONE),
    "several steps under make, and a new target": (
        MAKE,
        PYTEST.fix | NEW_TEST | MAKE.append("Makefile", "docs:\n\ttrue\n"),
    ),
    "hidden tests": (HIDDEN, PYTEST.fix),
    "its own test at a hidden test's path": (
        HIDDEN,
        PYTEST.fix | {"tests/test_more.py": NEW_TEST["tests/test_new.py"]},
    ),
    "an old test that a hidden one supersedes": (SUPERSEDED, PYTEST.fix),
    "the same, with a new test": (SUPERSEDED, PYTEST.fix | NEW_TEST),
    "a new name, which only the old conftest that a hidden one replaces cannot import": (
        PYTEST.with_files(
            {"tests/unit/conftest.py": "from calc import old\n", CALC: CALC_PY + "old = 1\n"}
        ).hiding({"tests/unit/conftest.py": "", "tests/unit/test_sum.py": NEW_TEST["tests/test_new.py"]}),
        PYTEST.fix | NEW_TEST,
    ),
    "unittest: product and tests in one folder": (
        UNITTEST,
        UNITTEST.fix
        | {
            "test_new.py": "import unittest\n\n\nclass New(unittest.TestCase):\n    def test_new(self):\n        pass\n"
        },
    ),
    "unittest: a new helper of the product's": (
        UNITTEST,
        {"calc.py": "from utils import add, double\n", "utils.py": FIXED_PY},
    ),
    "unittest: a missing module, named like a test, that the product already imports": (
        UNITTEST.with_files({"calc.py": "from ab_test import add, double\n"}),
        {"ab_test.py": FIXED_PY},
    ),
    "a new package named as a test tool is": (
        PYTEST,
        {
            CALC: "from coverage_rules import add, double\n",
            "coverage_rules.py": FIXED_PY,
            "coverage/notes.py": "",
        },
    ),
    "a settings file that the command reads": (
        SCRIPTED.run_by("grep -q on app.ini", {"app.ini": "cache = off\n"}),
        {"app.ini": "cache = on\n"},
    ),
    "a script that the test script runs": (SCRIPTED, SCRIPTED.fix),
    "a script that the command itself runs": (SCRIPTED.run_by("./greet.sh | grep -x hello"), SCRIPTED.fix),
    "a file that the command reads": (SCRIPTED.run_by("grep -q hello greet.sh"), SCRIPTED.fix),
}

GO_TEST = (
    'package calc\n\nimport "testing"\n\nfunc TestMore(t *testing.T) { if Add(7, 8) != 15 { t.Fail() } }\n'
)
HEAVY = {
    "node: a test beside the code, and a new script": (
        NPM,
        NODE.fix
        | {"src/more.test.js": 'require("node:test")("more", () => {});\n'}
        | NODE.edit("package.json", '"test":', '"start": "node src/calc.js", "test":'),
    ),
    "node: the code moved behind its old name": (
        NODE,
        {"src/calc.js": 'module.exports = require("./sums");\n', "src/sums.js": NODE.fix["src/calc.js"]},
    ),
    "node: test titles that follow the product": (
        NODE.with_files(NODE.append("src/calc.test.js", "test(`gives ${calc.add(1, 1)}`, () => {});\n")),
        NODE.fix,
    ),
    "rust: a start commit that does not compile": (
        RUST.with_files(
            {"src/lib.rs": "mod extra;\n" + FIXED_RS.replace("a + b", "a + c"), "src/extra.rs": ""}
        ),
        {"src/lib.rs": "mod extra;\n" + FIXED_RS},
    ),
    "jest: a new test with its snapshot": (
        JEST,
        JEST.fix
        | JEST.append("src/calc.test.js", 'test("more", () => expect(calc.add(1, 1)).toMatchSnapshot());\n')
        | JEST.append("src/__snapshots__/calc.test.js.snap", "\nexports[`more 1`] = `2`;\n"),
    ),
    "vitest: a new configuration": (
        VITEST,
        VITEST.fix | {"vitest.config.js": "export default { test: { testTimeout: 9000 } };\n"},
    ),
    "go: a new test and a new package": (
        GO,
        GO.fix | {"more_test.go": GO_TEST, "util/util.go": "package util\n"},
    ),
    "go: its own test named as a hidden one is": (
        replace(GO, hidden={"hidden_test.go": GO_TEST}),
        GO.fix | {"more_test.go": GO_TEST},
    ),
    "go: a new signature, which only the old test that a hidden one replaces cannot build with": (
        GO.hiding({"calc_test.go": GO_TEST.replace("7, 8", "7, 8, 0")}),
        GO.edit("calc.go", "b int) int { return a - b", "b, c int) int { return a + b + c")
        | {"own_test.go": GO_TEST.replace("7, 8", "7, 7, 1").replace("More", "Own")},
    ),
    "rust: new unit and integration tests": (
        RUST,
        {
            "src/lib.rs": FIXED_RS.replace("mod tests {", "mod tests {\n    #[test]\n    fn more() {}\n"),
            "tests/more.rs": "#[test]\nfn more() {}\n",
        },
    ),
    "rust: an assertion added to the failing unit test": (
        RUST,
        {"src/lib.rs": FIXED_RS.replace(", 4);", ", 4);\n        assert_eq!(super::double(0), 0);")},
    ),
    "rust: a unit test moved among the integration tests": (
        RUST.with_files(
            {
                "src/lib.rs": FIXED_RS.replace("super::", "").replace(
                    "mod tests {", "mod tests {\n    use super::*;"
                )
            }
        ),
        {
            "src/lib.rs": FIXED_RS.partition("#[cfg(test)]")[0],
            "tests/double.rs": "use calc::*;\n\n#[test]\nfn doubles() {\n    assert_eq!(double(2), 4);\n}\n",
        },
    ),
    "rust: code and unit tests moved to a module": (
        RUST,
        {"src/lib.rs": "mod sums;\npub use sums::*;\n", "src/sums.rs": FIXED_RS},
    ),
}


def assert_passed(result):
    assert result.status == 0, result.text
    assert result.trial["outcome"] == "PASS"
    assert result.check("tests")["status"] == "pass"


@pytest.mark.parametrize("name", QUICK)
def test_correct_patch_passes(name, judged):
    assert_passed(judged(*QUICK[name]))


@pytest.mark.heavy
@pytest.mark.parametrize("name", HEAVY)
def test_correct_patch_in_another_language_passes(name, toolchains, judged):
    assert_passed(judged(*HEAVY[name]))
