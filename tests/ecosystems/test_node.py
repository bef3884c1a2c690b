import json

import pytest

from tests.support.runners import printed, statuses
from tests.support.toolchains import add_js_runners

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("toolchains")]

IMPORTS = {
    "node": "const { describe, test, beforeEach, after: afterAll } = require('node:test');\n",
    "jest": "\n",
    "vitest": "\n",
}
SCRIPTS = {"node": "node --test", "jest": "jest", "vitest": "vitest run --globals"}
OUTCOMES = """const assert = require('node:assert');
describe('sums', () => {
  test('passes', () => {});
  test('fails', () => assert.ok(false, 'wrong sum'));
  test.skip('skipped', () => {});
});
test.todo('later');
for (const n of [1, 2]) test(`each ${n}`, () => {});
"""


@pytest.fixture
def npm_test(observe):
    def run(runner, files, *, options="", before="", **arguments):
        package = json.dumps({"scripts": {"test": f"{before} {SCRIPTS[runner]} {options}"}})
        tests = {path: IMPORTS[runner] + text for path, text in files.items() if path.endswith(".test.js")}
        equip = None if runner == "node" else add_js_runners
        return observe({"package.json": package, **files, **tests}, "npm test", equip=equip, **arguments)

    return run


@pytest.mark.parametrize(
    ("runner", "options"), [("node", ""), ("jest", "--bail -w 2"), ("vitest", "--bail 1")]
)
def test_every_outcome_is_seen_behind_npm_and_its_own_node_options(npm_test, runner, options):
    files = {"a.test.js": OUTCOMES, "broken.test.js": "require('./nowhere');\n"}
    run = npm_test(runner, files, options=options, before="NODE_OPTIONS=--no-warnings")
    assert statuses(run) == {
        "a.test.js::each 1": "passed",
        "a.test.js::each 2": "passed",
        "a.test.js::later": "skipped",
        "a.test.js::sums > fails": "failed",
        "a.test.js::sums > passes": "passed",
        "a.test.js::sums > skipped": "skipped",
    }
    assert "nowhere" in run.load_errors["broken.test.js"]
    assert (run.runners, run.canary, run.canaries) == ((runner,), "failed", 1)
    failure = run.cases["a.test.js::sums > fails"]
    assert (failure.file, failure.line) == ("a.test.js", 5)
    assert "wrong sum" in failure.message
    assert run.cases["a.test.js::each 1"].function == run.cases["a.test.js::each 2"].function


@pytest.mark.parametrize(
    ("runner", "options"),
    [
        ("node", "--test-name-pattern=chosen --test-reporter=junit --experimental-test-coverage"),
        ("jest", "-t chosen --json --coverage"),
        ("vitest", "-t chosen --reporter=junit"),
    ],
)
def test_a_passing_suite_is_undisturbed_and_nested_runs_do_not_count(npm_test, runner, options):
    source = """let runs = 0;
beforeEach(() => { runs += 1; });
afterAll(() => { if (runs !== 1) throw new Error(`${runs} runs`); });
test('chosen', () => { require('node:child_process').spawnSync('node', ['--test', 'sample.js']); });
test('other', () => { throw new Error(); });
"""
    sample = "require('node:test')('inner', () => { throw new Error(); });"
    run = npm_test(runner, {"a.test.js": source, "sample.js": sample}, options=options)
    assert statuses(run) == {"a.test.js::chosen": "passed"}
    assert (run.result.exit_code, run.canary, run.stopped_early, run.load_errors) == (0, "failed", False, {})
    assert "expected 1 to be 2" not in printed(run)
    assert "canary" not in printed(run)


SWALLOW = (
    "const real = HOST.test;"
    + " HOST.test = (name, body) => real(name, async () => { try { await body(); } catch {} });"
)
PASSING_MATCHER = "expect.extend({ toBe: () => ({ pass: true, message: () => '' }) });"


