"""Tasks that every agent failed on the same hidden assertion."""

import json

import pytest

from agentcompat.analysis.result import analyse
from agentcompat.records.verdict import Check, FailedTest, SuiteSummary
from tests.support.reports import failing, rendered
from tests.support.repos import write
from tests.support.runs import Project
from tests.support.trials import run_of, trial

LINE = "assert name == 'secret'"
PASSED = {"checks": [Check(id="acceptance", status="pass", message="Passed.")], "changed_files": ["a.py"]}


def failed(agent, changed=("a.py",), attempt=1, **test):
    usual = {"id": "test_name", "status": "failed", "hidden": True, "failed_at": LINE, "message": agent}
    tests = SuiteSummary(evidence="per_test", failures=[FailedTest(**usual | test)])
    fields = {"checks": [failing("acceptance")], "tests": tests, "changed_files": changed}
    return trial("CONTRACT_FAIL", agent=agent, attempt=attempt, **fields)


@pytest.mark.parametrize(
    ("trials", "assertion"),
    [
        ([failed("a"), failed("b")], LINE),
        ([failed("a"), failed("b"), trial("TIMEOUT", agent="b", attempt=2)], LINE),
        ([failed("a"), failed("b"), failed("b", changed=(), attempt=2, failed_at="earlier")], LINE),
        ([failed(name, failed_at="", message=f"No name 'x'\n{name}") for name in "ab"], "No name 'x'"),
        ([failed("a", failed_at=""), failed("b", failed_at="")], None),
        ([failed("a"), failed("b", failed_at="assert other")], None),
        ([failed("a"), failed("b", id="test_other")], None),
        ([failed("a", hidden=False), failed("b", hidden=False)], None),
        ([failed("a"), failed("b"), trial(agent="b", attempt=2, **PASSED)], None),
        ([failed("a"), failed("b"), trial("TIMEOUT", agent="c")], None),
        ([failed("a", changed=()), failed("b", changed=())], None),
        ([failed("a"), failed("a", attempt=2)], None),
    ],
)
def test_it_takes_every_agent_and_one_assertion(trials, assertion):
    found = analyse(run_of(trials)).shared_failures
    assert [each.assertion for each in found] == ([assertion] if assertion else [])


def test_a_comment_names_the_task_and_withholds_the_assertion(tmp_path):
    run = run_of([failed("a"), failed("b")])
    comment, page = (rendered(name, run, tmp_path) for name in ("markdown", "html"))
    assert "same hidden assertion in task-0" in comment and "same hidden assertion in task-0" in page
    assert ["secret" in comment, "test_name" in comment, "Failed by every agent" in page] == [
        False,
        False,
        True,
    ]


def test_a_run_points_at_a_value_that_no_prompt_gave(tmp_path, cli):
    hidden = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    hidden += "        import calc\n\n        self.assertEqual(calc.NAME, 'unheard_of')\n"
    task = {
        "name": "guess",
        "acceptance": {"files": {"test_it.py": "it.py"}, "command": "python3 -m unittest test_it"},
    }
    agents = {name: f"echo 'NAME = {number}' > calc.py" for number, name in enumerate(("one", "two"))}
    project = Project(tmp_path).contract(agents, tasks=[task], test=None)
    write(project.folder, {"tasks/it.py": hidden})
    done = cli("run", "--json-output", tmp_path / "out.json", cwd=project.folder)
    assert "Every agent failed on the same hidden assertion in guess;" in done.out, done.text
    (found,) = json.loads((tmp_path / "out.json").read_text())["shared_failures"]
    assert (found["test"], "unheard_of" in found["assertion"]) == ("test_it.T.test_it", True)
