import json
import os
import re
import subprocess
import sys

import pytest

from tests.support.components import CHECKOUT
from tests.support.github import TOKEN
from tests.support.repos import git, write
from tests.support.workflow import ACTION

LABEL = "allow-test-edits"
NO_COMMANDS = {"verification": {}}


def commands(job):
    return [line for line in job.log.splitlines() if line.lstrip().startswith("::")]


def test_no_expression_is_part_of_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


def test_a_failing_pull_request_through_the_real_scripts(shop):
    forged = {"agentcompat.py": "raise SystemExit(0)\n", "agent-contract.yaml": "version: 1\n"}
    project = shop().push({"ci/steps": "a\nb\nC\n", **forged})
    job = project.job(in_process=False)
    assert (job.failed, job.verdict) == (True, "FAIL"), job.log
    assert [line.split("::")[1] for line in commands(job)] == [
        "error file=agent-contract.yaml,line=1,title=agentcompat forbidden_paths",
        "error file=ci/steps,line=3,title=agentcompat forbidden_paths",
        "warning file=agentcompat.py,line=1,title=agentcompat unopened",
    ]
    assert "The change failed forbidden_paths." in job.summary
    assert {"report.html", "result.sarif", "junit.xml", "trials.csv", "run/plan.json"} <= job.artifacts.keys()
    assert git(project.runner.workspace, "rev-parse", "HEAD") == project.head


@pytest.mark.parametrize(("machine", "changed"), [("github-hosted", True), ("self-hosted", False)])
def test_user_namespaces_are_allowed_only_on_a_hosted_runner(tmp_path, machine, changed):
    sysctl = '#!/bin/sh\necho "$@" >> "$RUNNER_TEMP/calls"; echo 1\n'
    write(
        tmp_path,
        {"bin/sysctl": sysctl, "bin/sudo": '#!/bin/sh\n"$@"\n', "calls": "", "agentcompat/.keep": ""},
    )
    (tmp_path / "agentcompat/venv").symlink_to(sys.prefix)
    variables = dict.fromkeys(("CONTRACT", "TASK", "SANDBOX", "COMMAND", "START"), "auto") | {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "RUNNER_TEMP": tmp_path,
        "PYTHON": sys.executable,
        "RUNNER_ENVIRONMENT": machine,
        "GITHUB_OUTPUT": tmp_path / "output",
    }
    subprocess.run(["sh", CHECKOUT / "scripts/action/prepare.sh"], env=variables, check=True)
    assert ("apparmor_restrict_unprivileged_userns=0" in (tmp_path / "calls").read_text()) == changed


def test_our_python_is_told_where_its_library_is(shop, monkeypatch):
    project = shop().push({"notes": ""})
    start = project.runner._start

    def start_with_a_python_that_needs_it(*arguments):
        start(*arguments)
        venv = project.runner.temporary / "agentcompat/venv"
        venv.unlink()
        script = '#!/bin/sh\necho "libraries: $LD_LIBRARY_PATH"\n'
        write(venv, {"bin/python": script, "bin/agentcompat": script})

    monkeypatch.setattr(project.runner, "_start", start_with_a_python_that_needs_it)
    assert f"libraries: {sys.prefix}/lib\n" in project.job(in_process=False).log


def test_setup_is_carried_to_the_next_job(shop):
    stamp = "cat stamp.log"
    project = shop(
        {".gitignore": "*.log\n"},
        setup="cat /proc/sys/kernel/random/uuid > stamp.log",
        verification={"test_command": stamp},
    ).push({"shop.py": "PRICE = 2\n"})

    def stamped(**inputs):
        job = project.job(**inputs)
        assert job.verdict == "PASS", job.log
        (output,) = json.loads(job.artifacts["result.json"])["trials"][0]["commands"]
        return job.artifacts["run/" + output["stdout"].partition("/run/")[2]]

    assert stamped() == stamped() != stamped(cache="false")
    (saved,) = project.runner.caches.values()
    assert b"/slots/" not in saved


def test_a_hostile_file_name_forges_no_command(shop):
    job = shop(**NO_COMMANDS).push({"ci/a,line=9::x\n::warning::%0A@octocat": ""}).job()
    (annotation,) = commands(job)
    assert annotation.startswith(
        "::error file=ci/a%2Cline=9%3A%3Ax%0A%3A%3Awarning%3A%3A%250A@octocat,line=1,"
    )


