"""What a release stored or wrote must open whole. Each file in released/ holds a project as that release left it."""

import json
from pathlib import Path

import pytest

from tests.support.repos import commit, make_repo, write

RELEASES = sorted(Path(__file__).with_name("released").glob("*.json"))
CALC = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
TEST = "import unittest\n\nimport calc\n\n\nclass T(unittest.TestCase):\n"
TEST += "    def test_it(self):\n        assert calc.{}\n"


def make_history(folder, monkeypatch):
    """The same commits every time."""
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2026-01-01T00:00:00Z")
    make_repo(folder, {"calc.py": CALC, "test_double.py": TEST.format("double(2) == 4")})
    fix = {"calc.py": CALC.replace("a - b", "a + b"), "test_add.py": TEST.format("add(2, 3) == 5")}
    commit(folder, fix, "Make add give the sum of its arguments, where it gave their difference")


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def project(request, tmp_path, monkeypatch):
    make_history(tmp_path / "shop", monkeypatch)
    write(tmp_path / "shop", json.loads(request.param.read_text()))
    return tmp_path / "shop"


def holds(new, old):
    """Whether all that was stored is still there."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_every_stored_field_is_read(project):
    from agentcompat.runs.store import Store

    run = Store(project / ".agentcompat").open("latest")
    assert holds(
        json.loads(run.plan.to_stored(run.folder)), json.loads((run.folder / "plan.json").read_text())
    )
    assert len(run.trials) == 3
    for trial in run.trials:
        file = trial.patch.with_name("trial.json")
        assert holds(json.loads(trial.to_stored(file.parent)), json.loads(file.read_text()))


def test_a_stored_run_is_reported_and_comes_under_the_new_judge(project, cli, tmp_path):
    def outcomes(*command):
        done = cli(
            *command,
            "--json-output",
            tmp_path / "out.json",
            "--html-output",
            tmp_path / "out.html",
            cwd=project,
        )
        assert done.status == 1, done.text
        trials = json.loads((tmp_path / "out.json").read_text())["trials"]
        return {trial["agent"]: (trial["outcome"], trial["needs_review"]) for trial in trials}

    stored = {"fixes": ("PASS", False), "idles": ("CONTRACT_FAIL", False), "deletes": ("PASS", False)}
    assert outcomes("report") == stored
    assert outcomes("regrade", "latest") == stored | {"deletes": ("CONTRACT_FAIL", True)}


def test_the_contract_that_init_wrote_is_valid(project, cli):
    done = cli("validate", "from-init.yaml", cwd=project)
    assert done.status == 0, done.text
