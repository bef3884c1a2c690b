import json
import os
from pathlib import Path

import pytest
import yaml

from tests.support.exchange import BROKEN_TEST, FIXED, NEW_TEST, prediction
from tests.support.repos import git, write


def task_of(folder):
    return yaml.safe_load((folder / "tasks/acme__calc-1/task.yaml").read_text())


def outcomes(file):
    return [(trial["agent"], trial["outcome"]) for trial in json.loads(file.read_text())["trials"]]


@pytest.mark.slow
def test_instances_become_tasks_by_which_predictions_are_judged(cli, calc, tmp_path):
    done = cli("import", calc.file(calc.instance(NEW_TEST + BROKEN_TEST)), "--out", "tasks", cwd=calc.folder)
    assert done.status == 0, done.text
    task = task_of(calc.folder)
    assert task["prompt"] == "add() subtracts.\nÇa devrait additionner.\u2028Really."
    assert task["verification"] == {"known_failures": ["tests/test_calc.py::test_su"]}
    assert "repo" not in task

    rows = [
        prediction("org/gold", calc.gold.rstrip()),
        prediction("wrong", calc.patch({"calc.py": "def add(a, b):\n    return 1\n"})),
        prediction("empty", None),
        prediction("garbled", calc.gold.replace("a - b", "a * b")),
        prediction("org/gold", calc.gold, "acme__other-2"),
    ]
    done = cli("import", calc.file(*rows), "--json-output", tmp_path / "result.json")
    expected = [("org/gold", "PASS"), *((model, "CONTRACT_FAIL") for model in ("wrong", "empty", "garbled"))]
    assert (done.status, outcomes(tmp_path / "result.json")) == (1, expected)
    assert "does not apply" in cli("report").out
    assert "acme__other-2" in done.out

    assert "several patches" in cli("export", "predictions", "--out", tmp_path / "all.jsonl").err
    assert cli("export", "predictions", "--out", tmp_path / "all").status == 0
    assert len(list((tmp_path / "all").glob("*.jsonl"))) == 4
    assert (
        cli("export", "predictions", "latest", "--agent", "org/gold", "--out", tmp_path / "one.json").status
        == 0
    )
    [row] = json.loads((tmp_path / "one.json").read_text())
    (tmp_path / "one.patch").write_text(row.pop("model_patch"))
    git(calc.folder, "apply", tmp_path / "one.patch")
    assert (calc.folder / "calc.py").read_text() == FIXED
    assert row == {"instance_id": "acme__calc-1", "model_name_or_path": "org/gold"}


@pytest.mark.slow
def test_an_instance_that_would_give_wrong_verdicts_is_not_written(cli, calc):
    rows = [
        calc.instance("\n\ndef test_sum():\n    assert add\n", instance_id="passes-anyway"),
        calc.instance(instance_id="never-passes", patch=calc.patch({"README": "Hello\n"})),
        calc.instance(instance_id="misnamed", FAIL_TO_PASS=["test_sum", "test_nowhere"]),
    ]
    done = cli("import", calc.file(*rows), "--out", "tasks", cwd=calc.folder)
    assert done.status == 1
    assert "passes-anyway: its tests pass without the gold patch" in done.out
    assert "never-passes: tests/test_calc.py::test_sum does not pass with the gold patch" in done.out
    assert "misnamed: test_nowhere is in FAIL_TO_PASS, but no test of that name ran" in done.out
    assert not (calc.folder / "tasks").exists()


def test_one_bad_instance_spoils_no_other_and_no_folder_is_replaced(cli, calc):
    rows = [
        calc.instance(instance_id="stale", test_patch=calc.gold.replace("a - b", "a * b")),
        calc.instance(instance_id="vacuous", FAIL_TO_PASS=[]),
        calc.instance(instance_id="local", repo="/etc", base_commit="0" * 40),
        calc.instance(instance_id="edited"),
        calc.instance(),
    ]
    write(calc.folder, {"tasks/edited/task.yaml": "name: edited\nprompt: Mine.\n"})
    done = cli("import", calc.file(*rows), "--out", "tasks", "--no-verify", cwd=calc.folder)
    assert done.status == 2
    assert "3 error, 1 kept, 1 written" in done.out
    assert "stale: test_patch: the patch does not apply" in done.out
    assert "tasks: acme__calc-1, edited" in cli("validate", "agent-contract.yaml").out


def test_with_no_contract_the_repository_is_fetched_and_its_commands_are_worked_out(cli, calc, tmp_path):
    redirect = f'[url "file://{calc.folder}"]\ninsteadOf = https://github.com/acme/calc.git\n'
    only_local = '[protocol]\nallow = never\n[protocol "file"]\nallow = always\n'
    Path(os.environ["HOME"], ".gitconfig").write_text(redirect + only_local)
    (tmp_path / "elsewhere").mkdir()
    done = cli(
        "import", calc.file(calc.instance()), "--out", "tasks", "--no-verify", cwd=tmp_path / "elsewhere"
    )
    assert done.status == 0, done.text
    task = task_of(tmp_path / "elsewhere")
    assert task["repo"] == "https://github.com/acme/calc.git"
    assert task["install"] == [{"language": "python", "packages": ["pytest"]}]
    assert task["acceptance"]["command"] == ["python -m pytest -q tests/test_calc.py"]
    assert cli("validate", "tasks/acme__calc-1/task.yaml").status == 0


def test_a_missing_prediction_is_no_failure_and_repeats_are_attempts(cli, calc, tmp_path):
    write(
        calc.folder,
        {"agent-contract.yaml": "tasks: t.yaml\n", "t.yaml": "name: acme__calc-1\nprompt: Fix.\n"},
    )
    rows = [prediction("old", calc.gold), prediction("new", calc.gold), prediction("new", "")]
    done = cli(
        "import", calc.file(*rows), "--baseline", "old", "--json-output", tmp_path / "r", cwd=calc.folder
    )
    expected = [("old", "PASS"), ("old", "NOT_RUN"), ("new", "PASS"), ("new", "CONTRACT_FAIL")]
    assert (done.status, outcomes(tmp_path / "r")) == (1, expected)
    cli("regrade", "latest", "--json-output", tmp_path / "again")
    assert outcomes(tmp_path / "again") == expected


@pytest.mark.parametrize(
    ("kind", "options", "said"),
    [
        ("instances", [], "say where with --out"),
        ("instances", ["--out", "x", "--baseline", "m"], "--baseline has no meaning"),
        ("instances", ["--out", "x", "--instance", "other"], "the file has no other"),
        ("predictions", ["--out", "x"], "--out has no meaning"),
        ("predictions", [], "no task named acme__calc-1"),
    ],
)
def test_what_cannot_work_is_refused(cli, calc, kind, options, said):
    file = calc.file(calc.instance() if kind == "instances" else prediction("m", ""))
    done = cli("import", file, *options, cwd=calc.folder)
    assert done.status == 2
    assert said in done.err
