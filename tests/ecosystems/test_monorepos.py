"""Every package's tests run and are seen, whatever fails first, and no cache answers for them."""

import json

import pytest

from tests.support.runners import printed, statuses
from tests.support.toolchains import add_js_runners

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("toolchains")]

COMMANDS = {
    "npm": "npm test --workspaces",
    "pnpm": "pnpm -r run test",
    "yarn": "yarn workspaces run test",
    "turbo": "turbo run test --affected --env-mode strict",
    "nx": "nx affected --target=test --base main --nx-bail --parallel=1",
}
OFFLINE = {
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "NX_NO_CLOUD": "true",
    "NX_ISOLATE_PLUGINS": "false",
    "NO_UPDATE_NOTIFIER": "1",
}


def monorepo(first_script):
    """`b` depends on `a`, whose test fails. The caches' keys leave out `result`, which `b` checks."""
    root = {"name": "root", "private": True, "workspaces": ["packages/*"]}
    files = {
        ".gitignore": "node_modules\n.turbo\n.nx\nresult\n",
        "pnpm-workspace.yaml": "packages: ['packages/*']\nlinkWorkspacePackages: true\n",
        "turbo.json": json.dumps({"tasks": {"test": {"dependsOn": ["^test"]}}}),
        "nx.json": json.dumps({"targetDefaults": {"test": {"cache": True}}}),
        "package.json": root,
    }
    for name, script, body in [
        ("a", first_script, "assert.ok(false)"),
        ("b", "node --test", "assert.ok(!require('fs').existsSync('../../result'))"),
    ]:
        needs = {"a": "*"} if name == "b" else {}
        package = {"name": name, "version": "1.0.0", "scripts": {"test": script}, "dependencies": needs}
        files[f"packages/{name}/package.json"] = json.dumps(package)
        test = f"const assert = require('assert');\nrequire('node:test')('works', () => {body});"
        files[f"packages/{name}/test/x.js"] = test
    return files


@pytest.fixture
def run_tool(observe):
    def run(tool, command, first_script):
        files = monorepo(first_script)
        pinned = {"packageManager": "npm@11.0.0"} if tool == "turbo" else {}
        files["package.json"] = json.dumps(files["package.json"] | pinned)
        if tool == "nx":
            del files["pnpm-workspace.yaml"]
        line = f"PATH=$PWD/node_modules/.bin:$PATH; {command}"
        return observe(files, line, equip=add_js_runners, env=OFFLINE)

    return run


@pytest.mark.parametrize("tool", COMMANDS)
def test_a_failed_test_hides_no_package_and_is_the_only_failure(run_tool, tool):
    run = run_tool(tool, COMMANDS[tool], "node --test")
    assert statuses(run) == {"packages/a/test/x.js::works": "failed", "packages/b/test/x.js::works": "passed"}
    assert (run.result.exit_code, run.other_steps_failed, run.canaries) == (1, False, 2)


@pytest.mark.parametrize("tool", COMMANDS)
def test_a_failed_script_hides_no_package_and_still_counts(run_tool, tool):
    run = run_tool(tool, COMMANDS[tool], "exit 3")
    assert statuses(run) == {"packages/b/test/x.js::works": "passed"}
    assert run.other_steps_failed, printed(run)


@pytest.mark.parametrize("tool", ["turbo", "nx"])
def test_a_cached_pass_is_not_replayed(run_tool, tool):
    command = {"turbo": "turbo run test", "nx": "nx run-many -t test"}[tool]
    run = run_tool(tool, f"AGENTCOMPAT_OBSERVE= {command} && touch result && {command}", "true")
    assert statuses(run) == {"packages/b/test/x.js::works": "failed"}
