import json

import pytest

from agentcompat.api import stored_runs
from agentcompat.records.dependency import DependencyChange
from agentcompat.reports.formats import FORMATS
from tests.support.trials import execution, matrix, run_of, stored


@pytest.fixture
def project(tmp_path, monkeypatch):
    added = DependencyChange(name="requests", ecosystem="python", kind="added", direct=True, file="r.txt")
    patch = tmp_path / "patch.diff"
    trials = matrix("old", "P") + matrix(
        "new", "F", dependency_changes=[added], patch=patch, execution=execution()
    )
    stored(tmp_path, run_of(trials))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_json_result_has_the_documented_names(cli, project):
    assert cli("report", "--json-output", "new/folder/result.json").status == 1
    result = json.loads((project / "new/folder/result.json").read_text())
    assert (result["schema_version"], result["run_id"], result["verdict"]) == (1, "run-0", "FAIL")
    trial = result["trials"][1]
    assert trial.keys() >= {
        *("task", "agent", "role", "attempt", "commit", "policy", "outcome", "cause", "checks", "patch"),
        *("changed_files", "ignored_files", "dependency_changes", "commands", "rubric", "retries"),
        *("environment", "execution", "agent_version", "model", "usage"),
    }
    assert trial["checks"][0].keys() >= {"id", "status", "blocking", "message", "paths"}
    assert (project / "patch.diff") == project.joinpath(trial["patch"]).resolve()
    assert trial["patch"].startswith("/")
    assert trial["usage"]["cost_usd"] is None
    agent = {"agent": "new", "passed": 0, "valid": 1, "pass_rate": 0.0, "cost_per_success_usd": None}
    assert {name: result["agents"][1][name] for name in agent} == agent
    assert result["agents"][1]["interval"] == pytest.approx([0, 0.79], abs=0.005)
    comparison = {
        "baseline": "old",
        "candidate": "new",
        "difference": -1.0,
        "interval": [-1.0, 1.0],
        "conclusion": "undecided",
        "beyond_these_tasks": "undecided",
    }
    assert {name: result["comparisons"][0][name] for name in comparison} == comparison


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("path", [".", "file/report", "/proc/absent/report"])
def test_an_unwritable_path_is_found_before_the_command_starts(cli, project, monkeypatch, name, path):
    (project / "file").touch()
    monkeypatch.setattr(stored_runs, "report", pytest.fail)
    answer = cli("report", f"--{name}-output", path)
    assert (answer.status, answer.out) == (2, "")
    assert f"--{name}-output: cannot write {path}" in answer.err


def test_two_formats_cannot_share_a_path(cli, project):
    assert "both name" in cli("report", "--json-output", "out", "--html-output", "./out").err


def test_checking_a_path_neither_leaves_a_file_nor_empties_one(cli, project):
    (project / "old.xml").write_text("kept")
    assert cli("report", "absent", "--json-output", "new.json", "--junit-output", "old.xml").status == 2
    assert not (project / "new.json").exists()
    assert (project / "old.xml").read_text() == "kept"


def test_a_full_disk_is_a_reporting_error(cli, project):
    answer = cli("report", "--json-output", "/dev/full")
    assert (answer.status, "FAIL" in answer.out, "No space left" in answer.err) == (2, True, True)


def test_a_project_folder_need_not_be_named_in_utf8(cli, tmp_path):
    folder = tmp_path / "caf\udce9"
    stored(folder, run_of(matrix("new", "P", patch=folder / "patch.diff")))
    assert cli("report", "--json-output", "result.json", cwd=folder).status == 0
    assert json.loads((folder / "result.json").read_text())["trials"][0]["patch"].startswith(str(folder))
    assert cli("history").status == 0
