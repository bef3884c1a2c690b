"""The HTML report of 2,000 trials, each with more evidence than fits: writing it, and opening it in Chromium."""

import argparse
import random
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

from playwright.sync_api import sync_playwright

from agentcompat.common.limits import MIB
from agentcompat.records.attempt import Environment, Execution, Step, Usage
from agentcompat.records.run import Plan
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Check, CommandResult
from agentcompat.runs.store import Store
from benchmarks.harness import AGENTCOMPAT, Row, call, seconds

CHECKS = ("changes", "build", "tests", "acceptance", "integrity", "forbidden_paths")
BEGAN = datetime(2026, 1, 1, tzinfo=UTC)


def store_run(project: Path) -> None:
    # Real source code, so that the evidence compresses no better than real evidence does.
    lines = Path(argparse.__file__).read_text().splitlines(keepends=True)
    patch, log, transcript = (project / name for name in ("patch.diff", "log", "transcript.jsonl"))
    added = "".join(f"+{line}" for line in lines[:400])
    patch.write_text(f"diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -0,0 +1,400 @@\n{added}")
    log.write_text("".join(lines))
    steps = (Step(kind="tool_result", text="".join(lines[at : at + 20])) for at in range(400, 2400, 20))
    transcript.write_text("".join(f"{step.model_dump_json()}\n" for step in steps))
    plan = Plan(
        run_id="large",
        kind="run",
        started_at=BEGAN,
        agentcompat_version="0",
        baseline="pinned",
        candidates=("newest", "cheaper", "terse"),
        tasks=tuple(f"task-{number}" for number in range(100)),
        trials=5,
    )
    writer, lottery = Store(project / ".agentcompat").create(plan), random.Random(1)
    ended = BEGAN + timedelta(minutes=2)
    for task, agent, attempt in product(plan.tasks, plan.agents, range(1, plan.trials + 1)):
        failed = "tests" if lottery.random() < 0.3 else None
        trial = Trial(
            task=task,
            agent=agent,
            role=plan.role(agent),
            attempt=attempt,
            commit="c0ffee",
            policy="policy",
            outcome="CONTRACT_FAIL" if failed else "PASS",
            checks=[
                Check(id=name, status="fail" if name == failed else "pass", message="It ran.")
                for name in CHECKS
            ],
            commands=[
                CommandResult(
                    command="pytest",
                    purpose="tests",
                    exit_code=0,
                    timed_out=False,
                    seconds=1,
                    stdout=log,
                    stderr=log,
                )
            ],
            patch=patch,
            transcript=transcript,
            execution=Execution(
                argv=["agent"], started_at=BEGAN, finished_at=ended, exit_code=0, stdout=log, stderr=log
            ),
            environment=Environment(
                sandbox="bubblewrap", packages={f"package-{n}": "1.0" for n in range(50)}
            ),
            usage=Usage(cost_usd=0.25),
            finished_at=ended,
        )
        writer.save(trial)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        project = Path(name)
        store_run(project)
        file = project / "report.html"
        writing = seconds(
            lambda: call(AGENTCOMPAT, "report", "--html-output", file, cwd=project, statuses=(1,)), 1
        )
        page = playwright.chromium.launch(executable_path="/usr/bin/chromium").new_page()

        def open_last_trial() -> None:
            page.goto("about:blank")
            page.goto(f"{file.as_uri()}#trial/task-99/terse/5")
            page.wait_for_selector("#opened .patch + .patch .row.added")

        return [
            Row("HTML report, 2,000 trials, written", writing),
            Row("HTML report, 2,000 trials, size", file.stat().st_size / MIB, unit="MiB", target=9),
            Row("HTML report, 2,000 trials, opened at a linked trial", seconds(open_last_trial), target=2),
        ]
