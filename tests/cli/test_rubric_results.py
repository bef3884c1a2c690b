"""A rubric's score and evidence, through `run` and `check`."""

import json

import pytest
import yaml

from tests.support.repos import commit, make_repo, write

RUBRIC = {
    "criteria": [
        {"id": "fixed", "command": "sh hidden.sh"},
        {"id": "cause", "diagnosis": {"commit": "Count in milliseconds"}, "required": True},
    ]
}
TASK = {
    "name": "stale",
    "prompt": "Fix it.",
    "rubric": "rubric.yaml",
    "acceptance": {"files": {"hidden.sh": "hidden.sh"}, "command": "sh hidden.sh"},
}
FIX = "echo 60 > ttl"
AGENTS = {
    "precise": f"git log -1 --format='It was %h.' -- ttl; {FIX}",
    "shotgun": f"git log --oneline; {FIX}",
    "silent": FIX,
}


def project(tmp_path, committed):
    """`committed`: the task's files are in the history, so agents get a rewritten one with other SHAs."""
    contract = {
        "repo": str(tmp_path / "repo"),
        "candidates": list(AGENTS),
        "agents": {name: {"command": ["sh", "-c", line]} for name, line in AGENTS.items()},
        "tasks": ["evals/task.yaml"],
    }
    files = {
        "agent-contract.yaml": yaml.dump(contract),
        "evals/task.yaml": yaml.dump(TASK),
        "evals/rubric.yaml": yaml.dump(RUBRIC),
        "evals/hidden.sh": "grep -qx 60 ttl\n",
    }
    repo = make_repo(tmp_path / "repo", {"ttl": "60\n", **(files if committed else {})})
    commit(repo, {"ttl": "60000\n"}, "Count in milliseconds")
    commit(repo, {"README.md": "A cache.\n"}, "Describe the cache")
    write(repo if committed else tmp_path, files)
    return repo if committed else tmp_path


def rubrics(file):
    return {
        trial["agent"]: (trial["outcome"], trial["rubric"]["score"], trial["rubric"]["criteria"][1]["status"])
        for trial in json.loads(file.read_text())["trials"]
    }


@pytest.mark.parametrize("committed", [False, True])
def test_run_scores_the_diagnosis_of_the_history_that_the_agent_saw(cli, tmp_path, committed):
    result = cli("run", "--json-output", tmp_path / "out.json", cwd=project(tmp_path, committed))
    assert result.status == 1, result.text
    assert rubrics(tmp_path / "out.json") == {
        "precise": ("PASS", 1, "pass"),
        "shotgun": ("CONTRACT_FAIL", 0.5, "fail"),
        "silent": ("CONTRACT_FAIL", 0.5, "not_run"),
    }


def test_check_does_not_fail_a_correct_fix_for_want_of_a_message(cli, tmp_path):
    folder = project(tmp_path, committed=False)
    write(tmp_path / "repo", {"ttl": "60\n"})
    result = cli("check", "--task", "evals/task.yaml", "--json-output", tmp_path / "out.json", cwd=folder)
    assert result.status == 0, result.text
    assert rubrics(tmp_path / "out.json") == {None: ("PASS", 1, "not_run")}


def test_a_misspelt_guilty_commit_stops_the_run_before_any_agent(cli, tmp_path):
    folder = project(tmp_path, committed=False)
    write(folder, {"evals/rubric.yaml": yaml.dump(RUBRIC).replace("milliseconds", "miliseconds")})
    result = cli("run", cwd=folder)
    assert result.status == 2 and "matches 0 commits" in result.err
    assert not list(folder.rglob("patch.diff"))
