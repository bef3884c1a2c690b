"""A small project with a history to mine."""

import itertools

import pytest
import yaml

from tests.support.quick_pytest import QUICK_PYTEST
from tests.support.repos import commit, git, make_repo

UNITTEST = "python -m unittest discover -s tests"  # several times quicker to start
PYTEST = "python -m pytest -q -p no:cacheprovider"


def function(name, value=1):
    return f"def {name}(amount):\n    return amount + {value}\n"


def check(name, module=None, value=1):
    """A test for either runner. More lines may follow, to join its body."""
    return (
        f"import unittest\nclass {name.title()}(unittest.TestCase):\n  def test(self):\n"
        f"    from {module or name} import {name}\n    assert {name}(0) == {value}\n"
    )


def feature(name):
    """A module and its test."""
    return {f"{name}.py": function(name), f"tests/test_{name}.py": check(name)}


class Shop:
    def __init__(self, folder, cli, monkeypatch):
        self.folder, self._cli, self._monkeypatch = folder, cli, monkeypatch
        self._days = itertools.count(1)
        monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-01T12:00:00")
        self.repo = make_repo(folder / "shop", feature("price"))
        self.out = folder / "tasks"
        self.configure()

    def configure(self, test_command=UNITTEST, **settings):
        contract = {
            "repo": "shop",
            "verification": {"test_command": test_command, "env": QUICK_PYTEST},
            "tasks": ["tasks/*/task.yaml"],
            **settings,
        }
        (self.folder / "agent-contract.yaml").write_text(yaml.safe_dump(contract))

    def commit(self, message, files):
        """Each is made on the next day of March 2026."""
        self._monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-03-{next(self._days):02}T12:00:00")
        return commit(self.repo, files, message)

    def git(self, *arguments):
        return git(self.repo, *arguments)

    def call(self, *arguments):
        return self._cli(*arguments, cwd=self.folder)

    def mine(self, *options):
        done = self.call("mine", "--out", "tasks", *options)
        assert done.status == 0, done.text
        return done

    def tasks(self):
        return {path.parent.name: yaml.safe_load(path.read_text()) for path in self.out.glob("*/task.yaml")}

    def sources(self):
        return sorted(task["metadata"]["mined_from"] for task in self.tasks().values())


@pytest.fixture
def shop(tmp_path, cli, monkeypatch, fewest_repeats):
    return Shop(tmp_path, cli, monkeypatch)


def fails_on_run(number, counter):
    """Lines of a test that fail once. They keep count outside the workspace, so need `--sandbox none`."""
    return (
        f"    with open({str(counter)!r}, 'a') as runs:\n"
        f"        runs.write('.')\n"
        f"        assert runs.tell() != {number}\n"
    )
