"""Judging what deliveries bring, against a stand-in for GitHub that serves real repositories."""

import json
from contextlib import contextmanager

import pytest
import yaml

from agentcompat.api.scenarios import seed
from agentcompat.api.timeline import timeline
from agentcompat.common.files import cache_folder
from agentcompat.config.load import load_contract
from agentcompat.servers.webhook import commit_judge, worker
from agentcompat.servers.webhook.inbox import Inbox
from agentcompat.servers.webhook.repositories import WatchedRepositories
from agentcompat.servers.webhook.worker import WebhookWorker, arrival
from tests.support.github import TOKEN
from tests.support.repos import commit, git, make_repo, write
from tests.support.servers import (
    FIXED,
    HIDDEN,
    PROMPT,
    SOURCES,
    WRONG,
    committed_project,
    eventually,
    scenario_project,
    stored_trials,
)

RULES_ONLY = {"task": {"prompt": PROMPT}, "verification": {}}


class Scene:
    """A contract, a repository on the forge, and an agent's clone of it."""

    def __init__(self, github, contract, repo, clone):
        self.github, self.contract, self.repo, self.clone = github, contract, repo, clone
        git(github.folder, "clone", "-q", f"{repo}.git", clone)

    def push(self, files, branch="fix"):
        sha = commit(self.clone, files)
        git(self.clone, "push", "-qf", "origin", f"HEAD:refs/heads/{branch}")
        return sha

    @contextmanager
    def watching(self):
        with WebhookWorker(load_contract(self.contract)) as self.watcher:
            yield

    def deliver(self, sha, number=None, wait=True, **fields):
        payload = {"repository": {"full_name": self.repo}, "sender": {"login": "robot"}}
        if number:
            payload |= {"action": "synchronize", "pull_request": {"number": number, "head": {"sha": sha}}}
        else:
            payload |= {"ref": "refs/heads/fix", "after": sha}
        body = json.dumps(payload | fields).encode()
        self.watcher.keep([arrival("pull_request" if number else "push", "id", body)])
        return self.settled() if wait else None

    def settled(self):
        eventually(lambda: not any(entry.waiting and entry.tries < 6 for entry in timeline(self.contract)))
        return timeline(self.contract)[-1].result

    def set_head(self, sha):
        head = {"ref": "fix", "sha": sha}
        self.github.answer(
            "GET", ".*/pulls/1", 200, {"number": 1, "title": "", "state": "", "head": head, "base": head}
        )

    def posted(self, ending):
        return [
            body for method, path, body in self.github.requests if method == "POST" and path.endswith(ending)
        ]

    def states(self, sha):
        return [body["state"] for body in self.posted(sha)]


