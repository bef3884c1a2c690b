"""A task with a `start_patch`, through the commands that users run."""

import json

import pytest
import yaml

from tests.support.repos import commit, git, make_repo, write

ORIGINAL = "the original words\n"
LOOK = "git log --oneline --all | wc -l; git cat-file --batch-all-objects --batch | grep -c original; cat app.txt"


@pytest.fixture
def project(tmp_path):
    repo = make_repo(tmp_path / "repo", {"app.txt": ORIGINAL, "gone.txt": "original too\n"})
    git(repo, "tag", "-a", "v1", "-m", "The original release")
    commit(repo, {"kept/café.txt": "kept\n"})
    write(repo, {"app.txt": "broken\n", "gone.txt": None})
    patch = git(repo, "diff") + "\n"
    git(repo, "checkout", ".")
    contract = {
        "repo": "repo",
        "candidates": ["looker"],
        "agents": {"looker": {"command": ["sh", "-c", f"{LOOK} kept/*; echo fixed > app.txt"]}},
        "verification": {"test_command": "grep -q fixed app.txt"},
        "tasks": "task.yaml",
    }
    task = {"name": "fix", "prompt": "Fix it.", "start_patch": "start.patch"}
    files = {"agent-contract.yaml": yaml.safe_dump(contract), "task.yaml": yaml.safe_dump(task)}
    write(tmp_path, files | {"start.patch": patch})
    return tmp_path


def test_the_agent_gets_the_patched_tree_and_no_way_back(cli, project):
    objects = git(project / "repo", "count-objects", "-v")
    assert cli("run", "--json-output", "result.json", cwd=project).status == 0
    (trial,) = json.loads((project / "result.json").read_text())["trials"]
    assert trial["final_message"].split() == ["1", "0", "broken", "kept"]
    assert git(project / "repo", "count-objects", "-v") == objects
    assert cli("check", "--task", "fix", "--patch", trial["patch"]).status == 0
    assert "has a `start_patch`" in cli("check", "--task", "fix").err

    assert cli("clean").status == 0
    assert cli("regrade", "latest").status == 0
    commit(project / "repo", {"more.txt": "more\n"})
    assert "no longer starts where it did" in cli("regrade", "latest").err


def test_a_patch_for_another_commit_is_refused(cli, project):
    commit(project / "repo", {"app.txt": "other words\n"})
    refused = cli("run", cwd=project)
    assert (refused.status, "`start_patch` cannot be used at commit" in refused.err) == (2, True)
