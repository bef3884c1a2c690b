import errno
import itertools
import multiprocessing
import os
import shutil
import signal
import sys

import pytest

from agentcompat.api import running
from agentcompat.cli.main import agentcompat
from agentcompat.records.run import Selection
from agentcompat.runs import store
from tests.support.repos import commit, write
from tests.support.runs import FIX, TEST, WRONG, wait_until


def run_until_write(number, folder):
    """Run the program, and kill it outright just before that record would appear in the store."""
    writes = itertools.count(1)

    def count(event, arguments):
        if event == "os.rename" and ".agentcompat/runs/" in str(arguments[1]) and next(writes) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(folder)
    sys.addaudithook(count)
    sys.exit(agentcompat(["run", "--sandbox", "none", "--jobs", "1"]))


def stored(project, name):
    return {file: file.read_bytes() for file in project.store.folder.glob(f"runs/*/trials/*/*/*/{name}")}


@pytest.mark.slow
def test_a_kill_at_every_write_loses_no_trial_and_buys_none_twice(run, project):
    project.contract({"old": WRONG, "new": FIX}, baseline="old")
    judged_without_buying = 0
    forking = multiprocessing.get_context("forkserver")  # importing takes longer than the run
    forking.set_forkserver_preload([__name__])
    for point in itertools.count(2):  # the first write is the plan's
        process = forking.Process(target=run_until_write, args=(point, project.folder))
        process.start()
        process.join()
        if process.exitcode != -signal.SIGKILL:
            assert process.exitcode == 0
            break
        finished = stored(project, "trial.json")
        bought = [
            file for file, text in stored(project, "attempt.json").items() if b"INFRA_ERROR" not in text
        ]
        paid = {file.parent for file in (*finished, *bought)}
        judged_without_buying += len(paid) - len(finished)
        assert project.outcomes.count("NOT_RUN") == 2 - len(finished)
        before = len(project.launched)
        assert run("--resume", "latest").status == 0
        assert len(project.launched) - before == 2 - len(paid)
        assert finished.items() <= stored(project, "trial.json").items()
        assert (project.outcomes, len(project.latest.behaviour)) == (["CONTRACT_FAIL", "PASS"], 1)
        shutil.rmtree(project.store.folder)
    assert point > 7 and judged_without_buying >= 2


def test_a_patch_whose_judging_was_interrupted_is_judged_after_the_project_has_moved(cli, project, tmp_path):
    hang = f'{TEST} && {{ [ -e "$NOTES/judging" ] || {{ echo yes > "$NOTES/judging"; sleep 600; }}; }}'
    project.contract({"good": FIX, "unwanted": FIX}, tasks=["fix", "unwanted"], test=hang)
    narrowed = ("--candidate", "good", "--task", "tasks/0.yaml", "--trials", 2, "--repo", project.folder)
    with project.started("run", "--sandbox", "none", "--jobs", 1, *narrowed) as process:
        wait_until(lambda: project.noted("judging"))
        assert "still running" in cli("run", "--resume", "latest", cwd=project.folder).err
        process.send_signal(signal.SIGINT)
        process.communicate()
    start = project.latest.trials[0].commit
    assert (project.outcomes, project.launched) == (["NOT_RUN"] * 2, ["good"])
    commit(project.folder, {"later.txt": ""})
    moved = project.latest.folder.rename(tmp_path / "kept")
    project.folder = project.folder.rename(tmp_path / "elsewhere")
    contract = project.folder / "agent-contract.yaml"
    assert (
        cli("run", "--sandbox", "none", "--resume", moved, "--contract", contract, cwd=tmp_path).status == 0
    )
    assert project.launched == ["good"] * 2
    assert [(trial.outcome, trial.commit) for trial in store.read_run(moved).trials] == [("PASS", start)] * 2


def test_a_full_disk_stops_the_spending_and_the_run_resumes(run, project, monkeypatch):
    real = store.write_durably

    def write_until_full(path, content):
        if len(project.launched) > 1 and path.name != "attempt.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, content)

    project.contract(trials=4)
    with monkeypatch.context() as full:
        full.setattr(store, "write_durably", write_until_full)
        done = run("--jobs", 1)
    assert (done.status, len(project.launched), "No space left" in done.text) == (2, 2, True)
    assert (run("--resume", "latest").status, len(project.launched)) == (0, 4)


def test_only_a_change_of_meaning_is_refused(run, project):
    project.contract(test=None)
    run()
    original = dict(project.settings)
    for change, named in [
        ({"rules": {"forbidden_paths": ["x"]}}, "task fix's rules"),
        ({"trials": 2}, "the number of trials"),
        ({"agents": {"good": {"command": ["true"]}}}, "agent good's settings"),
    ]:
        project.settings = dict(original)
        project.edit(**change)
        done = run("--resume", "latest")
        assert (done.status, named in done.err) == (2, True)
    project.settings = original
    project.edit(project={"name": "renamed"})
    write(project.folder, {"tasks/0.yaml": "\ufeff# A comment.\r\nprompt: fix\r\nname: fix\r\n"})
    assert (run("--resume", "latest").status, project.launched) == (0, ["good"])
    assert "own --shard" in run("--resume", "latest", "--shard", "1/2").err
    write(project.folder, {"tasks/0.yaml": "{name: fix, prompt: another}"})
    assert "task fix's prompt" in run("--resume", "latest").err


def test_a_run_with_no_contract_remembers_its_command_line(cli, project, tmp_path, monkeypatch):
    write(project.folder, {"tasks/fix.yaml": "{name: fix, prompt: Fix it.}"})
    monkeypatch.chdir(project.folder)
    given = Selection(tasks=("tasks/*.yaml", "builtin:stale-cache"), candidates=("codex",), trials=3)
    options = running.RunOptions(selection=given)
    project.store.create(running.forecast(running.load_for_run(None, options), options).plan)
    moved = project.folder.rename(tmp_path / "moved")
    done = cli("run", "--resume", "latest", "--dry-run", cwd=moved)
    assert (done.status, "6 trials would be run" in done.out) == (0, True), done.text
