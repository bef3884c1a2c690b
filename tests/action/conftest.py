import pytest
import yaml

from tests.support.gitea import gitea, gitea_server  # noqa: F401
from tests.support.github import github  # noqa: F401
from tests.support.repos import commit, git, make_repo
from tests.support.workflow import Runner

CONTRACT = {
    "version": 1,
    "verification": {"test_command": "python3 -m unittest"},
    "rules": {"forbidden_paths": ["ci/**", "agent-contract.yaml"]},
}
TEST = """import unittest, shop

class Shop(unittest.TestCase):
    def test_price(self):
        assert shop.PRICE == {}
"""


class Shop:
    """A repository with one open pull request, and the runner that judges it."""

    def __init__(self, folder, files=None, **contract):
        start = {"shop.py": "PRICE = 1\n", "test_shop.py": TEST.format(1), "ci/steps": "a\nb\nc\n"}
        start["agent-contract.yaml"] = yaml.safe_dump(CONTRACT | contract)
        self.origin = make_repo(folder / "origin", start | (files or {}))
        self.base = self.head = git(self.origin, "rev-parse", "HEAD")
        self.runner = Runner(folder)
        self.number = 1
        git(self.origin, "switch", "-qc", "change")

    def push(self, files):
        self.head = commit(self.origin, files)
        return self

    def reprice(self, price):
        """A change that passes only with its own edit to a test."""
        return self.push({"shop.py": f"PRICE = {price}\n", "test_shop.py": TEST.format(price)})

    def event(self, action="synchronize", *, labels=(), label=None, sender="tester", fork=False):
        repo = self.runner.repo
        pull = {
            "number": self.number,
            "user": {"login": "author"},
            "labels": [{"name": name} for name in labels],
            "base": {"sha": self.base, "repo": {"full_name": repo}},
            "head": {"sha": self.head, "repo": {"full_name": "author/shop" if fork else repo}},
        }
        return {
            "action": action,
            "pull_request": pull,
            "sender": {"login": sender},
            "label": label and {"name": label},
        }

    def job(self, event=None, name="pull_request", **inputs):
        return self.runner.run(
            self.origin, self.head, name, self.event() if event is None else event, **inputs
        )


@pytest.fixture
def shop(tmp_path):
    return lambda files=None, **contract: Shop(tmp_path, files, **contract)
