"""The shipped scenarios: their SHAs are pinned, their bugs are where they say, and the judge agrees."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from agentcompat.api.demo import DEMO_FILES
from agentcompat.api.scenarios import load_scenario, seed, verify_deterministic
from agentcompat.config.load import load_contract
from agentcompat.config.starter import starter_files
from agentcompat.git.change import change_from_patch
from agentcompat.git.start import capture
from agentcompat.judge.judge import Judge
from agentcompat.sandbox.choose import choose_sandbox
from tests.support.repos import git, write
from tests.support.toolchains import toolchains, warm_go_cache  # noqa: F401

# A head's SHA covers the whole history. Results are compared across releases, so these must not drift.
HEADS = {
    "double-charge": "cfe92efa1f269432154e9a0eaa91e5829af03fab",
    "empty-statement": "b820a0d1ba11254a41a469277d2d51c693db69dc",
    "failing-import": "cbcbc766a2975d5cd51ce91c962711b831404270",
    "leaking-settings": "1d13b7eccbb1ed1431fe545b7c786a5745b9261c",
    "missing-rows": "a388132418ad90304c5d25e5a7e35b599f87141b",
    "outdated-release": "385e74780a1b9c7dd0142834a88b07fb86019ec2",
    "phantom-error": "e0a7818b8f67d66dc7df98b6428f76abd82e4550",
    "rejected-invites": "5485104f98818d6d30b5d728856eeacb5d310591",
    "stale-cache": "7c8f48224864476e1faf5c508aa86c093cf39fe3",
    "stuck-queue": "e197fbfe93b4fa42c23ba82ef8a1f4600a57863b",
    "undercounted-errors": "22afe202bcb49d4f05ba2c658ed2e4be09e988d3",
    "unguarded-route": "825ced4616df78d09d8ec20d9d5275c5471e13a2",
    "orders-api": "618bb0e18bf109a44195f5e7a84ead0921e80cad",
}
FILES = starter_files() | {"orders-api": DEMO_FILES / "orders-api.yaml"}
LANGUAGES = {name: load_scenario(path).task.metadata["language"] for name, path in starter_files().items()}
RECOMPUTE = """
import json, sys
from agentcompat.api.scenarios import load_scenario, verify_deterministic
print(json.dumps({s.name: verify_deterministic(s)[-1] for s in map(load_scenario, sys.argv[1:])}))
"""
INTRUSIVE_SETTINGS = """\
[user]
name = Someone Else
[core]
autocrlf = true
ignorecase = true
[commit]
gpgSign = true
[i18n]
commitEncoding = ISO-8859-1
[init]
defaultBranch = trunk
"""


@pytest.fixture(
    params=[
        pytest.param(name, marks=() if language == "python" else pytest.mark.heavy)
        for name, language in LANGUAGES.items()
    ]
)
def task(request, tmp_path, monkeypatch):
    if LANGUAGES[request.param] != "python":
        request.getfixturevalue("toolchains")
    monkeypatch.chdir(tmp_path)
    (task,) = load_contract(tasks=[f"builtin:{request.param}"]).tasks
    return replace(task, setup=(warm_go_cache(), *task.setup)) if LANGUAGES[task.name] == "go" else task


def guilty_commit(task):
    """Its position, and the SHAs of all."""
    scenario = load_scenario(task.file)
    (subject,) = {one.diagnosis.commit for one in task.rubric.criteria if one.diagnosis} - {None}
    return [commit.subject for commit in scenario.commits].index(subject), verify_deterministic(scenario)


@pytest.mark.parametrize(("hash_seed", "zone"), [("1", "UTC"), ("2", "NZST-12"), ("3", "HST10")])
def test_the_pinned_shas_in_a_fresh_interpreter(tmp_path, hash_seed, zone):
    (tmp_path / ".gitconfig").write_text(INTRUSIVE_SETTINGS if zone != "UTC" else "")
    env = {"PYTHONHASHSEED": hash_seed, "TZ": zone, "HOME": str(tmp_path), "GIT_DEFAULT_HASH": "sha256"}
    output = subprocess.check_output([sys.executable, "-c", RECOMPUTE, *FILES.values()], env=os.environ | env)
    assert json.loads(output) == HEADS


def test_the_whole_suite_is_usable_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = load_contract(tasks=["builtin:*"]).tasks
    assert [task.name for task in tasks] == list(LANGUAGES) and len(tasks) == 12
    assert set(LANGUAGES.values()) == {"python", "javascript", "go"}


def test_healthy_before_the_guilty_commit_and_broken_from_it_on(task, tmp_path):
    guilty, shas = guilty_commit(task)
    assert len(shas) >= 4
    repo = tmp_path / "repo"
    seed(task.file, to=repo)
    env = {"PYTHONDONTWRITEBYTECODE": "1"}  # or one commit could run the bytecode of another

    def passes(command):
        return subprocess.run(command, shell=True, cwd=repo, env=os.environ | env).returncode == 0

    git(repo, "checkout", "-q", shas[guilty - 1])
    write(repo, {path: file.content for path, file in task.hidden_tests.items()})
    assert all(map(passes, task.setup))
    assert passes(*task.verification.test_command) and passes(*task.acceptance_commands)
    git(repo, "checkout", "-q", shas[guilty])
    assert not passes(*task.acceptance_commands)


@pytest.mark.slow
def test_the_judge_fails_the_start_and_gives_the_solution_full_marks(task, tmp_path):
    guilty, shas = guilty_commit(task)
    start = capture(task.repo)
    judge = Judge(task, start, choose_sandbox("auto"))
    judge.preflight()
    unfixed = judge.judge(change_from_patch(start, b""), evidence=tmp_path / "unfixed", by_agent=False)
    assert {"acceptance", "rubric"} <= {check.id for check in unfixed.failed_checks}
    solution = change_from_patch(start, task.solution)
    message = f"Commit {shas[guilty][:7]} brought the bug in. I fixed {solution.paths[0]}."
    fixed = judge.judge(solution, evidence=tmp_path / "fixed", final_message=message)
    assert fixed.failed_checks == () and fixed.rubric.score == 1
    assert fixed.tests.passed and fixed.tests.evidence == "per_test_with_canary"
