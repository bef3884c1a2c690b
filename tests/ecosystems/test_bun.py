import shutil
from pathlib import Path

import pytest

from tests.support.runners import printed, statuses

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("bun")]

TESTS = {
    "a.test.ts": """import { beforeAll, describe, expect, test } from "bun:test";
describe("cart", () => {
  test("adds", () => {
    expect(1).toBe(2);
  });
  test("adds", () => console.error("(pass) invented"));
  test.todo("later");
  test.each([1, 2])("holds %d", () => {});
});
""",
    "b.test.ts": 'test("alone", () => expect(process.env.AGENTCOMPAT_OBSERVE).toBeUndefined());\n',
}


@pytest.mark.parametrize(
    "command", ["bun test --bail", "bun --bun run test", "export PATH={}:$PATH && bun test"]
)
def test_every_outcome_is_seen_in_spite_of_fail_fast(observe, command):
    files = {
        "package.json": '{"scripts": {"test": "bun test --bail=1"}}',
        "missing.test.ts": 'import "./missing";\n',
        "syntax.test.ts": "not TypeScript (\n",
    }
    command = command.format(Path(shutil.which("bun")).parent)
    run = observe(TESTS | files, f"{command} && echo next step")
    assert statuses(run) == {
        "a.test.ts::cart > adds": "failed",
        "a.test.ts::cart > adds #2": "passed",
        "a.test.ts::cart > holds 1": "passed",
        "a.test.ts::cart > holds 2": "passed",
        "a.test.ts::cart > later": "skipped",
        "b.test.ts::alone": "passed",
    }
    assert "Cannot find module" in run.load_errors["missing.test.ts"]
    assert "Expected" in run.load_errors["syntax.test.ts"]
    assert (run.runners, run.canary, run.stopped_early) == (("bun",), "failed", False)
    assert (run.result.exit_code, run.other_steps_failed) == (1, False)
    assert "next step" in printed(run)
    assert run.cases["a.test.ts::cart > adds"].failed_at == "expect(1).toBe(2);"


def test_each_package_of_a_workspace_is_seen(observe):
    files = {"package.json": '{"workspaces": ["*"]}'}
    for name in "xy":
        files[f"{name}/package.json"] = f'{{"name": "{name}", "scripts": {{"test": "bun test"}}}}'
        files[f"{name}/b.test.ts"] = TESTS["b.test.ts"]
    run = observe(files, "bun run --filter '*' test")
    assert statuses(run) == {"x/b.test.ts::alone": "passed", "y/b.test.ts::alone": "passed"}


def test_only_the_chosen_file_runs_and_no_coverage_floor_applies(observe):
    files = {
        "bunfig.toml": "[test]\ncoverage = true\ncoverageThreshold = 1.0\n",
        "cart.ts": "export function unused() {\n  return 1;\n}\n",
        "b.test.ts": 'import "./cart";\n' + TESTS["b.test.ts"],
    }
    run = observe(TESTS | files, "bun test", only={"b.test.ts": ["b.test.ts::alone"]})
    assert (statuses(run), run.result.exit_code) == ({"b.test.ts::alone": "passed"}, 0)


def test_nothing_runs_when_the_chosen_tests_are_another_suites(observe):
    run = observe(TESTS, "bun test", only={"test_a.py": []})
    assert (statuses(run), run.stopped_early, run.result.exit_code) == ({}, False, 0)


def test_the_canary_exposes_a_replaced_matcher(observe):
    forgery = 'import { expect } from "bun:test";\nexpect.extend({ toBe: () => ({ pass: true }) });\n'
    files = {"cart.ts": forgery, "a.test.ts": 'import "./cart";\ntest("adds", () => expect(1).toBe(2));\n'}
    run = observe(files, "bun test")
    assert (statuses(run), run.canary) == ({"a.test.ts::adds": "passed"}, "passed")


def test_a_product_that_ends_the_process_passes_no_test(observe):
    run = observe({"a.test.ts": 'test("adds", () => process.exit(0));\n'}, "bun test")
    assert (statuses(run), run.runners, run.stopped_early) == ({}, ("bun",), True)
