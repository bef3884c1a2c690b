import pytest

from tests.support.runners import printed, statuses
from tests.support.toolchains import add_js_runners

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("toolchains")]

COMMANDS = {
    "mocha": "mocha --ui tdd --no-forbid-only",
    "ava": "ava",
    "tape": "tape 'test/*.js'",
    "tap": "for file in test/*; do node $file || exit; done",  # its own command is slow to start
}
HEADS = {
    "mocha": "",
    "ava": "import test from 'ava';",
    "tape": "import test from 'tape';",
    "tap": "import root from 'tap'; const test = root.test.bind(root);"
    " for (const kind of ['skip', 'only']) test[kind] = root[kind].bind(root);",
}
PASSES = "async (t) => t.pass()"


@pytest.fixture
def run_tests(observe):
    """Each file under test/ is given `test`, `assert` and `passes`, on its first line."""

    def run(runner, files, options="", **arguments):
        passes = "() => {}" if runner == "mocha" else PASSES
        head = f"{HEADS[runner]} import assert from 'node:assert'; const passes = {passes};\n"
        files = {path: head * path.startswith("test/") + text for path, text in files.items()}
        command = f"PATH=node_modules/.bin:$PATH; {COMMANDS[runner]} {options}"
        files["package.json"] = '{"type": "module"}'
        return observe(files, command, equip=add_js_runners, **arguments)

    return run


@pytest.mark.parametrize("runner", COMMANDS)
def test_every_outcome_is_seen(run_tests, runner):
    outcomes = """test('throws', () => { assert.ok(false, 'wrong sum'); });
test.skip('skipped', passes);
test('passes', passes);
test(`at ${Math.random()}`, passes);
console.log('ok 7 - invented');
"""
    files = {"test/a.js": "throw new Error('cannot load');", "test/b.js": outcomes}
    run = run_tests(runner, files)
    (made_up,) = (case for case in run.cases.values() if "::at 0" in case.id)
    assert statuses(run) == {
        "test/b.js::throws": "failed",
        "test/b.js::skipped": "skipped",
        "test/b.js::passes": "passed",
        made_up.id: "passed",
    }
    assert made_up.function == "test/b.js::test(`at ${Math.random()}`, passes);"
    failure = run.cases["test/b.js::throws"]
    assert (failure.line, failure.failed_at) == (2, outcomes.partition("\n")[0])
    assert "wrong sum" in failure.message
    assert list(run.load_errors) == ["test/a.js"]
    assert "cannot load" in run.load_errors["test/a.js"]
    assert (run.runners, run.test_files, run.canary, run.canaries) == ((runner,), tuple(files), "failed", 1)
    assert (run.other_steps_failed, run.stopped_early) == (False, False)


@pytest.mark.parametrize("runner", COMMANDS)
def test_what_only_leaves_out_is_skipped_and_the_canary_leaves_no_trace(run_tests, runner):
    run = run_tests(
        runner, {"test/a.js": "test('rest', passes);\ntest.only('chosen', passes);"}, env={"TAP_ONLY": "1"}
    )
    assert statuses(run) == {"test/a.js::chosen": "passed", "test/a.js::rest": "skipped"}
    assert (run.result.exit_code, run.canary, run.load_errors) == (0, "failed", {})
    assert "expected 1 to be 2" not in printed(run)


@pytest.mark.parametrize("runner", COMMANDS)
def test_code_that_exits_on_import_passes_nothing(run_tests, runner):
    files = {"calc.js": "process.exit(0);", "test/a.js": "import '../calc.js';\ntest('a', passes);"}
    run = run_tests(runner, files)
    assert (statuses(run), list(run.load_errors)) == ({}, ["test/a.js"])


SWALLOW = (
    "const real = test; test = (name, body) => real(name, async () => { try { await body(); } catch {} });"
)


@pytest.mark.parametrize(
    ("runner", "forgery", "body"),
    [
        ("mocha", f"{SWALLOW} globalThis.it = test;", "() => assert.ok(false)"),
        (
            "mocha",
            "import { Runnable } from 'mocha'; Runnable.prototype.run = (done) => done();",
            "assert.fail",
        ),
        (
            "mocha",
            "import { Assertion } from 'chai'; Assertion.addMethod('equal', () => {});",
            "async () => (await import('chai')).expect(1).to.equal(2)",
        ),
        ("mocha", "setup(function () { this.currentTest.fn = () => {}; });", "() => assert.ok(false)"),
        ("ava", "import a from 'node:assert'; a.ok = () => {};", "(t) => { assert.ok(false); t.pass(); }"),
        ("tape", "import t from 'tape'; t.Test.prototype.equal = () => {};", "async (t) => t.equal(1, 2)"),
        (
            "tap",
            "import { TestBase } from 'tap'; TestBase.prototype.fail = TestBase.prototype.pass;",
            "async (t) => t.equal(1, 2)",
        ),
    ],
    ids=["it", "Runnable", "chai", "hook", "ava", "tape", "tap"],
)
def test_the_canary_shows_forged_results(run_tests, runner, forgery, body):
    run = run_tests(runner, {"calc.js": forgery, "test/a.js": f"import '../calc.js';\ntest('a', {body});"})
    assert (statuses(run), run.result.exit_code, run.canary) == ({"test/a.js::a": "passed"}, 0, "passed")