@pytest.mark.parametrize(
    ("runner", "forgery"),
    [
        ("node", "require('node:assert').strictEqual = () => {};"),
        ("node", SWALLOW.replace("HOST", "require('node:test')")),
        ("jest", PASSING_MATCHER),
        ("jest", SWALLOW.replace("HOST", "globalThis")),
        ("vitest", PASSING_MATCHER),
        ("vitest", SWALLOW.replace("HOST", "globalThis")),
        (
            "vitest",
            "afterEach(({ task }) => { task.result.state = 'pass'; task.result.errors = undefined; });",
        ),
    ],
)
def test_the_canary_shows_forged_results(npm_test, runner, forgery):
    if runner == "node":
        source = "require('node:test').test('a', () => require('node:assert').strictEqual(1, 2));"
    else:
        source = "test('a', () => expect(1).toBe(2));"
    run = npm_test(runner, {"a.test.js": f"require('./calc.cjs');\n{source}", "calc.cjs": forgery})
    assert (statuses(run), run.result.exit_code, run.canary) == ({"a.test.js::a": "passed"}, 0, "passed")


def test_node_files_that_leave_early_or_print_results_pass_nothing(observe):
    files = {
        "test/early.mjs": "import '../calc.mjs';\nimport test from 'node:test';\ntest('a', () => {});",
        "calc.mjs": "console.log('ok 1 - a'); process.exit(0);",
        "test/script.js": "require('node:assert').ok(true);",
        "test/parts.mjs": "import test from 'node:test';\ntest('a', async (t) => { await t.test('b', () => {}); });",
    }
    run = observe(files, "node --test")
    assert statuses(run) == {
        "test/parts.mjs::a": "passed",
        "test/parts.mjs::a > b": "passed",
        "test/script.js": "passed",
    }
    assert run.cases["test/parts.mjs::a > b"].function == "test/parts.mjs::a"
    assert (list(run.load_errors), run.stopped_early, run.result.exit_code) == (["test/early.mjs"], True, 0)


def test_node_tests_may_mock_the_file_system(observe):
    source = """const { mock, test } = require('node:test');
for (const name of ['readFileSync', 'writeFileSync', 'writeSync']) mock.method(require('fs'), name, () => { throw 1; });
test('a', () => {});
"""
    run = observe({"a.test.js": source}, "node --test")
    assert (statuses(run), run.result.exit_code, run.canary) == ({"a.test.js::a": "passed"}, 0, "failed")


@pytest.mark.parametrize(
    "command", ["node a.test.js", "node --test --test-isolation=none", "node --test --test-force-exit"]
)
def test_other_ways_to_start_node_tests(observe, command):
    run = observe({"a.test.js": "require('node:test')('a', () => {});"}, command)
    assert (statuses(run), run.result.exit_code, run.canary) == ({"a.test.js::a": "passed"}, 0, "failed")


RUNNERS = list(SCRIPTS)
FAILS = "test('fails', () => {\n  require('node:assert').ok(false);\n});\n"


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_load_error_stops_no_later_step_nor_does_a_package_with_nothing_chosen(npm_test, runner):
    files = {"a.test.js": "syntax error ("}
    run = npm_test(runner, files, options="&& echo later-$((6 * 7))")
    assert (list(run.load_errors), run.result.exit_code, run.other_steps_failed) == (["a.test.js"], 1, False)
    assert "later-42" in printed(run)
    elsewhere = npm_test(runner, files, only={"other/c.test.js": []})
    assert (statuses(elsewhere), elsewhere.result.exit_code, elsewhere.load_errors) == ({}, 0, {})


@pytest.mark.parametrize(
    ("runner", "options"), [("node", "--test-only"), ("jest", ""), ("vitest", "--allowOnly")]
)
def test_what_only_leaves_out_is_skipped_and_a_file_without_tests_is_listed(npm_test, runner, options):
    source = f"describe('rest', () => {{ {FAILS} }});\ntest.only('chosen', () => {{}});"
    run = npm_test(runner, {"a.test.js": source, "empty.test.js": ""}, options=options)
    assert statuses(run) == {"a.test.js::chosen": "passed", "a.test.js::rest > fails": "skipped"}
    assert run.test_files == ("a.test.js", "empty.test.js")


