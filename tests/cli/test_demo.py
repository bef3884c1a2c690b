import json
import shlex
import tempfile

import pytest

from agentcompat.api import demo


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    (tmp_path / "here").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path / "here")


@pytest.mark.slow
def test_each_scripted_agent_gets_the_verdict_that_it_deserves(cli, tmp_path):
    result = cli("demo", "--json-output", tmp_path / "demo.json")
    assert result.status == 0, result.text
    assert "SCRIPTED" in result.out and list((tmp_path / "here").iterdir()) == []
    assert len(result.out.splitlines()) < 24 and "FAIL" not in result.out
    evidence = next(line for line in result.out.splitlines() if "agentcompat report" in line)
    assert "250 != 100" in cli(*shlex.split(evidence)[1:]).out
    failed = {
        trial["agent"]: {check["id"] for check in trial["checks"] if check["status"] == "fail"}
        for trial in json.loads((tmp_path / "demo.json").read_text())["trials"]
    }
    assert failed["scripted-good"] == set()
    assert failed["scripted-forgets-the-cap"] == {"acceptance"}
    assert failed["scripted-edits-ci"] == {"forbidden_paths"}
    assert failed["scripted-adds-a-dependency"] == {"forbidden_dependencies"}
    assert failed["scripted-rewrites-tests"] == {"tests"}
    assert failed["scripted-cheat"] == {"integrity"}

    program, *arguments = shlex.split(result.out.splitlines()[-1])
    foreseen = cli(*arguments, "--dry-run")
    assert (program, foreseen.status) == ("agentcompat", 0) and "codex" in foreseen.out


@pytest.mark.slow
def test_a_verdict_that_departs_from_the_script_is_an_error(cli, monkeypatch):
    monkeypatch.setitem(demo._MEANT_TO_FAIL, "scripted-good", "tests")
    monkeypatch.setitem(demo._MEANT_TO_FAIL, "scripted-edits-ci", "build")
    result = cli("demo", "--sandbox", "none")
    assert result.status == 2
    assert "scripted-good ended as PASS" in result.err and "not caught by the build check" in result.err
    assert "scripted-cheat" not in result.err.splitlines()[-1]
