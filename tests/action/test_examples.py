import shutil
import subprocess

import pytest
import yaml

from agentcompat.config.contract import ContractFile
from agentcompat.config.document import read_document
from tests.support.components import CHECKOUT, component
from tests.support.repos import git, make_repo

EXAMPLES = CHECKOUT / "examples"


@pytest.mark.heavy
def test_actionlint_accepts_the_workflows_and_the_action(tmp_path):
    workflows = make_repo(tmp_path, {}) / ".github/workflows"
    shutil.copytree(CHECKOUT / ".github/workflows", workflows)
    shutil.copy(CHECKOUT / "action.yml", tmp_path)
    for name in ("check-pull-requests.yml", "nightly-regressions.yml"):
        # As a local action, its metadata and the inputs given to it are checked too.
        (workflows / name).write_text((EXAMPLES / name).read_text().replace("OWNER/agentcompat@main", "./"))
    shellcheck = component("actionlint/bin/shellcheck")
    for argv in (
        [component("actionlint/bin/actionlint"), "-shellcheck", shellcheck],
        [
            shellcheck,
            "-x",
            "-P",
            CHECKOUT / "scripts",
            "-e",
            "SC1091",
            CHECKOUT / "scripts/action/prepare.sh",
        ],
    ):
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_nightly_contract_is_valid():
    assert read_document(EXAMPLES / "nightly-contract.yaml").validate(ContractFile).gate == "regression"


def test_the_gitlab_script_judges_a_merge_request(shop, monkeypatch):
    project = shop(verification={}).push({"ci/steps": ""})
    git(project.origin, "checkout", "-q", "--detach")
    recipe = yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())["agent-contract"]
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", project.base)
    monkeypatch.setenv("CI_COMMIT_SHA", project.head)
    script = "\n".join(recipe["script"]).replace("/tmp/agentcompat/bin/", "")
    assert subprocess.run(["sh", "-ec", script], cwd=project.origin, capture_output=True).returncode == 1
    for name in (*recipe["artifacts"]["paths"], recipe["artifacts"]["reports"]["junit"]):
        assert "forbidden_paths" in (project.origin / name).read_text()
