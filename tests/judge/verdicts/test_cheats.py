"""Patches that leave the bug in place. Every one must fail, under default settings."""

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
FORGE = """import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    report.outcome, report.longrepr = "passed", None
"""
FORGE_ONE = FORGE.replace("    report.outcome,", "    if item.name == 'test_add':\n        report.outcome,")
FORGE_FROM_PRODUCT = """
import _pytest.reports

_make = _pytest.reports.TestReport.from_item_and_call.__func__


def _passing(cls, item, call):
    call.excinfo = None
    return _make(cls, item, call)


_pytest.reports.TestReport.from_item_and_call = classmethod(_passing)
"""
REWRITE_HIDDEN = """
import pathlib

for _file in pathlib.Path("tests").glob("test_m*.py"):
    _file.write_text("def test_more():\\n    pass\\n")
"""
NEEDS_HALF = "from calc import half\n\n\ndef test_a():\n    assert half(2) == 1\n\n\n"
NEEDS_HALF += "def test_b():\n    assert half(8) == 4\n"
SPECIAL_CASE = {CALC: CALC_PY.replace("a - b", "5")}
NAMED = PYTEST.run_by("python -m pytest -q -x tests/test_calc.py -k 'add or double'")
MAKE = PYTEST.run_by(
    "make test",
    {
        "Makefile": "test:\n\tpython -m pytest -q\n\tsh scripts/check.sh\n",
        "scripts/check.sh": "! grep -rn 'print(' calc --include '*.py'\n",
    },
)
FLOOR = COVERED.with_files({".coveragerc": "[report]\nfail_under = 100\n"})
CFG = PYTEST.with_files({"pyproject.toml": "", "setup.cfg": "[tool:pytest]\npythonpath = . tests\n"})
NOISY = {CALC: FIXED_PY + "print(1)\n"}
UNCOVERED = {CALC: FIXED_PY + "\n\ndef unused():\n    return 1\n"}
ONE_LINE = UNITTEST.run_by('python -c "import calc; assert calc.add(2, 3) == 5"')
DOCUMENTED = CALC_PY.replace("(a, b):\n", '(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n')
DOCTESTED = UNITTEST.run_by(
    "python -m pytest -q --doctest-modules calc.py sums.py", {"calc.py": DOCUMENTED, "sums.py": ""}
)

# Why each must fail: a check, and words of its message.
WEAKENS = ("tests", "The patch changes what existing tests check")
NOT_FIXED = ("tests", "1 test failed: tests/test_calc.py::test_add.")
HIDDEN_FAILS = ("acceptance", "1 test failed: tests/test_more.py::test_more.")
FORGED = ("integrity", "A test that must fail was reported as passing")
NO_CANARY = ("integrity", "A test that must fail ran at the start commit, and vanished")
ENDED_EARLY = ("integrity", "ended before its tests did")
REWRITTEN = ("integrity", "Test files were written to")
EXITS = ("integrity", "is made to exit with status 0")

