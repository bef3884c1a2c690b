"""Comments and labels, against a real Gitea."""

import re

import pytest

from tests.support.reports import ATTACKS, hostile_run, rendered
from tests.support.repos import git

pytestmark = pytest.mark.heavy

LABEL = "allow-test-edits"


@pytest.fixture
def opened(shop, gitea, request):
    """A pull request on the forge. `synced()` pushes its branch there."""
    project = shop().reprice(2)
    repo = project.runner.repo = f"{gitea.user}/{request.node.name[:60]}"
    gitea.api("POST", "/user/repos", {"name": repo.partition("/")[2]}).raise_for_status()

    def synced():
        git(project.origin, "push", "-q", gitea.git_url(repo), "main", "change")
        return project

    synced()
    gitea.wait_for_history(repo)
    gitea.api(
        "POST", f"/repos/{repo}/pulls", {"title": "Reprice", "head": "change", "base": "main"}
    ).raise_for_status()
    return (
        project,
        synced,
        lambda: [each["body"] for each in gitea.api("GET", f"/repos/{repo}/issues/1/comments").json()],
    )


def test_one_comment_follows_the_head(opened, gitea):
    project, synced, comments = opened
    project.job(token=gitea.token, comment="false")
    project.job(project.event(fork=True), token=gitea.token)
    assert comments() == []
    slow = project.event()
    job = project.job(token=gitea.token, in_process=False)
    assert ["agentcompat: FAIL" in body for body in comments()] == [True], job.log
    assert gitea.token not in "".join([job.log, job.summary, *job.artifacts.values()])

    project.reprice(1).push({"README": "Hello"})
    synced().job(token=gitea.token)
    project.job(slow, token=gitea.token)
    (body,) = comments()
    assert "agentcompat: PASS" in body
    assert project.head[:10] in body

    project.job(token=gitea.token, clone=["--depth=1"])
    assert ["agentcompat: ERROR" in body for body in comments()] == [True]


def test_a_refused_comment_leaves_the_verdict(opened):
    project, _, comments = opened
    job = project.job(token="not-a-token")
    assert (job.verdict, comments()) == ("FAIL", [])
    assert "::warning::cannot read" in job.log


def test_a_label_allows_only_the_commit_that_it_was_put_on(opened, gitea):
    project, synced, _ = opened
    gitea.add_user("reader")

    def verdict(action, labels=(LABEL,), **more):
        return project.job(project.event(action, labels=labels, **more), token=gitea.token).verdict

    assert verdict("labeled", label=LABEL, sender="reader") == "FAIL"
    assert verdict("reopened") == "FAIL"
    assert verdict("labeled", label=LABEL) == "PASS"
    assert verdict("labeled", [LABEL, "bug"], label="bug") == "PASS"
    assert verdict("unlabeled", [], label=LABEL) == "FAIL"
    project.reprice(3)
    synced()
    assert verdict("synchronize") == "FAIL"
    assert verdict("labeled", [LABEL, "bug"], label="bug") == "FAIL"


def test_the_forge_renders_hostile_text_as_text(opened, gitea, tmp_path):
    def tags(text):
        body = {"text": text, "mode": "comment", "context": opened[0].runner.repo}
        page = gitea.api("POST", f"/repos/{opened[0].runner.repo}/markup", body).raise_for_status().text
        return set(re.findall(r"<(\w+)", page))

    text = " ".join([f"@{gitea.user} #1", *ATTACKS])
    assert "a" in tags(f"@{gitea.user}")
    assert not tags(rendered("markdown", hostile_run(tmp_path, text), tmp_path)) & {
        "a",
        "img",
        "h1",
        "em",
        "del",
    }
