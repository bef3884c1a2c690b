import errno
import json
import os
import pty
import signal
from contextlib import suppress

import pytest

from agentcompat.api import running
from agentcompat.config.load import load_contract
from agentcompat.runs import steps, store
from agentcompat.runs.progress import Progress
from tests.support.repos import commit, git
from tests.support.runs import FIX, WRONG, long_sleep, processes_with, reporting, wait_until


def test_each_trial_gets_one_outcome_and_keeps_its_patch(cli, project, tmp_path):
    agents = {
        "good": FIX,
        "wrong": WRONG,
        "crash": f"{FIX}; exit 3",
        "slow": {"line": f"{FIX}; sleep 600", "timeout": 2},
        "locked-out": f"{reporting(error='Invalid API key', status=401)}; exit 1",
    }
    project.contract(agents)
    done = cli("run", "--jobs", 5, "--json-output", tmp_path / "out.json", cwd=project.folder)
    trials = {trial["agent"]: trial for trial in json.loads((tmp_path / "out.json").read_text())["trials"]}
    assert done.status == 2
    assert {agent: (trial["outcome"], trial["cause"]) for agent, trial in trials.items()} == {
        "good": ("PASS", None),
        "wrong": ("CONTRACT_FAIL", None),
        "crash": ("AGENT_ERROR", None),
        "slow": ("TIMEOUT", None),
        "locked-out": ("INFRA_ERROR", "auth"),
    }
    for agent in ("good", "crash", "slow"):
        assert "+fixed" in (tmp_path / trials[agent]["patch"]).read_text()
        assert trials[agent]["changed_files"] == ["answer.txt"]
        assert trials[agent]["environment"]["sandbox"] == "bubblewrap"
    assert "wrong on fix #1: CONTRACT_FAIL (tests)" in done.err
    assert ".agentcompat" not in git(project.folder, "status", "--porcelain")


def test_agents_take_turns_to_go_first_and_a_failed_patch_is_not_retried(run, project):
    project.contract({"a": FIX, "b": WRONG}, trials=2)
    assert run("--jobs", 1).status == 1
    assert project.launched == ["a", "b", "b", "a"]


def test_trials_overlap(run, project):
    meet = 'until [ "$(wc -l < "$NOTES/launched")" -ge 3 ]; do sleep 0.05; done'
    project.contract({"a": {"line": f"{meet}; {FIX}", "timeout": 60}}, trials=3)
    assert run("--jobs", 3).status == 0


def test_the_commit_is_captured_once(project):
    class Meddler(Progress):
        def finished(self, trial):
            commit(project.folder, {"later.txt": trial.task})

    project.contract({"a": f"test ! -e later.txt && {FIX}"}, tasks=["one", "two"])
    head = git(project.folder, "rev-parse", "HEAD")
    contract = load_contract(project.folder / "agent-contract.yaml")
    done = running.run(contract, running.RunOptions(jobs=1), Meddler())
    assert [(trial.commit, trial.outcome) for trial in done.trials] == [(head, "PASS")] * 2


@pytest.mark.parametrize(
    ("other", "settings", "complaint"),
    [
        ({"command": ["no-such-program"]}, {}, "no-such-program"),
        ({"line": FIX, "pass_env": ["UNSET_API_KEY"]}, {}, "UNSET_API_KEY"),
        (FIX, {"setup": "exit 7"}, "setup"),
        (FIX, {"test": "no-such-runner"}, "no-such-runner"),
        (FIX, {"candidates": []}, "no candidate"),
        (FIX, {"tasks": ()}, "no task"),
        (FIX, {"gate": "regression"}, "compares with a baseline"),
        (FIX, {"gate": "regression", "baseline": "good"}, "could never reach a conclusion"),
    ],
)
def test_nothing_is_spent_on_a_run_that_cannot_work(run, project, other, settings, complaint):
    project.contract({"good": FIX, "other": other}, **settings)
    done = run()
    assert (done.status, project.launched, project.store.run_folders()) == (2, [], [])
    assert complaint in done.err


def test_a_rejected_key_is_tried_once(run, project):
    project.contract(
        {"bad": f"{reporting(error='Invalid API key', status=401)}; exit 1", "good": FIX}, trials=3
    )
    done = run("--jobs", 1)
    assert project.launched.count("bad") == 1
    assert project.outcomes == ["INFRA_ERROR", "NOT_RUN", "NOT_RUN", "PASS", "PASS", "PASS"]
    assert (done.status, "Invalid API key" in done.err) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_every_process_and_still_reports(project, tmp_path, number):
    nap = long_sleep()
    project.contract({"a": FIX, "b": f"setsid sleep {nap} & sleep {nap}"}, trials=2)
    with project.started("run", "--jobs", 1, "--json-output", tmp_path / "out.json") as process:
        wait_until(lambda: len(processes_with(nap)) == 2)
        os.killpg(process.pid, number)  # as a terminal does
        printed = process.communicate()[0]
    assert (process.returncode, processes_with(nap)) == (2, [])
    reported = [trial["outcome"] for trial in json.loads((tmp_path / "out.json").read_text())["trials"]]
    assert reported == project.outcomes == ["PASS", "NOT_RUN", "NOT_RUN", "NOT_RUN"]
    assert "--resume" in printed and "Traceback" not in printed


def test_an_interrupt_during_setup_ends_it(project):
    nap = long_sleep()
    project.contract(setup=f"sleep {nap}; true")
    with project.started("run") as process:
        wait_until(lambda: processes_with(nap))
        process.terminate()
        printed = process.communicate()[0]
    assert (process.returncode, processes_with(nap)) == (2, [])
    assert "interrupted" in printed and "Traceback" not in printed


@pytest.mark.slow
def test_two_runs_at_once_and_a_live_table_on_a_terminal(project):
    project.contract({"[bold]a": f"sleep 0.5; {FIX}"}, trials=3)
    ours, theirs = pty.openpty()
    terminal = {"stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    with project.started("run") as piped, project.started("run", **terminal) as shown:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # how a terminal says that it has closed
            while chunk := os.read(ours, 65536):
                screen += chunk
        os.close(ours)
        lines = piped.communicate()[0]
        assert (piped.returncode, shown.wait()) == (0, 0)
    assert "[3/3]" in lines and "\x1b" not in lines
    assert b"not run" in screen and b"[bold]a" in screen and b"[3/3]" not in screen
    assert [len(store.read_run(folder).trials) for folder in project.store.run_folders()] == [3, 3]


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left on device"), KeyError("a bug")])
def test_one_trials_trouble_harms_no_other(run, project, monkeypatch, trouble):
    real = steps.attempt

    def attempt(tree, agent, evidence, *rest, **options):
        if evidence.name == "2":
            raise trouble
        return real(tree, agent, evidence, *rest, **options)

    monkeypatch.setattr(steps, "attempt", attempt)
    project.contract(trials=3)
    assert run().status == 2
    assert project.outcomes == ["PASS", "INFRA_ERROR", "PASS"]


def test_behaviour_is_compared_with_the_baselines_and_stored(run, project):
    agents = {"old": FIX, "new": "echo 'fixed too' > answer.txt; touch extra.txt", "crash": "exit 1"}
    project.contract(agents, tasks=[{"name": "fix", "probes": ["cat answer.txt"]}], baseline="old")
    assert "too small to detect" in run().err
    (pair,) = project.latest.behaviour
    assert (pair.candidate, pair.files.only_candidate) == ("new", ("extra.txt",))
    assert [(probe.baseline, probe.candidate) for probe in pair.probes] == [("fixed\n", "fixed too\n")]