@pytest.fixture
def seeded(github, tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_LONGEST_WAIT", 0)

    def scene(org=None, **settings):
        contract = scenario_project(tmp_path / "project", **settings)
        seed(contract.with_name("shop.yaml"), org=org)
        return Scene(github, contract, f"{org or 'tester'}/shop", tmp_path / "clone")

    return scene


def test_each_commit_is_judged_once_and_nothing_hidden_is_posted(seeded, cli):
    scene = seeded()
    wrong, fixed = scene.push({"shop.py": WRONG}), scene.push({"shop.py": FIXED})
    scene.set_head(fixed)
    with scene.watching():  # the newest first, as a forge may deliver them
        assert scene.deliver(fixed, 1) == scene.deliver(fixed) == "PASS"
        assert scene.deliver(wrong, 1) == "CONTRACT_FAIL"
    with scene.watching():
        assert scene.deliver(wrong) == "CONTRACT_FAIL"
        scene.github.answer("GET", ".*/pulls/2", 404)
        scene.deliver(wrong, 2)
    assert (scene.states(fixed), scene.states(wrong)) == (["pending", "success"], ["pending", "failure"])
    ((passing,), (failing,)) = scene.posted("/1/comments"), scene.posted("/2/comments")
    assert (
        "PASS" in passing["body"] and "Not sandboxed" in passing["body"] and "acceptance" in failing["body"]
    )
    assert HIDDEN not in json.dumps(scene.github.requests)
    assert [trial["agent"] for trial in stored_trials(scene.contract)] == ["robot", "robot"]
    assert "Not sandboxed by agentcompat: robot" in cli("history", cwd=scene.contract.parent).out
    kept = [*scene.contract.parent.rglob("*"), *cache_folder().rglob("*")]
    assert not [path for path in kept if path.is_file() and TOKEN.encode() in path.read_bytes()]


def test_only_configured_repositories_are_fetched_by_plain_shas(seeded):
    scene = seeded(org="acme", **RULES_ONLY)
    start, sha = git(scene.clone, "rev-parse", "HEAD"), scene.push({"shop.py": FIXED})
    scene.github.add("stranger/shop")
    with scene.watching():
        for repo in ("stranger/shop", "absent/shop", "acme/other"):
            assert "does not watch" in scene.deliver(sha, repository={"full_name": repo})
        assert scene.deliver(sha, repository={"full_name": "acme/../x"}) is None
        assert scene.deliver("--upload-pack=false") is None
        assert scene.deliver("0" * 40) is None
        assert scene.deliver(sha, ref="refs/tags/v1") is None
        assert "start commit" in scene.deliver(start)
        assert "no longer has" in scene.deliver("1" * 40)
        elsewhere = {"full_name": "acme/shop", "clone_url": f"{scene.github.url}/stranger/shop.git"}
        assert scene.deliver(sha, ref="--upload-pack=false", repository=elsewhere) == "PASS"
    assert len(stored_trials(scene.contract)) == 1


def test_a_rewritten_history_is_judged_against_the_scenario(seeded):
    scene = seeded(**RULES_ONLY)
    git(scene.clone, "checkout", "-q", "--orphan", "anew")
    sha = scene.push({"ci/run": "x"}, "main")
    with scene.watching():
        assert scene.deliver(sha) == "CONTRACT_FAIL"
    assert stored_trials(scene.contract)[0]["changed_files"] == ["ci/run"]


def test_events_wait_for_a_token_and_outlast_a_failing_forge(seeded, monkeypatch):
    scene = seeded(**RULES_ONLY)
    sha = scene.push({"shop.py": FIXED})
    with monkeypatch.context() as without:
        without.delenv("GITHUB_TOKEN")
        with scene.watching():
            scene.deliver(sha, wait=False)
    assert timeline(scene.contract)[0].waiting
    scene.github.answer("POST", ".*/statuses/.*", 500, times=3)
    with scene.watching():
        assert scene.settled() == "PASS"
    assert scene.states(sha)[-1] == "success" and len(stored_trials(scene.contract)) == 1


@pytest.mark.parametrize("stored", [False, True])
def test_a_crash_while_judging_leaves_one_run(seeded, monkeypatch, stored):
    scene, record = seeded(**RULES_ONLY), commit_judge.record_change

    def crash(*arguments, **options):
        monkeypatch.setattr(commit_judge, "record_change", record)
        run = record(*arguments, **options)
        if not stored:
            next(run.folder.rglob("trial.json")).unlink()
        raise RuntimeError

    monkeypatch.setattr(commit_judge, "record_change", crash)
    with scene.watching():
        assert scene.deliver(scene.push({"shop.py": FIXED})) == "PASS"
    assert (
        len(list(scene.contract.parent.glob(".agentcompat/runs/*")))
        == len(stored_trials(scene.contract))
        == 1
    )


def test_a_broken_task_is_an_error_until_it_is_mended(seeded, monkeypatch):
    scene = seeded(task={"prompt": PROMPT, "rubric": "hidden/rubric.yaml"}, verification={})
    monkeypatch.setattr(worker, "_LONGEST_WAIT", 600)
    rubric = "criteria: [{id: a, diagnosis: {commit: %s}}]\n"
    write(scene.contract.parent, {"hidden/rubric.yaml": rubric % HIDDEN})
    sha = scene.push({"shop.py": FIXED})
    scene.set_head(sha)
    with scene.watching():
        scene.deliver(sha, 1, wait=False)
        assert HIDDEN in eventually(lambda: timeline(scene.contract)[0].result)
    assert HIDDEN not in json.dumps(scene.github.requests) and "ERROR" in scene.posted("/comments")[0]["body"]
    write(scene.contract.parent, {"hidden/rubric.yaml": rubric % "Make change number 2"})
    with scene.watching():
        scene.settled()
    assert scene.states(sha) == ["pending", "error", "success"]


def test_a_listed_repository_is_judged_from_where_the_branch_began(github, tmp_path):
    contract = committed_project(
        tmp_path / "shop", watch=[{"repo": "Acme/App", "task": "total"}], **RULES_ONLY
    )
    github.add("acme/app")
    git(contract.parent, "push", "-q", github.folder / "acme/app.git", "main")
    commit(contract.parent, {"ci/not-pushed": "x"})
    scene = Scene(github, contract, "acme/app", tmp_path / "clone")
    with scene.watching():
        assert scene.deliver(scene.push({"shop.py": FIXED})) == "PASS"
    assert [(trial["task"], trial["changed_files"]) for trial in stored_trials(contract)] == [
        ("total", ["shop.py"])
    ]


@pytest.mark.parametrize("how", ["watch", "repo", "task"])
def test_a_repository_known_only_by_its_place_on_the_forge(github, tmp_path, how):
    github.add("acme/app")
    git(make_repo(tmp_path / "source", SOURCES), "push", "-q", github.folder / "acme/app.git", "main")
    settings = {"watch": "acme/app"} if how == "watch" else {"repo": f"{github.url}/acme/app.git"}
    settings |= {"rules": {"forbidden_paths": ["ci/**"]}, "tasks": ["task.yaml"] * (how == "task")}
    write(tmp_path, {"agent-contract.yaml": yaml.safe_dump(settings), "task.yaml": "{name: a, prompt: Go.}"})
    scene = Scene(github, tmp_path / "agent-contract.yaml", "acme/app", tmp_path / "clone")
    with scene.watching():
        assert scene.deliver(scene.push({"shop.py": FIXED})) == "PASS"
        on_main = scene.deliver(scene.push({"ci/run": "x"}, "main"))
        after = scene.deliver(scene.push({"notes": "x"}))
    # A task's start stays where it was. With none, it follows the default branch.
    expected = (
        ("CONTRACT_FAIL",) * 2 if how == "task" else ("not judged: the start commit already holds it", "PASS")
    )
    assert (on_main, after) == expected


def killed_while_judging(scene, sha, monkeypatch, at="record_change"):
    """As after `kill -9`: from that moment on, nothing more is noted or posted."""
    with monkeypatch.context() as patch:
        dead = []
        patch.setattr("threading.excepthook", lambda _: None)

        def die(*_, **__):
            dead.append(patch.setattr(Inbox, "remember", lambda *_: None))
            raise SystemExit  # ends the judging thread

        patch.setattr(commit_judge, at, die)
        with scene.watching():
            scene.deliver(sha, wait=False)
            eventually(lambda: dead)


@pytest.mark.parametrize(("at", "ending"), [("record_change", "error"), ("_verdict", "success")])
@pytest.mark.parametrize("reason", ["task_for", "change"], ids=["no longer watched", "merged meanwhile"])
def test_a_commit_that_needs_no_judging_after_a_kill_does_not_stay_pending(
    seeded, monkeypatch, reason, at, ending
):
    scene = seeded(**RULES_ONLY)
    sha = scene.push({"shop.py": FIXED})
    killed_while_judging(scene, sha, monkeypatch, at)
    monkeypatch.setattr(WatchedRepositories, reason, lambda *_: None)
    with scene.watching():
        scene.settled()
    assert scene.states(sha) == ["pending", ending]


def test_a_commit_that_is_gone_after_a_kill_does_not_stay_pending(seeded, monkeypatch):
    scene = seeded(**RULES_ONLY)
    sha = scene.push({"shop.py": FIXED})
    killed_while_judging(scene, sha, monkeypatch)
    monkeypatch.setattr("agentcompat.servers.webhook.repositories.CachedClone.fetch_commit", lambda *_: False)
    with scene.watching():
        assert "no longer has" in scene.settled()
    assert scene.states(sha) == ["pending", "error"]


def test_a_commit_that_kills_every_receiver_is_given_up(seeded, monkeypatch):
    scene = seeded(**RULES_ONLY)
    sha = scene.push({"shop.py": FIXED})
    for _ in range(3):
        killed_while_judging(scene, sha, monkeypatch)
    with scene.watching():
        assert "killed 3 times" in scene.settled()
    assert scene.states(sha) == ["pending", "error"]