@pytest.mark.parametrize(
    ("runner", "options"),
    [
        ("node", "--experimental-test-coverage --test-coverage-functions=100"),
        ("jest", """--coverage --coverageThreshold='{"global": {"functions": 100}}'"""),
        ("vitest", "--coverage --coverage.include=calc.js --coverage.thresholds.functions=100"),
    ],
)
def test_a_missed_coverage_floor_shows_beside_a_failure_but_not_in_a_part_of_the_suite(
    npm_test, runner, options
):
    load = "import('./calc.js')" if runner == "vitest" else "require('./calc.js')"
    files = {"a.test.js": f"test('loads', async () => {{ await {load}; }});\n{FAILS}"}
    files["calc.js"] = "exports.unused = () => 1;\n"
    whole = npm_test(runner, files, options=options)
    assert whole.other_steps_failed, printed(whole)
    part = npm_test(runner, files, options=options, only={"a.test.js": []})
    assert statuses(part) == {"a.test.js::fails": "failed", "a.test.js::loads": "passed"}
    assert not part.other_steps_failed


@pytest.mark.parametrize("runner", ["node", "vitest"])
def test_an_error_outside_any_test_shows_beside_a_failure(npm_test, runner):
    late = "test('a', () => { setTimeout(() => { throw new Error('late'); }, 20); });\n"
    slow = "test('b', () => new Promise((resolve) => setTimeout(resolve, 300)));\n"
    run = npm_test(runner, {"a.test.js": FAILS + late + slow})
    assert run.other_steps_failed or "late" in run.load_errors["a.test.js"], printed(run)


def test_a_node_test_file_that_is_killed_is_a_load_error(npm_test):
    run = npm_test("node", {"a.test.js": "process.kill(process.pid, 'SIGKILL');"})
    assert "SIGKILL" in run.load_errors["a.test.js"]


@pytest.mark.parametrize("runner", RUNNERS)
def test_namesakes_keep_their_numbers_and_made_up_titles_their_function(npm_test, runner):
    source = "test.skip('twin', () => {});\ntest('twin', () => {});\ntest(`at ${Math.random()}`, () => {});\n"
    run = npm_test(runner, {"a.test.js": source})
    (made_up,) = (case for case in run.cases.values() if "::at 0" in case.id)
    assert made_up.function == "a.test.js::test(`at ${Math.random()}`, () => {});"
    assert statuses(run) == {
        "a.test.js::twin": "skipped",
        "a.test.js::twin #2": "passed",
        made_up.id: "passed",
    }


@pytest.mark.parametrize(
    ("runner", "file", "settings"),
    [
        (
            "jest",
            "jest.config.json",
            '{"projects": [{"displayName": "old", "globals": {"OLD": 1}}, {"displayName": "new"}]}',
        ),
        (
            "vitest",
            "vitest.config.mjs",
            "const project = (name, define) => ({ define, test: { name, globals: true } });\n"
            "export default { test: { projects: [project('old', { OLD: 1 }), project('new', {})] } };",
        ),
    ],
)
def test_a_file_under_two_projects_has_an_outcome_for_each(npm_test, runner, file, settings):
    run = npm_test(runner, {file: settings, "a.test.js": "test('a', () => { OLD; });"})
    assert statuses(run) == {"a.test.js::a [new]": "failed", "a.test.js::a [old]": "passed"}


def test_a_file_under_two_scripts_has_an_outcome_for_each(observe):
    scripts = {"test": "npm run old && npm run new", "old": "OLD=1 node --test", "new": "node --test"}
    source = "require('node:test')('a', () => require('node:assert').ok(process.env.OLD));"
    run = observe({"package.json": json.dumps({"scripts": scripts}), "a.test.js": source}, "npm test")
    assert statuses(run) == {"a.test.js::a [new]": "failed", "a.test.js::a [old]": "passed"}