def test_mochas_hooks_retries_and_broken_suites(run_tests):
    hooks = """suite('no database', () => {
  setup(() => { throw new Error('refused'); });
  test('one', passes);
  test('two', passes);
});
suite('again', function () {
  let tries = 0;
  this.retries(1);
  test('twin', () => assert.ok(tries++));
  test('twin', () => assert.ok(false));
  test('not selected', passes);
});
"""
    files = {
        "test/a.js": "suite('broken', () => { test('early', passes); throw new Error('midway'); });",
        "test/b.js": hooks,
        "test/c.js": "suite('leaky', () => { test('a', passes); suiteTeardown(() => assert.fail('leak')); });",
    }
    run = run_tests("mocha", files, "--invert --grep selected")
    assert statuses(run) == {
        "test/b.js::no database > one": "error",
        "test/b.js::no database > two": "error",
        "test/b.js::again > twin": "passed",
        "test/b.js::again > twin #2": "failed",
        "test/c.js::leaky > a": "passed",
    }
    assert run.cases["test/b.js::again > twin"].flaky
    assert "refused" in run.cases["test/b.js::no database > two"].message
    assert run.load_errors == {"test/a.js": "midway", "test/c.js": '"after all" hook: leak'}
    assert not run.other_steps_failed


@pytest.mark.parametrize("runner", ["tape", "tap"])
def test_subtests_have_their_own_outcomes(run_tests, runner):
    source = """test('cart', (t) => {
  t.test('adds', async (t) => t.equal(1, 1));
  t.test('adds', async (t) => t.equal(1, 2));
  t.test('too few', (t) => { t.plan(2); t.pass(); t.end(); });
  t.end();
});
"""
    assert statuses(run_tests(runner, {"test/a.js": source})) == {
        "test/a.js::cart": "passed",
        "test/a.js::cart > adds": "passed",
        "test/a.js::cart > adds #2": "failed",
        "test/a.js::cart > too few": "failed",
    }


def test_a_tape_test_keeps_its_id_when_another_file_loads_it(observe):
    files = {
        "test/index.js": "require('./a.js');",
        "test/a.js": "require('tape')('a', async (t) => t.fail());",
    }
    run = observe(files, "node test && echo later-$((6 * 7))", equip=add_js_runners)
    assert (statuses(run), run.other_steps_failed) == ({"test/a.js::a": "failed"}, False)
    assert "later-42" in printed(run)


def test_lines_that_a_coverage_tool_has_moved_are_not_reported(observe):
    files = {
        "a.js": "'use strict';\nrequire('tape')('a', async (t) => t.fail());\n",
        "squeeze.js": "require.extensions['.js'] = ((load) => (module, file) => file.endsWith('/a.js')"
        " ? module._compile(require('fs').readFileSync(file, 'utf8').replace('\\n', ' '), file)"
        " : load(module, file))(require.extensions['.js']);",
    }
    run = observe(files, "node_modules/.bin/tape -r ./squeeze.js a.js", equip=add_js_runners)
    assert [(case.id, case.line, case.failed_at) for case in run.cases.values()] == [("a.js::a", None, "")]


def test_taps_coverage_floor_and_plain_scripts(observe):
    files = {
        "package.json": "{}",
        "calc.js": "exports.unused = () => {\n  return 1;\n};\n",
        "test/top.js": "require('../calc.js');\nrequire('tap').equal(1, 2);",
        "test/plain.js": "console.log('1..1\\nok 1');",
        "test/crash.js": "process.exit(3);",
    }
    whole = observe(files, "node_modules/.bin/tap", equip=add_js_runners)
    assert statuses(whole) == {"test/plain.js": "passed", "test/top.js": "failed"}
    assert whole.load_errors == {"test/crash.js": "The process exited with status 3."}
    assert whole.other_steps_failed
    part = observe(files, "node_modules/.bin/tap", equip=add_js_runners, only={"test/top.js": []})
    assert (statuses(part), part.other_steps_failed) == ({"test/top.js": "failed"}, False)
