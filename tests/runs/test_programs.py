"""Trials of different programs, and shards of different runs, never make one result."""

import pytest

from agentcompat.records.attempt import Attempt, Environment
from agentcompat.runs.programs import is_same_program
from tests.support.repos import write
from tests.support.runs import FIX, reporting


def made_by(version, digest, failure=None):
    environment = Environment(sandbox="none")
    return Attempt(environment=environment, agent_version=version, program_digest=digest, failure=failure)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (("1", "a"), ("1", "b"), True),
        (("1", "a"), ("2", "a"), False),
        (("1", "a"), ("v1", "a", "TIMEOUT"), True),
        (("1", "a"), ("2", "b", "TIMEOUT"), False),
        ((None, "a"), ("1", "b"), False),
        ((None, "a"), (None, None), True),
    ],
)
def test_which_programs_are_the_same(one, other, same):
    assert is_same_program(made_by(*one), made_by(*other)) is same


@pytest.fixture
def scripted(project):
    def script(line):
        write(project.folder, {"agent.sh": f'echo a >> "$NOTES/launched"; {line}\n'})

    script(FIX)
    project.contract({"a": {"command": ["sh", "agent.sh"]}}, trials=2)
    return script


def test_a_program_that_changed_is_not_launched_until_it_is_put_back(run, project, scripted):
    self_updating = f"{FIX}; echo '# newer' >> {project.folder}/agent.sh"
    scripted(self_updating)
    for arguments in (("--jobs", 1), ("--resume", "latest")):
        assert "not the one that made this run's earlier trials" in run(*arguments).err
        assert (project.outcomes, project.launched) == (["PASS", "INFRA_ERROR"], ["a"])
    scripted(self_updating)
    assert run("--resume", "latest").status == 0


def test_a_new_version_behind_the_same_wrapper_is_not_counted(run, project, scripted):
    scripted(f'{FIX}; sh "$NOTES/report"')
    write(project.notes, {"report": f'{reporting(version="1")}; sed -i s/1/2/ "$NOTES/report"'})
    assert run("--jobs", 1).status == 2
    assert project.outcomes == ["PASS", "INFRA_ERROR"]


def test_shards_of_different_programs_are_refused(cli, run, scripted):
    run("--shard", "1/2")
    scripted(f"{FIX}; true")
    run("--shard", "2/2")
    assert "ran different programs as a" in cli("report").err


@pytest.mark.parametrize(
    ("shards", "whole"),
    [
        ([(1, ""), (2, ""), (1, "")], False),
        ([(1, ""), (2, ""), (2, ""), (1, "")], True),
        ([(1, "7"), (2, "8")], False),
        ([(1, "7"), (2, "7"), (1, "7")], True),
    ],
    ids=["lost", "second run", "two CI runs", "job run again"],
)
def test_a_lost_shard_is_not_filled_from_another_run(run, project, scripted, monkeypatch, shards, whole):
    for part, ci_run in shards:
        monkeypatch.setenv("GITHUB_RUN_ID", ci_run)
        run("--shard", f"{part}/2")
    assert project.outcomes.count("PASS") == (2 if whole else 1)