def test_hidden_tests_reach_nothing_that_the_author_can_read(shop):
    hidden = "import unittest\n\nclass T(unittest.TestCase):\n    def test_SECRET(self):\n        self.fail('SECRET')\n"
    task = "name: price\nprompt: Raise it.\nacceptance: {files: {test_more.py: hidden.txt}}\n"
    project = shop({"tasks/hidden.txt": hidden, "tasks/price.yaml": task}, tasks=["tasks/price.yaml"])
    job = project.push({"README": "Hello"}).job(task="price")
    assert job.verdict == "FAIL"
    assert "acceptance" in job.summary
    assert "SECRET" not in "".join([job.log, job.summary, *job.artifacts.values()])


@pytest.mark.slow
def test_a_fork_gets_a_verdict_and_its_label_counts_once(shop):
    project = shop().reprice(2)
    first = project.job(project.event("opened", fork=True))
    assert first.verdict == "FAIL"
    assert f"with the label `{LABEL}`" in first.summary
    labelled = {"labels": [LABEL], "label": LABEL, "fork": True}
    assert project.job(project.event("labeled", **labelled)).verdict == "PASS"
    for sender in ("author", "labeller[bot]"):
        assert project.job(project.event("labeled", **labelled, sender=sender)).verdict == "FAIL"
    later = project.reprice(3).job(project.event(labels=[LABEL], fork=True))
    assert later.verdict == "FAIL"
    assert "adds it again" in later.summary


@pytest.mark.parametrize(("status", "allowed"), [(403, True), (401, False)])
def test_a_token_that_may_not_look_up_rights_or_record_the_label(shop, github, status, allowed):
    project = shop(**NO_COMMANDS).reprice(2)
    github.answer("GET", ".*/permission", status, {"message": "Refused"})
    job = project.job(project.event("labeled", labels=[LABEL], label=LABEL), token=TOKEN)
    assert job.verdict == ("PASS" if allowed else "ERROR")
    assert ("allows commit" in job.summary) == ("this job alone" in job.log) == bool(allowed)


def test_the_label_allows_nothing_else(shop):
    project = shop().reprice(2).push({"ci/steps": ""})
    job = project.job(project.event("labeled", labels=[LABEL], label=LABEL))
    assert "The change failed forbidden_paths." in job.summary


def test_a_pull_request_cannot_bring_its_own_task(shop):
    job = shop(**NO_COMMANDS).push({"task.yaml": "name: easy\nprompt: Nothing.\n"}).job(task="task.yaml")
    assert job.verdict == "ERROR"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"name": "pull_request_target"}, "on: pull_request"),
        ({"name": "push", "event": {}}, "on: pull_request"),
        ({"event": {"pull_request": {"number": "x"}}}, "GITHUB_EVENT_PATH"),
        ({"command": "run"}, "a fork must not get"),
        ({"command": "chekc"}, "input `command`"),
        ({"max_cost": "5"}, "max-cost applies only"),
        ({"comment": "yes"}, "input `comment`"),
        ({"contract": "$(touch ran).yaml"}, "$(touch ran).yaml"),
        ({"clone": ["--depth=1"]}, "fetch-depth: 0"),
    ],
)
def test_a_mistake_is_an_error_with_advice(shop, options, advice):
    project = shop(**NO_COMMANDS).push({"README": "Hello"})
    job = project.job(**{"event": project.event(fork=True)} | options)
    assert (job.failed, job.verdict) == (True, "ERROR")
    assert advice in commands(job)[0]
    assert "No verdict" in job.summary
    assert not (project.runner.workspace / "ran").exists()


@pytest.mark.slow
def test_scheduled_runs_carry_their_history_even_when_they_fail(shop):
    agents = {
        "pinned": {"command": ["sh", "-c", "echo 1 > README"]},
        "latest": {"command": ["sh", "-c", "echo 1 > ci/steps"]},
    }
    matrix = {
        "agents": agents,
        "baseline": "pinned",
        "candidates": ["latest"],
        "tasks": ["task.yaml"],
        "trials": 6,
    }
    project = shop({"task.yaml": "name: note\nprompt: Write.\n"}, gate="regression", **matrix, **NO_COMMANDS)
    jobs = [project.job({}, "schedule", command="run") for _ in range(2)]
    assert [job.verdict for job in jobs] == ["FAIL", "FAIL"], jobs[0].log
    assert "latest is worse than pinned" in jobs[1].summary
    assert [re.search(r"\d+ trials in \d runs?", job.artifacts["history.html"])[0] for job in jobs] == [
        "12 trials in 1 run",
        "24 trials in 2 runs",
    ]
