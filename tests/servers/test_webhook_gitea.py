"""The whole loop against a real forge: seed, push, open a pull request, read the status."""

import httpx
import pytest

from agentcompat.api.timeline import timeline
from tests.support.repos import commit, git
from tests.support.servers import (
    FIXED,
    HIDDEN,
    SECRET,
    WRONG,
    eventually,
    scenario_project,
    served,
    stored_trials,
)

pytestmark = pytest.mark.heavy

REPO = "/repos/tester/shop"


def test_an_agents_work_is_judged_through_a_kill_and_a_force_push(gitea, cli, tmp_path, monkeypatch):
    contract, clone = scenario_project(tmp_path / "project"), tmp_path / "clone"
    monkeypatch.setenv("AGENTCOMPAT_WEBHOOK_SECRET", SECRET)
    robot = gitea.add_user("robot")

    def push(files, branch):
        git(clone, "checkout", "-q", "--detach", "main")
        sha = commit(clone, files)
        git(clone, "push", "-qf", "origin", f"HEAD:refs/heads/{branch}")
        return sha

    def states(sha):
        found = gitea.api("GET", f"{REPO}/statuses/{sha}").json() or []
        return [status["status"] for status in sorted(found, key=lambda status: status["id"])]

    def ours():
        comments = gitea.api("GET", f"{REPO}/issues/1/comments").json()
        return [comment["body"] for comment in comments if comment["user"]["login"] == "tester"]

    def heard():
        return {(entry.event.kind, entry.event.action) for entry in timeline(contract, actors=["robot"])}

    with served("webhook", contract, GITHUB_TOKEN="") as server:
        assert cli("seed", contract.with_name("shop.yaml"), "--webhook", server.url).status == 0
        gitea.wait_for_history("tester/shop")
        gitea.api("PUT", f"{REPO}/collaborators/robot", {"permission": "write"}).raise_for_status()
        git(tmp_path, "clone", "-q", gitea.git_url("tester/shop", token=robot), clone)
        lost = push({"shop.py": FIXED, "ci/run": "x"}, "doomed")
        eventually(lambda: ("push", None) in heard())
        git(clone, "push", "-q", "origin", ":doomed")
        server.kill()

    with served("webhook", contract, port=httpx.URL(server.url).port) as server:
        wrong = push({"shop.py": WRONG}, "fix")
        pull = {"title": "Fix totals", "head": "fix", "base": "main"}
        eventually(lambda: gitea.api("POST", f"{REPO}/pulls", pull, token=robot).is_success)
        eventually(lambda: ours() and "FAIL" in ours()[0])
        assert HIDDEN not in ours()[0]
        fixed = push({"shop.py": FIXED}, "fix")
        eventually(lambda: "PASS" in ours()[0])
        gitea.api("POST", f"{REPO}/issues/1/comments", {"body": "Done."}, token=robot).raise_for_status()
        review = {"event": "COMMENT", "body": "Looks right."}
        gitea.api("POST", f"{REPO}/pulls/1/reviews", review, token=robot).raise_for_status()
        wanted = {
            ("pull_request", "opened"),
            ("issue_comment", "created"),
            ("pull_request_review", "comment"),
        }
        eventually(lambda: wanted <= heard() and not any(entry.waiting for entry in timeline(contract)))

    assert server.returncode == 0 and gitea.token not in server.log.read_text()
    assert [states(sha) for sha in (lost, wrong, fixed)] == [
        ["pending", end] for end in ("failure", "failure", "success")
    ]
    assert len(ours()) == 1
    assert not [entry for entry in timeline(contract, actors=["tester"]) if "comment" in entry.event.kind]
    assert [trial["agent"] for trial in stored_trials(contract)] == ["robot"] * 3
