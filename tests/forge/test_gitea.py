"""Seeding, resetting and the rest of the client against a real forge."""

import pytest

from agentcompat.api import scenarios
from agentcompat.forge.client import Forge
from agentcompat.git import program
from tests.support.repos import commit, git
from tests.support.scenarios import write_scenario

pytestmark = pytest.mark.heavy


def test_seed_then_reset(cli, gitea, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTCOMPAT_WEBHOOK_SECRET", "secret")
    seeded = cli("seed", "builtin:failing-import", "--webhook", f"{gitea.url}/webhook")
    assert seeded.status == 0, seeded.text
    git(tmp_path, "clone", "-q", gitea.git_url("tester/failing-import"), "clone")
    shas = git(tmp_path / "clone", "rev-list", "--reverse", "main").split()
    assert shas == scenarios.verify_deterministic("builtin:failing-import")
    assert all(sha in seeded.out for sha in shas)
    repo = gitea.api("GET", "/repos/tester/failing-import").json()
    assert (repo["private"], repo["topics"], repo["default_branch"]) == (True, ["agenteval-managed"], "main")
    (hook,) = gitea.api("GET", "/repos/tester/failing-import/hooks").json()
    assert {"push", "pull_request", "issue_comment", "pull_request_review"} <= set(hook["events"])

    assert "never overwritten" in cli("seed", "builtin:failing-import").err
    assert cli("reset", "failing-import", "--yes").status == 0
    assert gitea.api("GET", "/repos/tester/failing-import").status_code == 404
    assert cli("reset", "failing-import", "--yes").status == 0


def test_an_organisation(cli, gitea, tmp_path):
    scenario = write_scenario(tmp_path)
    assert cli("seed", scenario, "--org", "team").status == 2
    gitea.api("POST", "/orgs", {"username": "team"}).raise_for_status()
    assert cli("seed", scenario, "--org", "team").status == 0
    assert "Deleted" in cli("reset", "team/example", "--yes").out


def test_reset_spares_an_unmarked_and_a_renamed_repository(cli, gitea, tmp_path):
    gitea.api("POST", "/user/repos", {"name": "precious"}).raise_for_status()
    assert "lacks the topic" in cli("reset", "precious", "--yes").err
    scenario = write_scenario(tmp_path, name="before")
    scenarios.seed(scenario)
    gitea.wait_for_history("tester/before")
    gitea.api("PATCH", "/repos/tester/before", {"name": "after"}).raise_for_status()
    assert "renamed" in cli("reset", "before", "--yes").err
    assert cli("seed", scenario).status == 0
    assert cli("reset", "before", "--yes").status == 0
    assert all(gitea.api("GET", f"/repos/tester/{name}").is_success for name in ("precious", "after"))


def test_a_pull_request_is_read_fetched_and_answered(gitea, tmp_path):
    repo = "tester/answered"
    scenarios.seed(write_scenario(tmp_path, name="answered"))
    gitea.wait_for_history(repo)
    git(tmp_path, "clone", "-q", gitea.git_url(repo), "clone")
    head = commit(tmp_path / "clone", {"a.txt": "three\n"})
    git(tmp_path / "clone", "push", "-q", "origin", "HEAD:refs/heads/fix")
    gitea.api(
        "POST", f"/repos/{repo}/pulls", {"title": "Fix", "head": "fix", "base": "main"}
    ).raise_for_status()
    with Forge.from_environment() as forge:
        assert (forge.user, forge.issue(repo, 1).title) == ("tester", "Fix")
        assert forge.pull_request(repo, 1).head.sha == head
        url = forge.git_url(repo)
        assert head in program.git("ls-remote", url, cwd=tmp_path, env=forge.git_environment(url)).decode()
        forge.set_status(repo, head, "failure", context="agentcompat", description="x" * 500)
        for text in ("first", "second", "second"):
            forge.keep_comment(repo, 1, "<!-- ours -->", text)
    (status,) = gitea.api("GET", f"/repos/{repo}/statuses/{head}").json()
    assert (status["status"], len(status["description"])) == ("failure", 140)
    (comment,) = gitea.api("GET", f"/repos/{repo}/issues/1/comments").json()
    assert comment["body"] == "<!-- ours -->\nsecond"
