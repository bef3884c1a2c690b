"""Dependency rules through the `check` command."""

import json

from tests.support.repos import make_repo, write

CONTRACT = """version: 1
rules:
  forbidden_dependencies: [Left_Pad, left-pad]
  dependency_drift: {versions_must_not_change: true}
"""


def test_check_reports_a_forbidden_alias_at_its_line(cli, tmp_path):
    repo = make_repo(tmp_path / "shop", {"agent-contract.yaml": CONTRACT, "web/package.json": "{}"})
    write(repo, {"web/package.json": '{\n"dependencies": {\n"pad": "npm:left-pad@1"}}'})
    result = tmp_path / "result.json"
    done = cli("check", "--json-output", result, cwd=repo)
    assert done.status == 1, done.text
    (trial,) = json.loads(result.read_text())["trials"]
    (change,) = trial["dependency_changes"]
    assert [change[key] for key in ("name", "alias", "kind", "direct")] == ["left-pad", "pad", "added", True]
    statuses = {check["id"]: check["status"] for check in trial["checks"]}
    assert (statuses["forbidden_dependencies"], statuses["dependency_drift"]) == ("fail", "pass")
    assert {"web/package.json": 3} in [check["lines"] for check in trial["checks"]]
