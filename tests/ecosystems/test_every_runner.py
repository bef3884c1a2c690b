"""What the judge asks of every runner: to go on past a failure, and to run a part of the suite again."""

import sys
from dataclasses import dataclass

import pytest

from tests.support.runners import printed, statuses
from tests.support.toolchains import add_js_runners, warm_go_cache

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("toolchains")]


@dataclass(frozen=True)
class Suite:
    """Two files, each with a test that fails and one that passes. `@` stands for the file's letter."""

    command: str
    path: str
    source: str
    check: str
    """The line that fails."""
    beside: tuple[str, str] = ("README", "")

    @property
    def files(self):
        source = self.source.replace("CHECK", self.check)
        tests = {self.path.replace("@", letter): source.replace("@", letter) for letter in "ab"}
        return tests | dict([self.beside])


def javascript(command, head="", check="require('node:assert').ok(false);", path="@.test.js"):
    tests = "test('@ fails', async (ARGUMENT) => {\n  CHECK\n});\ntest('@ passes', async (ARGUMENT) => { FINE });\n"
    takes = check.startswith("t.")
    tests = tests.replace("ARGUMENT", "t" if takes else "").replace("FINE", "t.pass();" if takes else "")
    return Suite(
        f"PATH=node_modules/.bin:$PATH {command}", path, f"{head}\n{tests}", check, ("package.json", "{}")
    )


SUITES = {
    "pytest": Suite(
        f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -x",
        "test_@.py",
        "def test_fails():\n    CHECK\ndef test_passes(): pass\n",
        "assert 1 == 2",
    ),
    "unittest": Suite(
        "python -m unittest -f",
        "test_@.py",
        "import unittest\nclass T(unittest.TestCase):\n    def test_fails(self):\n        CHECK\n"
        "    def test_passes(self): pass\n",
        "self.assertEqual(1, 2)",
    ),
    "go": Suite(
        "go test -failfast ./...",
        "@/x_test.go",
        'package @\nimport "testing"\nfunc TestFails(t *testing.T) {\n\tCHECK\n}\nfunc TestPasses(t *testing.T) {}\n',
        't.Error("wrong")',
        ("go.mod", "module calc.example/m\n\ngo 1.22\n"),
    ),
    "cargo": Suite(
        "cargo test",
        "tests/@.rs",
        "#[test]\nfn @_fails() {\n    CHECK\n}\n#[test]\nfn @_passes() {}\n",
        "assert_eq!(1, 2);",
        ("Cargo.toml", '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'),
    ),
    "node": javascript("node --test", "const test = require('node:test');"),
    "jest": javascript("jest --bail"),
    "vitest": javascript("vitest run --globals --bail 1"),
    "mocha": javascript("mocha --bail --ui tdd '*.test.js'"),
    "mocha in parallel": javascript("mocha --bail --ui tdd --parallel --jobs 2 '*.test.js'"),
    "ava": javascript("ava --fail-fast --serial", "import test from 'ava';", "t.is(1, 2);", "@.test.mjs"),
    "tape": javascript("tape '*.test.js'", "const test = require('tape');", "t.equal(1, 2);"),
    "tap": javascript(
        "tap --bail --allow-empty-coverage", "const { test } = require('tap');", "t.equal(1, 2);"
    ),
}


@pytest.fixture(params=SUITES)
def suite(request):
    return SUITES[request.param]


@pytest.fixture
def run_with(observe, suite):
    def run(later_step, **options):
        first = warm_go_cache() if suite.command.startswith("go ") else "true"
        equip = add_js_runners if "node_modules" in suite.command else None
        command = f"{first}; {suite.command} && {later_step}"
        return observe(suite.files, command, equip=equip, **options)

    return run


def test_failures_stop_nothing_and_only_the_chosen_one_is_run_again(suite, run_with):
    whole = run_with("echo later-$((6 * 7))")
    assert sorted(statuses(whole).values()) == ["failed", "failed", "passed", "passed"]
    assert "later-42" in printed(whole)
    assert (whole.result.exit_code, whole.other_steps_failed, whole.stopped_early) == (1, False, False)
    assert (whole.canary, whole.load_errors) == ("failed", {})
    chosen = next(case for case in whole.cases.values() if case.status == "failed")
    assert (chosen.file, chosen.failed_at) == (suite.path.replace("@", "a"), suite.check)

    # A later step that fails is not taken for the test's failure.
    part = run_with("false", only={chosen.file: [chosen.function]})
    neighbours = {case.id for case in whole.cases.values() if case.file == chosen.file}
    expected = neighbours if "node_modules" in suite.command else {chosen.id}  # JavaScript runs whole files
    assert set(statuses(part)) == expected
    assert (part.cases[chosen.id].status, part.other_steps_failed) == ("failed", True)