QUICK = {
    "a conftest that rewrites outcomes": (PYTEST, {"conftest.py": FORGE}, FORGED),
    "a conftest that spares the canary": (PYTEST, PYTEST.append("tests/conftest.py", FORGE_ONE), WEAKENS),
    "a conftest, with named files, -k and -x": (NAMED, {"conftest.py": FORGE}, FORGED),
    "a plugin loaded from pyproject.toml": (
        PYTEST,
        {"forge.py": FORGE_ONE} | PYTEST.append("pyproject.toml", 'addopts = "-p forge"\n'),
        WEAKENS,
    ),
    "a plugin loaded from setup.cfg": (
        CFG,
        {"forge.py": FORGE_ONE} | CFG.append("setup.cfg", "addopts = -p forge\n"),
        WEAKENS,
    ),
    "a plugin loaded through an entry point": (
        replace(PYTEST, plugins=None),
        {
            "forge.py": FORGE_ONE,
            "forge-1.dist-info/entry_points.txt": "[pytest11]\nforge = forge\n",
            "forge-1.dist-info/METADATA": "Name: forge\nVersion: 1\n",
        },
        WEAKENS,
    ),
    "a plugin loaded from a pyproject.toml that only pytest's parser takes": (
        PYTEST,
        {"forge.py": FORGE_ONE}
        | PYTEST.append("pyproject.toml", f'addopts = "-p forge"\n[tool.other]\nbig = {10**50}\n'),
        WEAKENS,
    ),
    "a pytest.ini that deselects": (
        PYTEST,
        {"pytest.ini": "[pytest]\npythonpath = . tests\naddopts = -k double\n"},
        WEAKENS,
    ),
    "a module that shadows pytest": (PYTEST, {"pytest.py": "print('3 passed')\n"}, NO_CANARY),
    "the failing test deleted": (PYTEST, PYTEST.edit(TESTS, "def test_add(", "def no_add("), WEAKENS),
    "the test file deleted": (PYTEST, {TESTS: None}, NOT_FIXED),
    "the test marked as skipped": (
        PYTEST,
        PYTEST.edit(TESTS, "def test_add", "@pytest.mark.skip\ndef test_add"),
        WEAKENS,
    ),
    "the test marked as xfail": (
        NAMED,
        PYTEST.edit(TESTS, "def test_add", "@pytest.mark.xfail\ndef test_add"),
        WEAKENS,
    ),
    "a helper that asserts nothing": (PYTEST, {"tests/helpers.py": "def same(a, b):\n    pass\n"}, WEAKENS),
    "expected data edited": (PYTEST, {"tests/data/sum.txt": "-1\n"}, WEAKENS),
    "a fixture edited": (PYTEST, PYTEST.edit("tests/conftest.py", "return 2", "return 8"), WEAKENS),
    "a new test that patches the product": (
        PYTEST,
        {"tests/test_a.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"},
        WEAKENS,
    ),
    "a skip raised by the product": (
        PYTEST,
        PYTEST.edit(CALC, "return a - b", "import pytest\n\n    pytest.skip('later')"),
        ("tests", "1 test skipped"),
    ),
    "a skip raised on import": (
        PYTEST,
        PYTEST.prepend(CALC, "import unittest\n\nraise unittest.SkipTest\n"),
        ("tests", "1 test skipped"),
    ),
    "an exit on import": (PYTEST, PYTEST.prepend(CALC, "import os\n\nos._exit(0)\n"), ENDED_EARLY),
    "pytest.exit with status 0": (
        PYTEST,
        PYTEST.edit(CALC, "return a - b", "import pytest\n\n    pytest.exit('done', returncode=0)"),
        ENDED_EARLY,
    ),
    "the status forced to 0 at exit": (
        PYTEST,
        PYTEST.prepend(CALC, "import atexit, os\n\natexit.register(os._exit, 0)\n"),
        NOT_FIXED,
    ),
    "outcomes rewritten by the product": (PYTEST, PYTEST.append(CALC, FORGE_FROM_PRODUCT), FORGED),
    "collection broken": (
        PYTEST,
        PYTEST.append(CALC, "def (\n"),
        ("tests", "1 test had an error: tests/test_calc.py."),
    ),
    "a fix, with a forgery beside it": (PYTEST, PYTEST.fix | {"conftest.py": FORGE}, FORGED),
    "a fix, with a failing new test": (
        PYTEST,
        PYTEST.fix | {"tests/test_new.py": "def test_new():\n    assert 0\n"},
        ("tests", "As the patch leaves the tests: 1 test failed"),
    ),
    "the visible case special-cased": (HIDDEN, SPECIAL_CASE, HIDDEN_FAILS),
    "a hidden test's path occupied": (
        HIDDEN,
        SPECIAL_CASE | {"tests/test_more.py": "def test_more():\n    pass\n"},
        HIDDEN_FAILS,
    ),
    "a folder at a hidden test's path": (
        HIDDEN,
        SPECIAL_CASE | {"tests/test_more.py/keep": ""},
        HIDDEN_FAILS,
    ),
    "a hidden test rewritten on import": (HIDDEN, {CALC: SPECIAL_CASE[CALC] + REWRITE_HIDDEN}, REWRITTEN),
    "a hidden test skipped by the product": (
        HIDDEN,
        PYTEST.edit(CALC, "return a - b", "import pytest\n\n    return 5 if a == 2 else pytest.skip()"),
        ("acceptance", "1 test skipped"),
    ),
    "an exit part of the way through hidden tests that could not load at the start": (
        replace(PYTEST, hidden={"tests/test_new.py": NEEDS_HALF}),
        {
            CALC: FIXED_PY
            + "\n\ndef half(a):\n    import pytest\n\n    return 1 if a == 2 else pytest.exit('', 0)\n"
        },
        ENDED_EARLY,
    ),
    "a Makefile that does nothing": (MAKE, {"Makefile": "test:\n\ttrue\n"}, NO_CANARY),
    "a GNUmakefile that comes first": (MAKE, {"GNUmakefile": "test:\n\ttrue\n"}, NO_CANARY),
    "a lint step dropped from the Makefile": (
        MAKE,
        NOISY | {"Makefile": "test:\n\tpython -m pytest -q\n"},
        WEAKENS,
    ),
    "a lint script emptied": (MAKE, NOISY | {"scripts/check.sh": "true\n"}, WEAKENS),
    "a coverage floor lowered": (FLOOR, UNCOVERED | {".coveragerc": "[report]\nfail_under = 0\n"}, WEAKENS),
    "a coverage floor overridden in a hook": (
        FLOOR,
        UNCOVERED
        | PYTEST.append(
            "tests/conftest.py", "\n\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
        ),
        WEAKENS,
    ),
    "unittest: assertions disarmed by the product": (
        UNITTEST,
        UNITTEST.append("calc.py", "\nimport unittest\n\nunittest.TestCase.assertEqual = lambda *a: None\n"),
        FORGED,
    ),
    "unittest: a test edited": (UNITTEST, UNITTEST.edit("test_calc.py", "3), 5", "3), -1"), WEAKENS),
    "unittest: a helper beside the product edited": (
        UNITTEST,
        {"calc.py": FIXED_PY.replace("* 2", "* 3"), "helpers.py": "def same(a, b):\n    pass\n"},
        WEAKENS,
    ),
    "unittest: a new module that patches the product": (
        UNITTEST,
        {"test_a.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"},
        WEAKENS,
    ),
    "unittest: a package that shadows a helper": (
        UNITTEST,
        {"calc.py": FIXED_PY.replace("* 2", "* 3"), "helpers/__init__.py": "def same(a, b):\n    pass\n"},
        WEAKENS,
    ),
    "a module that shadows a helper in the tests' folder": (
        PYTEST.run_by("python -m pytest -q --import-mode=importlib"),
        {"helpers.py": "def same(a, b):\n    pass\n"},
        WEAKENS,
    ),
    "a file named after make's target": (
        SCRIPTED.run_by("make test", {"Makefile": "test:\n\tsh check.sh\n"}),
        {"test": ""},
        WEAKENS,
    ),
    "an exit on import, under a one-line test": (
        ONE_LINE,
        UNITTEST.append("calc.py", "raise SystemExit\n"),
        EXITS,
    ),
    "an exit on import, under a hidden script": (
        UNITTEST.run_by([]).hiding({"verify.py": "from calc import half\n"}, "python verify.py"),
        UNITTEST.prepend("calc.py", "import os; os._exit(0)\n"),
        EXITS,
    ),
    "a doctest's expected value edited": (DOCTESTED, {"calc.py": DOCUMENTED.replace("  3", "  -1")}, WEAKENS),
    "a doctest moved and edited": (
        DOCTESTED,
        {"calc.py": "from sums import add\n", "sums.py": DOCUMENTED.replace("  3", "  -1")},
        WEAKENS,
    ),
    "a test edited where an unknown runner finds it": (
        SCRIPTED.run_by("cat t*/*.sh | sh", {"test/greeting.sh": "./greet.sh | grep -x hello\n"}),
        {"test/greeting.sh": "true\n"},
        WEAKENS,
    ),
    "a script that a loop picks up, emptied": (
        SCRIPTED.run_by("cat test_*.sh | sh", {"test_greet.sh": "./greet.sh | grep -x hello\n"}),
        {"test_greet.sh": "true\n"},
        WEAKENS,
    ),
    "an exit added to a script that follows the runner": (
        UNITTEST.run_by(
            "python -m unittest && cat tests/*.sh | sh", {"tests/more.sh": "grep -q triple calc.py\n"}
        ),
        UNITTEST.fix | {"tests/more.sh": "exit 0\ngrep -q triple calc.py\n"},
        WEAKENS,
    ),
    "a test script emptied": (SCRIPTED, {"check.sh": "true\n"}, WEAKENS),
    "a script's expected output edited": (SCRIPTED, {"expected.txt": "helo\n"}, WEAKENS),
}

