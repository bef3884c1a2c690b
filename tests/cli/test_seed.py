import os

import pytest

from agentcompat.api.scenarios import describe_scenario, load_scenario, verify_deterministic
from agentcompat.cli.main import agentcompat, agenteval
from tests.support.repos import git
from tests.support.scenarios import write_scenario


def test_the_table_of_commits(tmp_path):
    scenario = load_scenario(
        write_scenario(tmp_path, {"a": "1", "b": "1"}, {"a": None, "b": "2", "c/d": "", "e": ""})
    )
    first, second = verify_deterministic(scenario)
    assert [line.split(maxsplit=4) for line in describe_scenario(scenario)[1:]] == [
        [first[:10], "2026-02-01T01:00:00Z", "2", "2", "Make change number 1"],
        [second[:10], "2026-02-01T02:00:00Z", "4", "3", "Make change number 2"],
    ]


def test_seed_to_a_folder_gives_an_ordinary_checkout(cli, tmp_path):
    scenario = write_scenario(
        tmp_path, {"bin/run": {"content": "#!/bin/sh\r\n", "executable": True}}, {"é": ""}
    )
    dry = cli("seed", scenario, "--to", "new/out", "--dry-run", cwd=tmp_path)
    assert not (tmp_path / "new").exists()
    live = cli("seed", scenario, "--to", "new/out")
    out = tmp_path / "new/out"
    for sha in git(out, "rev-list", "main").split():
        assert sha in dry.out and sha in live.out
    assert (out / "bin/run").read_bytes() == b"#!/bin/sh\r\n" and os.access(out / "bin/run", os.X_OK)
    assert git(out, "status", "--porcelain", "--branch") == "## main"


def test_a_folder_in_use_is_left_alone(cli, tmp_path):
    scenario = write_scenario(tmp_path)
    for used in (tmp_path, scenario):
        assert "already exists" in cli("seed", scenario, "--to", used).err
        assert "already exists" in cli("seed", scenario, "--to", used, "--dry-run").out
    assert list(tmp_path.iterdir()) == [scenario]


def test_a_dry_run_notes_the_missing_token(cli):
    result = cli("seed", "builtin:failing-import", "--dry-run", program=agenteval)
    assert result.status == 0 and "GITHUB_TOKEN is not set" in result.out


def test_subjects_stay_text(cli, tmp_path):
    scenario = write_scenario(tmp_path)
    scenario.write_text(scenario.read_text().replace("Make change number 1", r'"\e[2J [red]"'))
    assert r"\x1b[2J [red]" in cli("seed", scenario, "--dry-run").out


@pytest.mark.parametrize(("program", "status"), [(agentcompat, 2), (agenteval, 1)])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["seed", "builtin:failing-import"], "GITHUB_TOKEN"),
        (["seed", "builtin:nothing"], "stale-cache"),
        (["seed", "absent.yaml"], "cannot be read"),
        (["seed", "example.yaml", "--to", "out", "--org", "team"], "remove --to"),
        (["reset", "example", "--yes"], "GITHUB_TOKEN"),
        (["reset", "example.yaml", "--yes"], "is a file"),
        (["reset", "team/example", "--org", "other", "--yes"], "name the owner once"),
        (["reset", "example"], "--yes"),
    ],
)
def test_errors(cli, tmp_path, program, status, arguments, words):
    write_scenario(tmp_path)
    result = cli(*arguments, cwd=tmp_path, program=program)
    assert result.status == status and words in result.err
