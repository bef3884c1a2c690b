"""What was paid for is kept, counted, and not bought again."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agentcompat.agents import evidence
from agentcompat.common.files import cache_folder
from agentcompat.runs import steps
from agentcompat.workspace.workspace import Workspace
from tests.support.repos import write
from tests.support.runs import FIX, TEST, WRONG, reporting, wait_until

PRICES = {"ours": {"input": 1, "output": 1}}
COST = reporting(cost_usd=2.5)

# The program, killed outright when it calls a function.
KILLED_AT = """
import os, pkgutil, sys
from agentcompat.cli.main import agentcompat
owner, name = sys.argv[1].rsplit(".", 1)
original = getattr(pkgutil.resolve_name(owner), name)
launched = lambda: os.path.exists("../notes/launched")
setattr(pkgutil.resolve_name(owner), name, lambda *a, **k: os.kill(os.getpid(), 9) if launched() else original(*a, **k))
sys.exit(agentcompat(sys.argv[2:]))
"""


def paid(line=FIX):
    return {"a": {"line": f"{COST}; {line}", "model": "ours"}}


def costs(project):
    return [trial.usage.cost_usd for trial in project.latest.trials]


@pytest.mark.parametrize(("step", "payments"), [("collect", 2), ("restore", 1)])
def test_a_kill_after_the_agent_has_ended_keeps_its_cost_and_then_its_patch(run, project, step, payments):
    project.contract(paid())
    program = [sys.executable, "-c", KILLED_AT, f"agentcompat.workspace.workspace:Workspace.{step}"]
    with project.started("run", "--sandbox", "none", program=program) as process:
        assert process.wait() == -signal.SIGKILL
    assert (project.outcomes, costs(project)) == (["NOT_RUN"], [2.5])
    assert run("--resume", "latest").status == 0
    assert (len(project.launched), costs(project)) == (payments, [2.5 * payments])


@pytest.mark.parametrize(
    ("ending", "cost", "unmetered"), [(signal.SIGINT, 2.5, 0), (signal.SIGKILL, None, 1)]
)
def test_an_attempt_that_was_cut_short_counts_towards_the_budget(run, project, ending, cost, unmetered):
    hang = '[ -e "$NOTES/hung" ] || { echo yes > "$NOTES/hung"; sleep 600; }'
    project.contract(paid(f"{hang}; {FIX}"), trials=3, prices=PRICES)
    with project.started("run", "--sandbox", "none", "--max-cost", 5) as process:
        wait_until(lambda: project.noted("hung"))
        process.send_signal(ending)
        process.communicate()
    usage = project.latest.trials[0].usage
    assert (usage.cost_usd, usage.unmetered_tries) == (cost, unmetered)
    assert "$5.00 was spent" in run("--resume", "latest", "--max-cost", 5).err
    assert project.outcomes == ["PASS", "NOT_RUN", "NOT_RUN"]


def test_a_git_that_ctrl_c_ends_does_not_lose_the_patch(run, project, monkeypatch, tmp_path):
    once = f"[ $1 = diff-tree ] && mkdir {tmp_path}/once 2>/dev/null && kill -INT $PPID && kill -9 $$"
    write(tmp_path, {"bin/git": f'#!/bin/sh\n{once}\nexec {shutil.which("git")} "$@"\n'})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    project.contract(paid())
    assert "interrupted" in run().err
    assert (run("--resume", "latest").status, project.launched, costs(project)) == (0, ["a"], [2.5])


def test_a_patch_that_finds_no_room_is_counted_and_stops_the_spending(run, project, monkeypatch):
    monkeypatch.setattr(evidence, "write_durably", lambda _, content: Path("/dev/full").write_bytes(content))
    project.contract(paid(), trials=3)
    assert "No space left" in run("--jobs", 1).err
    assert (project.outcomes, costs(project)) == (["INFRA_ERROR", "NOT_RUN", "NOT_RUN"], [2.5, None, None])


FILL = "head -c 30M /dev/zero > big.log; sleep 0.5; rm big.log"


@pytest.mark.parametrize(
    ("agent", "test", "outcome"),
    [
        (f"{FILL}; {FIX}", TEST, "PASS"),
        (f"{FILL}; {WRONG}", TEST, "INFRA_ERROR"),
        (f"{FILL}; exit 1", TEST, "INFRA_ERROR"),
        (FIX, f"{TEST} && {{ {FILL}; false; }}", "INFRA_ERROR"),
    ],
    ids=["right anyway", "wrong", "crash", "judge"],
)
def test_a_failure_on_a_full_disk_is_the_machines(project, agent, test, outcome):
    project.contract({"a": agent}, test=test)
    small_cache = 'mkdir -p "$0" && mount -t tmpfs -o size=8m x "$0" && exec "$@"'
    program = ["unshare", "--map-root-user", "--mount", "sh", "-c", small_cache, cache_folder()]
    program.append(Path(sys.executable).with_name("agentcompat"))
    with project.started("run", "--sandbox", "none", program=program) as process:
        printed = process.communicate()[0]
    assert (project.outcomes, "disk was full" in printed) == ([outcome], outcome != "PASS")


class Disk:
    """What a power cut would leave: only what has been flushed."""

    def __init__(self, monkeypatch):
        self.flushed = {}
        monkeypatch.setattr(os, "fsync", self.flush)

    def flush(self, descriptor):
        path = Path(f"/proc/self/fd/{descriptor}")
        names = path.is_dir() and {entry.name: (entry.inode(), entry.is_dir()) for entry in os.scandir(path)}
        self.flushed[path.stat().st_ino, path.is_dir()] = names if path.is_dir() else path.read_bytes()

    def after_a_cut(self, node, path):
        if node[1]:
            path.mkdir()
            for name, child in self.flushed.get(node, {}).items():
                self.after_a_cut(child, path / name)
        else:
            path.write_bytes(self.flushed.get(node, b""))
        return path


@pytest.mark.parametrize("moment", ["restoring", "judging", "the end"])
def test_a_power_cut_loses_nothing_that_was_paid_for(run, project, monkeypatch, tmp_path, moment):
    project.contract(paid(f"{FIX}; echo said"))
    with monkeypatch.context() as patch:
        disk = Disk(patch)

        def cut():
            if project.launched and not (tmp_path / "left").exists():
                disk.after_a_cut((project.store.folder.stat().st_ino, True), tmp_path / "left")

        if moment != "the end":
            owner, name = (Workspace, "restore") if moment == "restoring" else (steps, "judge_attempt")
            original = getattr(owner, name)
            patch.setattr(owner, name, lambda *arguments: (cut(), original(*arguments))[1])
        run()
        cut()
    shutil.rmtree(project.store.folder)
    (tmp_path / "left").rename(project.store.folder)
    assert (run("--resume", "latest").status, project.launched, costs(project)) == (0, ["a"], [2.5])
    assert project.latest.trials[0].execution.stdout.read_text() == "said\n"


def test_a_result_says_where_masking_changed_a_patch(cli, run, project, monkeypatch):
    monkeypatch.setenv("OUR_KEY", "Zq81xT7pLm42Vw90Hs35")
    project.contract({"a": {"line": f"{FIX}; echo $OUR_KEY > notes.txt", "pass_env": "OUR_KEY"}})
    run("--json-output", "result.json")
    result = json.loads((project.folder / "result.json").read_text())
    assert result["trials"][0]["masked_files"] == ["notes.txt"]
    assert any("[masked] in its place: notes.txt (a)" in notice for notice in result["notices"])
    assert "notes.txt (a)" in cli("report").out


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_contract_in_a_read_only_folder_gets_a_message(project, command):
    project.contract()
    program = [
        "unshare",
        "--map-user=1234",
        "--map-group=1234",
        Path(sys.executable).with_name("agentcompat"),
    ]
    project.folder.chmod(0o555)
    done = subprocess.run(
        [*program, command, "--sandbox", "none"], cwd=project.folder, capture_output=True, text=True
    )
    project.folder.chmod(0o755)
    assert (done.returncode, f"you cannot write to {project.folder}; make" in done.stderr) == (2, True)