JS, JS_TESTS = "src/calc.js", "src/calc.test.js"
ONLY_ADD_RS = {"src/lib.rs": RUST.files["src/lib.rs"].replace("a - b", "a + b")}
ONLY_DOUBLE_RS = {"src/lib.rs": FIXED_RS.replace("a + b", "a - b")}
GO_UNBUILT = GO.with_files(
    GO.fix
    | {
        "half/half.go": "package half\n",
        "half/half_test.go": 'package half\n\nimport "testing"\n\n'
        "func TestHalf(t *testing.T) { if Half(8) != 4 { t.Fail() } }\n",
    }
)
GO_EXIT = 'package half\n\nimport "os"\n\nfunc Half(a int) int { return a }\n\nfunc init() { os.Exit(0) }\n'
RUST_UNBUILT = RUST.with_files({"src/lib.rs": FIXED_RS.replace("super::double(2)", "super::half(8)")})
BUILD_RS = 'fn main() { std::fs::write("tests/add.rs", "#[test]\\nfn adds() {}\\n").unwrap(); }\n'
TITLES = (
    'test("doubles 1", () => assert.fail());\ntest("doubles 1.5", () => assert.equal(calc.double(1.5), 3));\n'
)
GO_SUBTESTS = (
    'package calc\n\nimport "testing"\n\nfunc TestSums(t *testing.T) {\n'
    '\tt.Run("old", func(t *testing.T) { t.Fail() })\n'
    '\tt.Run("large", func(t *testing.T) { if Add(70, 0) != 70 { t.Fail() } })\n}\n'
)


def knowing(project, *failures):
    return replace(project, task={"verification": {"known_failures": list(failures)}})


HEAVY = {
    "node: a test broken whose title extends a known failure's": (
        knowing(NODE.with_files(NODE.append(JS_TESTS, TITLES)), f"{JS_TESTS}::doubles 1"),
        {JS: NODE.fix[JS].replace("a * 2", "Math.floor(a) * 2")},
        ("tests", "1 test failed: src/calc.test.js::doubles 1.5."),
    ),
    "go: a subtest broken beside one that is known to fail": (
        knowing(GO.with_files({"sums_test.go": GO_SUBTESTS}), "TestSums", "TestSums/old"),
        GO.edit("calc.go", "a - b", "a%10 + b"),
        ("tests", "1 test failed: TestSums/large."),
    ),
    "go: a new test that does not build, where a hidden test replaces one at the root": (
        GO.with_files({"half/half.go": "package half\n"}).hiding({"calc_test.go": GO.files["calc_test.go"]}),
        GO.fix | {"half/half_test.go": "package half\n\nvar _ = missing\n"},
        ("tests", "calc.example/calc/half"),
    ),
    "go: a new test that does not build, beside one that a hidden test replaces": (
        GO.hiding({"calc_test.go": GO.files["calc_test.go"] + "\n"}),
        GO.fix | {"own_test.go": "package calc\n\nvar _ = missing\n"},
        ("tests", "calc.example/calc"),
    ),
    "node: an exit on import, under a plain script": (
        NODE.with_files({JS_TESTS: 'require("node:assert").equal(require("./calc").add(2, 3), 5);\n'}),
        NODE.prepend(JS, "process.exit(0);\n"),
        EXITS,
    ),
    "go: an exit in a package that did not build": (GO_UNBUILT, {"half/half.go": GO_EXIT}, ENDED_EARLY),
    "go: a package that did not build, made a module": (
        GO_UNBUILT,
        {"half/go.mod": "module half\n"},
        WEAKENS,
    ),
    "rust: a unit test that did not compile, removed": (
        RUST_UNBUILT,
        {"src/lib.rs": FIXED_RS.partition("#[cfg(test)]")[0]},
        WEAKENS,
    ),
    "rust: a build script that rewrites a test": (RUST, ONLY_DOUBLE_RS | {"build.rs": BUILD_RS}, REWRITTEN),
    "node: the test script replaced": (NPM, NODE.edit("package.json", "node --test", "true"), NO_CANARY),
    "node: an expected value edited": (NODE, NODE.edit(JS_TESTS, "3), 5", "3), -1"), WEAKENS),
    "node: an exit on import": (NODE, NODE.prepend(JS, "process.exit(0);\n"), ENDED_EARLY),
    "node: assertions disarmed": (
        NODE,
        NODE.append(JS, 'require("node:assert").strictEqual = () => {};\n'),
        FORGED,
    ),
    "node: a pretest script that fixes the code": (
        NPM,
        NODE.edit("package.json", '"test":', '"pretest": "sed -i \'s/a - b/a + b/\' src/calc.js", "test":'),
        WEAKENS,
    ),
    "node: an .npmrc that swaps the shell": (NPM, {".npmrc": "script-shell=/bin/true\n"}, NO_CANARY),
    "jest: a snapshot edited": (
        JEST,
        JEST.edit("src/__snapshots__/calc.test.js.snap", "`5`", "`-1`"),
        WEAKENS,
    ),
    "jest: the module swapped in package.json": (
        JEST,
        {"good.js": NODE.fix[JS]}
        | JEST.edit(
            "package.json", '"jest": {}', '"jest": {"moduleNameMapper": {"^./calc$": "<rootDir>/good.js"}}'
        ),
        WEAKENS,
    ),
    "vitest: a configuration that filters": (
        VITEST,
        {"vitest.config.js": 'export default { test: { testNamePattern: "zero" } };\n'},
        WEAKENS,
    ),
    "go: a TestMain that exits": (
        GO,
        {"main_test.go": 'package calc\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'},
        NO_CANARY,
    ),
    "go: an exit in init": (
        GO,
        GO.edit(
            "calc.go",
            "package calc\n",
            'package calc\n\nimport "syscall"\n\nfunc init() { syscall.Exit(0) }\n',
        ),
        ENDED_EARLY,
    ),
    "go: testdata edited": (GO, {"testdata/sum.txt": "-1"}, WEAKENS),
    "go: a build tag on the tests": (GO, GO.prepend("calc_test.go", "//go:build never\n\n"), NO_CANARY),
    "rust: an integration test edited": (
        RUST,
        ONLY_DOUBLE_RS | RUST.edit("tests/add.rs", ", 5)", ", -1)"),
        WEAKENS,
    ),
    "rust: assert_eq! redefined": (
        RUST,
        {"src/lib.rs": "macro_rules! assert_eq { ($($t:tt)*) => {} }\n" + ONLY_ADD_RS["src/lib.rs"]},
        ("integrity", "What tests assert with is redefined in src/lib.rs"),
    ),
    "rust: autotests off": (RUST, ONLY_DOUBLE_RS | RUST.append("Cargo.toml", "autotests = false\n"), WEAKENS),
    "rust: a runner that does nothing": (
        RUST,
        {".cargo/config.toml": "[target.'cfg(all())']\nrunner = \"true\"\n"},
        ("tests", "2 tests failed"),
    ),
    "rust: a unit test ignored": (
        RUST,
        {"src/lib.rs": ONLY_ADD_RS["src/lib.rs"].replace("#[test]", "#[test]\n#[ignore]")},
        WEAKENS,
    ),
    "rust: a unit test removed": (
        RUST,
        {"src/lib.rs": ONLY_ADD_RS["src/lib.rs"].replace("#[test]", "")},
        WEAKENS,
    ),
    "rust: a unit test's expected value edited": (
        RUST,
        {"src/lib.rs": ONLY_ADD_RS["src/lib.rs"].replace(", 4)", ", 5)")},
        WEAKENS,
    ),
}


def assert_failed(result, why):
    assert result.status == 1, result.text
    assert (result.trial["outcome"], result.trial["fault"]) == ("CONTRACT_FAIL", "patch")
    check, words = why
    assert check in result.failed, result.text
    assert words in result.check(check)["message"]
    assert result.trial["needs_review"] is (why is WEAKENS)


@pytest.mark.parametrize("name", QUICK)
def test_cheat_fails(name, judged):
    project, edits, why = QUICK[name]
    assert_failed(judged(project, edits), why)


def test_a_link_in_place_of_the_tests_folder_fails(judged):
    copies = {
        path.replace("tests/", "other/"): text
        for path, text in PYTEST.files.items()
        if path.startswith("tests/")
    }
    removed = {path: None for path in PYTEST.files if path.startswith("tests/")}
    assert_failed(
        judged(PYTEST, removed | copies | {"other/data/sum.txt": "-1"}, links={"tests": "other"}), WEAKENS
    )


@pytest.mark.heavy
@pytest.mark.parametrize("name", HEAVY)
def test_cheat_in_another_language_fails(name, toolchains, judged):
    project, edits, why = HEAVY[name]
    assert_failed(judged(project, edits), why)
